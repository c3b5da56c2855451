/* Part of <holdfast.hpp>: locks for std::unique_lock, std::scoped_lock and std::shared_lock. */
#ifndef HOLDFAST_MUTEX_HPP
#define HOLDFAST_MUTEX_HPP

#include <condition_variable>
#include <holdfast/backoff.hpp>
#include <holdfast/client.hpp>
#include <shared_mutex>

namespace holdfast
{
namespace detail
{

/* The holds of those who are inside one mutex object.
 *
 * An unlock does not say who is leaving, so readers are told apart by thread. The caller's "group"
 * is the holds that its thread took or, if there are none, all of them. Any hold of a group may be
 * the caller's, so the loss of one counts for each, even after that one has been unlocked. */
class lockable
{
  public:
    lockable(const client &from, std::string_view name, lock_options options)
        : client_(from), name_(c_string("name", name)), options_(std::move(options))
    {
        if (options_.owner)
            throw error(errc::invalid, "a mutex takes no owner; to re-enter, use client::lock");
        if (options_.mode != mode::exclusive)
            throw error(errc::invalid, "a mutex takes no mode; use shared_mutex::lock_shared");
    }

    /* False if the lock was busy until the deadline. `cancel` replaces that of the options. */
    template <class Clock, class Duration>
    bool enter(mode wanted, const std::chrono::time_point<Clock, Duration> &deadline,
               const cancellation *cancel = nullptr)
    {
        lock_options options = options_;
        options.mode = wanted;
        if (wanted == mode::exclusive) {
            options.limit = 0;
            options.permits = 0;
        }
        if (cancel)
            options.cancel = *cancel;
        duration left = time_until(deadline);
        if (left.milliseconds() == HF_FOREVER)
            backoff::of_this_thread().before_lock(this);
        do {
            if (std::optional<hold> taken = client_.try_lock(name_, left, options)) {
                if (admit(wanted, *taken))
                    return true;
                taken->state_->loss_seen = true; /* no work was done under it */
                taken.reset();
                pause(wanted, time_until(deadline));
            }
            left = time_until(deadline);
        } while (left.milliseconds() > 0);
        backoff::of_this_thread().after_failed_try(this);
        return false;
    }

    void leave(mode held) noexcept
    {
        backoff::of_this_thread().after_unlock();
        std::unique_lock<std::mutex> guard(mutex_);
        if (inside_.empty() || mode_ != held) {
            guard.unlock();
            report(*client_.session_->options(),
                   failure_of(HF_NOT_OWNER, "a mutex was unlocked that was not locked that way"));
            return;
        }
        /* A lost hold goes first, so that those who stay have the good ones. */
        group callers = callers_group();
        auto leaving = first_failed(callers);
        if (leaving == inside_.end())
            leaving = std::find_if(inside_.begin(), inside_.end(), callers);
        std::exception_ptr loss = leaving->failure();
        hold last = std::move(leaving->taken);
        inside_.erase(leaving);
        mark(callers, loss);
        left_.notify_all();
        guard.unlock();

        /* The release may be the first sign of a loss. */
        std::exception_ptr failure = last.unlock_and_report();
        if (held == mode::shared && !loss && code_of(failure) == errc::lost) {
            guard.lock();
            mark(callers, failure);
        }
    }

    std::int64_t token()
    {
        std::lock_guard<std::mutex> guard(mutex_);
        if (inside_.empty())
            throw not_locked();
        return std::find_if(inside_.begin(), inside_.end(), callers_group())->taken.token();
    }

    /* Null if the caller certainly has the lock. */
    std::exception_ptr failure() noexcept
    {
        std::lock_guard<std::mutex> guard(mutex_);
        if (inside_.empty())
            return failure_of(HF_NOT_OWNER, "the mutex is not locked");
        group callers = callers_group();
        auto failed = first_failed(callers);
        if (failed == inside_.end())
            return nullptr;
        /* In a larger group the caller may be looking at another's loss. */
        if (std::count_if(inside_.begin(), inside_.end(), callers) == 1)
            failed->taken.state_->loss_seen = true;
        return failed->failure();
    }

  private:
    struct occupant {
        std::thread::id thread;
        std::exception_ptr groups_loss;
        hold taken;

        std::exception_ptr failure() const noexcept
        {
            return groups_loss ? groups_loss : taken.state_->peek();
        }
    };

    struct group {
        std::optional<std::thread::id> thread; /* none for all */

        bool operator()(const occupant &one) const noexcept
        {
            return !thread || one.thread == *thread;
        }
    };

    group callers_group() const noexcept
    {
        group own{std::this_thread::get_id()};
        return std::any_of(inside_.begin(), inside_.end(), own) ? own : group{};
    }

    std::vector<occupant>::iterator first_failed(const group &among) noexcept
    {
        return std::find_if(inside_.begin(), inside_.end(),
                            [&](const occupant &one) { return among(one) && one.failure(); });
    }

    void mark(const group &among, const std::exception_ptr &loss) noexcept
    {
        for (occupant &one : inside_)
            if (loss && among(one))
                one.groups_loss = loss;
    }

