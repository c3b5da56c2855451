/* Part of <holdfast.hpp>: an hf_events, and the handlers that wait for its events. */
#ifndef HOLDFAST_EVENT_QUEUE_HPP
#define HOLDFAST_EVENT_QUEUE_HPP

#include <holdfast/hold.hpp>
#include <holdfast/watch_report.hpp>
#include <poll.h>

namespace holdfast::detail
{

/* A request's tag is a number to look up, so an event may outlast whoever asked for it. A lock
 * keeps one tag from its start to its unlock.
 *
 * No handler is called or destroyed under a mutex, since either may come back here. */
class event_queue
{
  public:
    using tag_type = std::uintptr_t;
    using handler = std::function<void(std::exception_ptr)>;

    explicit event_queue(std::shared_ptr<session> from) : client_(std::move(from))
    {
        throw_if_failed(hf_events_new(client_->get(), &native_));
    }

    int fd() const noexcept
    {
        return hf_events_fd(native_);
    }

    const std::shared_ptr<session> &client() const noexcept
    {
        return client_;
    }

    tag_type new_tag() noexcept
    {
        return ++last_tag_;
    }

    /* The starts throw if they fail. Otherwise `done` follows, unless it is abandoned. */

    void start_lock(tag_type tag, std::string_view name, duration wait, const lock_options &options,
                    std::shared_ptr<hold_state> state, handler done)
    {
        hf_lock_options native = native_options(options);
        std::string text = c_string("name", name);
        auto made = std::make_shared<operation>();
        made->done = std::move(done);
        made->state = std::move(state);
        made->on_lost = options.on_lost;
        made->subscription = options.cancel.subscribe([this, one = made.get()] { cancel(*one); });
        start(tag, made, [&] {
            return hf_lock_start(native_, text.c_str(), wait.milliseconds(), &native, pointer(tag),
                                 &made->request);
        });
    }

    void start_watch(tag_type tag, std::string_view name,
                     std::function<void(const watch_report &)> on_report, handler done)
    {
        std::string text = c_string("name", name);
        auto made = std::make_shared<operation>();
        made->done = std::move(done);
        made->on_report = std::move(on_report);
        start(tag, made,
              [&] { return hf_watch_start(native_, text.c_str(), pointer(tag), &made->request); });
    }

    /* Without a handler, a loss is reported. If no event can follow, because the queue is closed or
     * memory has run out, this blocks and calls `done` itself. */
    void start_unlock(tag_type tag, hold_state &state, handler done)
    {
        std::unique_lock<std::mutex> guard(mutex_);
        std::shared_ptr<operation> one = find(tag);
        if (one) {
            one->stage = unlocking;
            one->done.swap(done);
            guard.unlock();
            /* This may wait for the on_lost of a blocking level of the same hold. */
            if (hf_unlock_start(native_, state.native, pointer(tag)) == HF_OK)
                return;
            guard.lock();
            one->done.swap(done);
            operations_.erase(tag);
        }
        guard.unlock();
        finish_unlock(state, done, failure_of(hf_unlock(state.native)));
    }

    void cancel(tag_type tag) noexcept
    {
        std::unique_lock<std::mutex> guard(mutex_);
        std::shared_ptr<operation> one = find(tag);
        guard.unlock();
        if (one)
            cancel(*one);
    }

    /* Cancels, and drops the handler. An unlock goes on. */
    void abandon(tag_type tag) noexcept
    {
        handler dropped;
        cancel(tag);
        std::lock_guard<std::mutex> guard(mutex_);
        if (auto found = operations_.find(tag); found != operations_.end())
            dropped.swap(found->second->done);
    }

    /* Handles one event. False if there was none. */
    bool dispatch_one()
    {
        std::unique_lock<std::mutex> reading(reader_);
        const hf_event *next = native_ ? hf_events_next(native_) : nullptr;
        if (!next)
            return false;
        hf_event event = *next;
        auto tag = reinterpret_cast<tag_type>(event.tag);
        if (event.kind == HF_EVENT_WATCH) {
            watch_report news(event.status, event.message, event.lock);
            reading.unlock();
            if (std::shared_ptr<operation> one = active(tag, waiting))
                one->on_report(news);
        } else if (event.kind == HF_EVENT_LOST) {
            error loss(event.status, event.message);
            reading.unlock();
            if (std::shared_ptr<operation> one = active(tag, holding); one && one->on_lost) {
                one->state->loss_seen = true;
                one->on_lost(loss);
            }
        } else {
            std::exception_ptr failure = failure_of(event.status, event.message);
            reading.unlock();
            complete(tag, event, failure);
        }
        return true;
    }

