/* A user's shared library, which hides its symbols as most do. */
#include <holdfast.hpp>

__attribute__((visibility("default"))) holdfast::hold lock_orders(const holdfast::client &client)
{
    return client.lock("orders", std::chrono::seconds(0));
}
