/* Part of <holdfast.hpp>: locks for an event loop, on <holdfast/async.h>.
 *
 * Each operation has two forms. One is awaited by a C++20 coroutine. The other, async_*, takes a
 * handler, which may be move-only. That is called once, with a null exception_ptr for success: from
 * events::dispatch(), or at once if the operation cannot start. */
#ifndef HOLDFAST_EVENTS_HPP
#define HOLDFAST_EVENTS_HPP

#include <holdfast/client.hpp>
#include <holdfast/event_queue.hpp>

namespace holdfast
{

template <class Result> class awaitable;

/* A lock or watch that has started. It may be copied, and dropped without effect. */
class request
{
  public:
    request() noexcept = default;

    /* Unless the handler is already being called, it gets errc::cancelled or the failure that came
     * first. A grant that raced with this is released. Any thread may call it, at any time. */
    void cancel() const noexcept
    {
        if (auto queue = queue_.lock())
            queue->cancel(tag_);
    }

  private:
    friend class events;
    friend class async_hold;
    template <class Result> friend class awaitable;

    request(const std::shared_ptr<detail::event_queue> &queue, std::uintptr_t tag) noexcept
        : queue_(queue), tag_(tag)
    {
    }

    void abandon() const noexcept
    {
        if (auto queue = queue_.lock())
            queue->abandon(tag_);
    }

    std::weak_ptr<detail::event_queue> queue_;
    std::uintptr_t tag_ = 0;
};

/* An operation that starts when it is awaited, which it may be once. The coroutine resumes in
 * events::dispatch(). Destroying the coroutine meanwhile cancels a wait. */
template <class Result> class [[nodiscard]] awaitable
{
  public:
    awaitable(awaitable &&other) noexcept
        : request_(std::exchange(other.request_, {})), start_(std::exchange(other.start_, nullptr))
    {
    }

    ~awaitable()
    {
        if (suspended_)
            request_.abandon();
    }

    bool await_ready() const noexcept
    {
        return false;
    }

    template <class Coroutine> void await_suspend(Coroutine coroutine)
    {
        if (!start_)
            throw error(errc::invalid, "this operation has already been awaited");
        /* Once it has started, another thread may resume the coroutine and so destroy this. */
        starter start = std::exchange(start_, nullptr);
        suspended_ = true;
        start([this, coroutine](std::exception_ptr failure, Result result) mutable {
            suspended_ = false;
            failure_ = std::move(failure);
            result_ = std::move(result);
            coroutine.resume();
        });
    }

    Result await_resume()
    {
        if (failure_)
            std::rethrow_exception(failure_);
        return std::move(result_);
    }

  private:
    friend class events;
    friend class async_hold;

    using handler = std::function<void(std::exception_ptr, Result)>;
    using starter = std::function<void(handler)>;

    awaitable(request pending, starter start) noexcept
        : request_(std::move(pending)), start_(std::move(start))
    {
    }

    request request_;
    starter start_;
    bool suspended_ = false;
    std::exception_ptr failure_;
    Result result_{};
};

namespace detail
{

/* std::function takes only what can be copied. */
template <class Handler> auto copyable(Handler handler)
{
    return [shared = std::make_shared<Handler>(std::move(handler))](auto &&...arguments) {
        (*shared)(std::forward<decltype(arguments)>(arguments)...);
    };
}

} // namespace detail

/* A hold that never blocks, so long as its events live. It may move to any thread. */
class [[nodiscard]] async_hold : public detail::basic_hold
{
  public:
    async_hold() noexcept = default;
    async_hold(async_hold &&) noexcept = default;

    async_hold &operator=(async_hold &&other) noexcept
    {
        async_hold previous(std::move(other));
        state_.swap(previous.state_);
        queue_.swap(previous.queue_);
        std::swap(tag_, previous.tag_);
        return *this;
    }

    /* Starts the unlock. A loss that the program has not seen goes to client_options::on_error. */
    ~async_hold()
    {
        if (disown())
            queue_->start_unlock(tag_, *state_, nullptr);
    }

    /* As hold::unlock(). */
    awaitable<bool> unlock()
    {
        owned();
        return {request(queue_, tag_),
                [queue = queue_, tag = tag_, state = state_](unlock_handler done) {
                    start_unlock(queue, tag, state, std::move(done));
                }};
    }

    /* Calls `handler(std::exception_ptr, bool confirmed)`. */
    template <class Handler> void async_unlock(Handler handler)
    {
        start_unlock(queue_, tag_, state_, detail::copyable(std::move(handler)));
    }

  private:
    friend class events;

    using unlock_handler = std::function<void(std::exception_ptr, bool)>;