    /* Drops every handler. Waits for the unlocks that have started, as each may find a loss. */
    void close() noexcept
    {
        std::unique_lock<std::mutex> guard(mutex_);
        closed_ = true;
        table dropped;
        for (auto next = operations_.begin(); next != operations_.end();) {
            auto one = next++;
            if (one->second->stage != unlocking)
                dropped.insert(operations_.extract(one));
        }
        guard.unlock();
        dropped.clear();

        hf_client_info info = HF_CLIENT_INFO_INIT;
        bool forked = hf_info(client_->get(), &info) != HF_OK; /* then no event will come */
        while (!forked && !is_idle()) {
            pollfd readable{fd(), POLLIN, 0};
            if (!dispatch_one())
                poll(&readable, 1, 100); /* another thread's unlock may yet fail to start */
        }
        hf_events_free(std::exchange(native_, nullptr));
    }

  private:
    enum stage_type { waiting, holding, unlocking };

    struct operation {
        stage_type stage = waiting;
        bool cancelled = false;
        hf_request request{};
        handler done;
        std::shared_ptr<hold_state> state; /* of a lock */
        std::function<void(const error &)> on_lost;
        std::function<void(const watch_report &)> on_report;
        std::shared_ptr<void> subscription; /* to a stop token; last, so that it ends first */
    };

    using table = std::unordered_map<tag_type, std::shared_ptr<operation>>;

    static void *pointer(tag_type tag) noexcept
    {
        return reinterpret_cast<void *>(tag); /* NOLINT(performance-no-int-to-ptr) */
    }

    static void finish_unlock(const hold_state &state, const handler &done,
                              const std::exception_ptr &failure)
    {
        if (done)
            done(failure);
        else
            state.report_if_unseen(failure);
    }

    /* Needs the mutex. */
    std::shared_ptr<operation> find(tag_type tag) const noexcept
    {
        auto found = closed_ ? operations_.end() : operations_.find(tag);
        return found == operations_.end() ? nullptr : found->second;
    }

    std::shared_ptr<operation> active(tag_type tag, stage_type stage)
    {
        std::lock_guard<std::mutex> guard(mutex_);
        std::shared_ptr<operation> one = find(tag);
        return one && one->stage == stage && !one->cancelled ? one : nullptr;
    }

    bool is_idle()
    {
        std::lock_guard<std::mutex> guard(mutex_);
        return operations_.empty();
    }

    template <class Start>
    void start(tag_type tag, const std::shared_ptr<operation> &made, Start call)
    {
        std::lock_guard<std::mutex> guard(mutex_);
        if (made->cancelled || closed_)
            throw error(errc::cancelled, "cancelled");
        operations_.emplace(tag, made);
        hf_status status = call();
        if (status != HF_OK)
            operations_.erase(tag);
        throw_if_failed(status);
    }

    void cancel(operation &one) noexcept
    {
        std::lock_guard<std::mutex> guard(mutex_);
        if (one.stage == waiting) {
            one.cancelled = true;
            hf_request_cancel(one.request);
        }
    }

    /* For the event that ends a wait, a watch or an unlock. */
    void complete(tag_type tag, const hf_event &event, std::exception_ptr failure)
    {
        bool granted = event.kind == HF_EVENT_LOCK && event.status == HF_OK;
        std::shared_ptr<operation> one;
        handler done;
        std::unique_lock<std::mutex> guard(mutex_);
        if (auto found = operations_.find(tag); found != operations_.end()) {
            one = found->second;
            done.swap(one->done);
        }
        bool wanted = one && !one->cancelled && !closed_;
        bool closing = closed_;
        if (granted && wanted) {
            one->stage = holding;
            one->state->grant(event.hold);
        } else {
            operations_.erase(tag);
        }
        guard.unlock();

        if (granted && !wanted) {
            /* The event of this unlock finds no operation. */
            if (hf_unlock_start(native_, event.hold, event.tag) != HF_OK)
                hf_unlock(event.hold);
            failure = failure_of(HF_CANCELLED, "cancelled");
        }
        if (one && event.kind == HF_EVENT_UNLOCK)
            finish_unlock(*one->state, closing ? nullptr : done, failure);
        else if (done)
            done(failure);
    }

    const std::shared_ptr<session> client_;
    hf_events *native_ = nullptr;
    std::atomic<tag_type> last_tag_{0};
    std::mutex reader_; /* for hf_events_next() and the event that it gave */
    std::mutex mutex_;  /* for what follows, and each operation's stage, cancelled and done */
    bool closed_ = false;
    table operations_;
};

} // namespace holdfast::detail

#endif
