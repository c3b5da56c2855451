/* Part of <holdfast.hpp>: times, strings and stop tokens, as the C API takes them. */
#ifndef HOLDFAST_ARGUMENTS_HPP
#define HOLDFAST_ARGUMENTS_HPP

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>
#include <holdfast/error.hpp>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#if __cplusplus > 201703L && __has_include(<stop_token>)
#include <stop_token>
#endif

namespace holdfast
{

/* Any std::chrono::duration, rounded up to milliseconds. One that is too long is `forever`, one
 * below zero is zero, and NaN is errc::invalid. */
class duration
{
  public:
    constexpr duration() noexcept = default;

    template <class Rep, class Period>
    constexpr duration(std::chrono::duration<Rep, Period> length)
        : ms_(round_up(static_cast<long double>(length.count()) * Period::num * 1000 / Period::den))
    {
    }

    constexpr std::int64_t milliseconds() const noexcept
    {
        return ms_;
    }

  private:
    static constexpr std::int64_t round_up(long double ms)
    {
        if (ms <= 0)
            return 0;
        if (ms >= static_cast<long double>(HF_FOREVER))
            return HF_FOREVER;
        if (!(ms > 0))
            throw error(errc::invalid, "the duration is not a number");
        auto whole = static_cast<std::int64_t>(ms);
        return static_cast<long double>(whole) < ms ? whole + 1 : whole;
    }

    std::int64_t ms_ = 0;
};

inline constexpr duration forever = std::chrono::milliseconds::max();

/* What ends a wait early, with errc::cancelled: a std::stop_token, or an hf_cancel that outlives
 * the wait. It has one layout in C++17 and C++20, so a program may mix the two. */
class cancellation
{
  public:
    cancellation() noexcept = default;

    cancellation(hf_cancel *native) noexcept : native_(native)
    {
    }

#ifdef __cpp_lib_jthread
    cancellation(const std::stop_token &token)
    {
        if (token.stop_possible())
            subscribe_ = [token](action on_stop) {
                return std::make_shared<std::stop_callback<action>>(token, std::move(on_stop));
            };
    }
#endif

    hf_cancel *native_handle() const noexcept
    {
        return native_;
    }

    bool has_token() const noexcept
    {
        return static_cast<bool>(subscribe_);
    }

    /* Calls `on_stop` if the token is stopped while the result lives, or already was. */
    template <class Action> std::shared_ptr<void> subscribe(Action on_stop) const
    {
        return subscribe_ ? subscribe_(std::move(on_stop)) : nullptr;
    }

  private:
    using action = std::function<void()>;

    hf_cancel *native_ = nullptr;
    std::function<std::shared_ptr<void>(action)> subscribe_;
};

namespace detail
{

/* The hf_cancel for one blocking call. */
class blocking_cancel
{
  public:
    explicit blocking_cancel(const cancellation &source) : native_(source.native_handle())
    {
        if (!source.has_token())
            return;
        throw_if_failed(hf_cancel_new(&native_));
        owned_.reset(native_);
        subscription_ = source.subscribe([cancel = native_] { hf_cancel_fire(cancel); });
    }

    hf_cancel *get() const noexcept
    {
        return native_;
    }

  private:
    hf_cancel *native_;
    std::unique_ptr<hf_cancel, void (*)(hf_cancel *)> owned_{nullptr, hf_cancel_free};
    std::shared_ptr<void> subscription_; /* last, so that it ends before the cancel is freed */
};

/* For an option in which C reads 0 as "not given". A zero that was given becomes 1 ms, which the
 * library refuses as too short. */
inline std::int64_t option_ms(const std::optional<duration> &length) noexcept
{
    return length ? std::max<std::int64_t>(length->milliseconds(), 1) : 0;
}

/* The subtraction is in floating point, where a time_point's max() and min() cannot overflow. */
template <class Clock, class Duration>
duration time_until(const std::chrono::time_point<Clock, Duration> &deadline)
{
    using wide = std::chrono::duration<long double, std::nano>;
    return wide(deadline.time_since_epoch()) - wide(Clock::now().time_since_epoch());
}

/* C would read only as far as a NUL, and so mean another lock, key or store. */
inline void refuse_nul(const char *what, std::string_view text)
{
    if (text.find('\0') != std::string_view::npos)
        throw error(errc::invalid, std::string("the ") + what + " has a NUL byte in it");
}

inline std::string c_string(const char *what, std::string_view text)
{
    refuse_nul(what, text);
    return std::string(text);
}

} // namespace detail
} // namespace holdfast

#endif