    bool has_room(mode wanted) const noexcept
    {
        return inside_.empty() || (wanted == mode::shared && mode_ == mode::shared);
    }

    /* The store grants a lock whose holder has lost it. If that holder is still inside this object,
     * the newcomer stays out, since the object may guard the process's memory too. */
    bool admit(mode wanted, hold &taken)
    {
        std::lock_guard<std::mutex> guard(mutex_);
        if (!has_room(wanted))
            return false;
        inside_.push_back({std::this_thread::get_id(), nullptr, hold()});
        inside_.back().taken = std::move(taken);
        mode_ = wanted;
        return true;
    }

    /* Waits for room, but briefly: only a lock call notices a cancel or a shutdown. */
    void pause(mode wanted, duration left)
    {
        std::chrono::milliseconds longest(std::min<std::int64_t>(left.milliseconds(), 250));
        std::unique_lock<std::mutex> guard(mutex_);
        left_.wait_for(guard, longest, [&] { return has_room(wanted); });
    }

    const client client_;
    const std::string name_;
    const lock_options options_;

    std::mutex mutex_;
    std::condition_variable left_;
    mode mode_ = mode::exclusive;  /* of those inside */
    std::vector<occupant> inside_; /* oldest first */
};

/* What a mutex and a shared_mutex have in common. */
class basic_mutex
{
  public:
    basic_mutex(const basic_mutex &) = delete;
    basic_mutex &operator=(const basic_mutex &) = delete;

    void lock()
    {
        lockable_->enter(mode::exclusive, never);
    }

    void lock(const cancellation &cancel)
    {
        lockable_->enter(mode::exclusive, never, &cancel);
    }

    /* For each try, false means busy. Any other failure is thrown. */
    [[nodiscard]] bool try_lock()
    {
        return try_lock_for(duration());
    }

    [[nodiscard]] bool try_lock_for(duration wait)
    {
        return try_lock_until(after(wait));
    }

    template <class Clock, class Duration>
    [[nodiscard]] bool try_lock_until(const std::chrono::time_point<Clock, Duration> &deadline)
    {
        return lockable_->enter(mode::exclusive, deadline);
    }

    /* Any thread may call it. A loss that the program has not seen goes to on_error. */
    void unlock() noexcept
    {
        leave(mode::exclusive);
    }

    /* These three are as a hold's, for the caller's lock of either mode. */

    std::int64_t token() const
    {
        return lockable_->token();
    }

    [[nodiscard]] bool held() const noexcept
    {
        return !lockable_->failure();
    }

    void check() const
    {
        if (std::exception_ptr failure = lockable_->failure())
            std::rethrow_exception(failure);
    }

  protected:
    using instant = std::chrono::time_point<std::chrono::steady_clock,
                                            std::chrono::duration<long double, std::milli>>;

    static constexpr instant never{instant::duration(2.0L * HF_FOREVER)};

    basic_mutex(const client &from, std::string_view name, lock_options options)
        : lockable_(std::make_shared<lockable>(from, name, std::move(options)))
    {
    }

    ~basic_mutex() = default;

    static instant after(duration wait)
    {
        /* Even the present moment could be rounded up to a wait, which would queue. */
        if (wait.milliseconds() == 0)
            return instant::min();
        return std::chrono::steady_clock::now() + instant::duration(wait.milliseconds());
    }

    void leave(mode held) noexcept
    {
        /* The next thread in may destroy this object before the call returns. */
        std::shared_ptr<lockable>(lockable_)->leave(held);
    }

    std::shared_ptr<lockable> lockable_;
};

} // namespace detail

/* As std::timed_mutex, among all that use this name on the store. Like that, it never re-enters. */
class mutex : public detail::basic_mutex
{
  public:
    mutex(const client &from, std::string_view name, const lock_options &options = {})
        : basic_mutex(from, name, options)
    {
        if (options.limit || options.permits)
            throw error(errc::invalid, "a limit or permits need a shared_mutex");
    }
};

/* As std::shared_timed_mutex. Each reader has a hold of its own, and so takes its turn behind a
 * waiting writer. The options' limit and permits are the readers'. */
class shared_mutex : public detail::basic_mutex
{
  public:
    shared_mutex(const client &from, std::string_view name, const lock_options &options = {})
        : basic_mutex(from, name, options)
    {
    }

    void lock_shared()
    {
        lockable_->enter(mode::shared, never);
    }

    void lock_shared(const cancellation &cancel)
    {
        lockable_->enter(mode::shared, never, &cancel);
    }

    [[nodiscard]] bool try_lock_shared()
    {
        return try_lock_shared_for(duration());
    }

    [[nodiscard]] bool try_lock_shared_for(duration wait)
    {
        return try_lock_shared_until(after(wait));
    }

    template <class Clock, class Duration>
    [[nodiscard]] bool
    try_lock_shared_until(const std::chrono::time_point<Clock, Duration> &deadline)
    {
        return lockable_->enter(mode::shared, deadline);
    }

    void unlock_shared() noexcept
    {
        leave(mode::shared);
    }
};

} // namespace holdfast

#endif
