/* holdfast for C++17 and later. Include this header alone, and link with the C library.
 *
 *     holdfast::client client("redis://cache.internal");
 *     holdfast::hold hold = client.lock("orders/42", 5s);
 *     ship(hold.token());
 *     hold.unlock(); // throws if the lock did not last
 *
 * A failure is thrown as a holdfast::error. No lock re-enters unless it is given an owner. */
#ifndef HOLDFAST_HPP
#define HOLDFAST_HPP

#if __cplusplus < 201703L
#error "<holdfast.hpp> needs C++17 or later; <holdfast.h> works with any C++"
#else
#include <holdfast/client.hpp>
#include <holdfast/events.hpp>
#include <holdfast/mutex.hpp>
#endif

#endif
