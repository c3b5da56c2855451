#include "exceptions.h"

#include <stdexcept>

void throw_exception(void)
{
    throw std::runtime_error("from a callback");
}

int returns(hf_status (*call)(void), hf_status *status)
{
    try {
        *status = call();
        return 1;
    } catch (const std::runtime_error &) {
        return 0;
    }
}