    async_hold(std::shared_ptr<detail::hold_state> state,
               std::shared_ptr<detail::event_queue> queue, std::uintptr_t tag) noexcept
        : basic_hold(std::move(state)), queue_(std::move(queue)), tag_(tag)
    {
    }

    /* NOLINTBEGIN(performance-unnecessary-value-param): the handler may destroy the hold */
    static void start_unlock(std::shared_ptr<detail::event_queue> queue, std::uintptr_t tag,
                             std::shared_ptr<detail::hold_state> state, unlock_handler done)
    {
        detail::event_queue::handler translate = [done = std::move(done)](auto failure) {
            done(code_of(failure) == errc::unavailable ? nullptr : failure, !failure);
        };
        if (state && state->owned.exchange(false))
            queue->start_unlock(tag, *state, std::move(translate));
        else
            translate(std::make_exception_ptr(detail::not_locked()));
    }
    /* NOLINTEND(performance-unnecessary-value-param) */

    std::shared_ptr<detail::event_queue> queue_;
    std::uintptr_t tag_ = 0;
};

/* Make one for each event loop, and call dispatch() whenever fd() is readable. Any thread may
 * start operations. It keeps its client open. */
class events
{
  public:
    explicit events(const client &from)
        : queue_(std::make_shared<detail::event_queue>(from.session_))
    {
    }

    events(const events &) = delete;
    events &operator=(const events &) = delete;

    /* Cancels the waits and watches. Their handlers are destroyed without a call, and their
     * coroutines are not resumed. It waits for the unlocks that have started. Holds stay held, but
     * get no on_lost, and block to unlock. */
    ~events()
    {
        queue_->close();
    }

    /* To poll for reading, and never to read or close. */
    int fd() const noexcept
    {
        return queue_->fd();
    }

    /* Runs the handlers that are ready. An exception from one comes out here; the rest stay ready.
     */
    void dispatch()
    {
        std::shared_ptr<detail::event_queue> queue = queue_; /* a handler may destroy this */
        while (queue->dispatch_one())
            continue;
    }

    /* As client::lock(). */
    awaitable<async_hold> lock(std::string_view name, duration wait, const lock_options &options)
    {
        std::uintptr_t tag = queue_->new_tag();
        return {request(queue_, tag),
                [queue = queue_, tag, text = std::string(name), wait, options](lock_handler done) {
                    start_lock(queue, tag, text, wait, options, std::move(done));
                }};
    }

    awaitable<async_hold> lock(std::string_view name, duration wait = forever)
    {
        const lock_options defaults;
        return lock(name, wait, defaults);
    }

#if !defined(__clang__) && __GNUC__ < 13
    /* Inside a co_await, g++ 12 destroys the members of a braced temporary twice. */
    void lock(std::string_view, duration, lock_options &&) = delete; /* put them in a variable */
#endif

    /* Calls `handler(std::exception_ptr, async_hold)`. */
    template <class Handler>
    request async_lock(std::string_view name, duration wait, const lock_options &options,
                       Handler handler)
    {
        auto done = detail::copyable(std::move(handler));
        return start(
            [&](const auto &queue, auto tag) { start_lock(queue, tag, name, wait, options, done); },
            [&](auto failure) { done(failure, async_hold()); });
    }

    /* Calls `on_report(const watch_report &)` now and at each change, until the request is
     * cancelled or fails. `on_end(std::exception_ptr)` is then told which. */
    template <class OnReport, class OnEnd>
    request async_watch(std::string_view name, OnReport on_report, OnEnd on_end)
    {
        auto done = detail::copyable(std::move(on_end));
        return start(
            [&](const auto &queue, auto tag) {
                queue->start_watch(tag, name, detail::copyable(std::move(on_report)), done);
            },
            done);
    }

  private:
    using lock_handler = std::function<void(std::exception_ptr, async_hold)>;

    template <class Start, class Fail> request start(Start call, Fail on_failure)
    {
        std::shared_ptr<detail::event_queue> queue = queue_;
        std::uintptr_t tag = queue->new_tag();
        std::exception_ptr failure;
        try {
            call(queue, tag);
            return {queue, tag};
        } catch (...) {
            failure = std::current_exception();
        }
        on_failure(failure);
        return {};
    }

    static void start_lock(const std::shared_ptr<detail::event_queue> &queue, std::uintptr_t tag,
                           std::string_view name, duration wait, const lock_options &options,
                           lock_handler done)
    {
        auto state = std::make_shared<detail::hold_state>(queue->client());
        queue->start_lock(tag, name, wait, options, state,
                          [queue, tag, state, done = std::move(done)](auto failure) {
                              done(failure, failure ? async_hold() : async_hold(state, queue, tag));
                          });
    }

    std::shared_ptr<detail::event_queue> queue_;
};

} // namespace holdfast

#endif
