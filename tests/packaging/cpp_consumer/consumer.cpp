/* A user's C++ program: takes a lock on the configured store, through a library of its own. */
#include <holdfast.hpp>
#include <iostream>

holdfast::hold lock_orders(const holdfast::client &client);

int main()
try {
    holdfast::client client;
    holdfast::mutex orders(client, "orders");
    std::scoped_lock guard(orders);
    std::cout << "token " << orders.token() << '\n';
    lock_orders(client).unlock();
    return 1;
} catch (const holdfast::error &error) {
    return error.code() == holdfast::errc::busy ? 0 : 1; /* the library's category is ours */
}
