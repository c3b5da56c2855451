/* Part of <holdfast.hpp>: keeps std::lock and std::scoped_lock from livelock. */
#ifndef HOLDFAST_BACKOFF_HPP
#define HOLDFAST_BACKOFF_HPP

#include <algorithm>
#include <chrono>
#include <thread>
#include <unistd.h>
#include <utility>

namespace holdfast::detail
{

/* std::lock waits for one mutex and tries the others. If a try fails, it unlocks and waits for that
 * one. But a try never passes a queue, so a crowd that does this keeps every queue full and every
 * try failing. A thread that goes round that way therefore sleeps first, for a random time whose
 * limit doubles with each round. */
class backoff
{
  public:
    static backoff &of_this_thread() noexcept
    {
        static thread_local backoff instance;
        return instance;
    }

    void after_failed_try(const void *mutex) noexcept
    {
        refused_ = mutex;
        unlocked_ = false;
    }

    void after_unlock() noexcept
    {
        unlocked_ = true;
    }

    void before_lock(const void *mutex)
    {
        bool going_round = std::exchange(refused_, nullptr) == mutex && unlocked_;
        limit_us_ = going_round ? std::clamp(2 * limit_us_, 1000U, 250000U) : 0;
        unsigned random = 0;
        if (going_round && getentropy(&random, sizeof random) == 0)
            std::this_thread::sleep_for(std::chrono::microseconds(random % limit_us_));
    }

  private:
    const void *refused_ = nullptr;
    bool unlocked_ = false; /* since that try */
    unsigned limit_us_ = 0;
};

} // namespace holdfast::detail

#endif
