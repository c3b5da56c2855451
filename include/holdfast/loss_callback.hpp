/* Part of <holdfast.hpp>: lock_options::on_lost as an hf_lost_fn. */
#ifndef HOLDFAST_LOSS_CALLBACK_HPP
#define HOLDFAST_LOSS_CALLBACK_HPP

#include <holdfast/session.hpp>
#include <mutex>
#include <pthread.h>
#include <unordered_map>
#include <vector>

namespace holdfast::detail
{

/* C is given a number to look up, and no pointer. A re-entered lock keeps the callback of its
 * outermost level, and may outlast the object that took that level. */
class loss_callback
{
  public:
    using function = std::function<void(const error &)>;

    /* Sets native.on_lost, which calls `on_lost` for as long as the result lives. */
    static std::shared_ptr<loss_callback> install(const function &on_lost, const session &client,
                                                  hf_lock_options &native)
    {
        if (!on_lost)
            return nullptr;
        auto made = std::make_shared<loss_callback>(on_lost, client);
        std::lock_guard<std::mutex> guard(made->table_.mutex);
        made->number_ = ++made->table_.last_number;
        made->table_.callbacks.emplace(made->number_, made);
        native.on_lost = call;
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): it is never followed */
        native.on_lost_arg = reinterpret_cast<void *>(made->number_);
        return made;
    }

    loss_callback(function on_lost, const session &client)
        : on_lost_(std::move(on_lost)), options_(client.options())
    {
    }

    ~loss_callback()
    {
        std::lock_guard<std::mutex> guard(table_.mutex);
        table_.callbacks.erase(number_);
    }

    /* The holds of one lock_all() share a callback. */
    bool has_run_for(hf_hold hold) const noexcept
    {
        std::lock_guard<std::mutex> guard(table_.mutex);
        return std::find(told_.begin(), told_.end(), hold.private_serial) != told_.end();
    }

  private:
    struct table {
        std::mutex mutex;
        std::uintptr_t last_number = 0;
        std::unordered_map<std::uintptr_t, std::weak_ptr<loss_callback>> callbacks;
    };

    /* It is never freed, since a hold may be destroyed after any static object. */
    static table &the_table()
    {
        static table *const instance = [] {
            auto unlock = [] { the_table().mutex.unlock(); };
            pthread_atfork([] { the_table().mutex.lock(); }, unlock, unlock);
            return new table;
        }();
        return *instance;
    }

    static std::shared_ptr<loss_callback> find(void *arg)
    {
        table &all = the_table();
        std::lock_guard<std::mutex> guard(all.mutex);
        auto found = all.callbacks.find(reinterpret_cast<std::uintptr_t>(arg));
        return found == all.callbacks.end() ? nullptr : found->second.lock();
    }

    static void call(hf_hold lost, void *arg) noexcept
    {
        std::shared_ptr<loss_callback> self = find(arg);
        if (!self)
            return;
        try {
            std::unique_lock<std::mutex> guard(self->table_.mutex);
            self->told_.push_back(lost.private_serial);
            guard.unlock();
            /* The check cannot give the cause once another thread has begun to unlock. */
            self->on_lost_(
                error(errc::lost, hf_check(lost) == HF_LOST ? hf_last_error() : "lock lost"));
        } catch (...) {
            report(*self->options_, std::current_exception());
        }
    }

    table &table_ = the_table();
    std::uintptr_t number_ = 0;
    function on_lost_;
    std::shared_ptr<const client_options> options_;
    std::vector<std::uint64_t> told_; /* under the table's mutex */
};

} // namespace holdfast::detail

#endif
