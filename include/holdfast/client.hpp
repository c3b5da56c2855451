/* Part of <holdfast.hpp>: a client, and its blocking calls. */
#ifndef HOLDFAST_CLIENT_HPP
#define HOLDFAST_CLIENT_HPP

#include <cstdlib>
#include <holdfast/hold.hpp>
#include <holdfast/record.h>
#include <holdfast/watch_report.hpp>

namespace holdfast
{

struct record {
    std::string value;
    std::int64_t version = HF_VERSION_ABSENT;
};

inline constexpr std::int64_t version_absent = HF_VERSION_ABSENT;
inline constexpr std::int64_t version_any = HF_VERSION_ANY;

/* Any thread may use it. Its copies share one hf_client with the holds, mutexes and events that
 * are made from them, and the last of all these to be destroyed closes it. */
class client
{
  public:
    /* On the configured store. */
    client() : client(client_options{})
    {
    }

    explicit client(client_options options) : client(nullptr, std::move(options))
    {
    }

    /* Checks the URL, without waiting for the server. A null one means the configured store. */
    explicit client(const char *url, client_options options = {})
        : session_(std::make_shared<detail::session>(url, std::move(options)))
    {
    }

    explicit client(std::string_view url, client_options options = {})
        : client(detail::c_string("URL", url).c_str(), std::move(options))
    {
    }

    /* A move is a copy, so there is no client that cannot be used. */
    client(const client &) = default;
    client &operator=(const client &) = default;

    /* Throws errc::busy if others hold the lock for the whole wait. */
    hold lock(std::string_view name, duration wait = forever,
              const lock_options &options = {}) const
    {
        hold taken;
        throw_if_failed(take(name, wait, options, taken));
        return taken;
    }

    /* As lock(), but empty if the lock is busy. Any other failure is thrown. */
    [[nodiscard]] std::optional<hold> try_lock(std::string_view name, duration wait = {},
                                               const lock_options &options = {}) const
    {
        hold taken;
        hf_status status = take(name, wait, options, taken);
        if (status == HF_BUSY)
            return std::nullopt;
        throw_if_failed(status);
        return taken;
    }

    /* All of `names` or none, as hf_lock_all(). The holds are in the order of the names. */
    [[nodiscard]] std::vector<hold> lock_all(const std::vector<std::string> &names,
                                             duration wait = forever,
                                             const lock_options &options = {}) const
    {
        detail::blocking_cancel cancel(options.cancel);
        hf_lock_options native = detail::native_options(options);
        native.cancel = cancel.get();
        auto on_lost = detail::loss_callback::install(options.on_lost, *session_, native);
        std::vector<const char *> pointers;
        std::vector<hold> holds;
        for (const std::string &name : names) {
            detail::refuse_nul("name", name);
            pointers.push_back(name.c_str());
            holds.push_back(hold(std::make_shared<detail::hold_state>(session_)));
            holds.back().state_->on_lost = on_lost;
        }
        std::vector<hf_hold> granted(names.size());
        throw_if_failed(hf_lock_all(session_->get(), pointers.data(), pointers.size(),
                                    wait.milliseconds(), &native, granted.data()));
        for (std::size_t i = 0; i < holds.size(); i++)
            holds[i].state_->grant(granted[i]);
        return holds;
    }

    /* Takes over a hold that the C API gave on this client. Ask for it with HF_OWNER_UNIQUE or an
     * owner key, or else only the thread that locked can unlock it. */
    hold adopt(hf_hold native) const
    {
        hold taken(std::make_shared<detail::hold_state>(session_));
        taken.state_->grant(native);
        return taken;
    }

    /* Calls `bool done(const watch_report &)` on this thread, now and at each change. True once
     * that returns true, and false when the wait is over. */
    template <class Done>
    bool watch(std::string_view name, duration wait, Done done,
               const cancellation &cancel = {}) const
    {
        std::shared_ptr<detail::session> open = session_;
        std::exception_ptr thrown;
        auto visit = [&](hf_status status, const hf_lock_info *info) noexcept -> int {
            try {
                return done(watch_report(status, hf_last_error(), info)) ? 1 : 0;
            } catch (...) {
                thrown = std::current_exception();
                return 1;
            }
        };
        detail::blocking_cancel native(cancel);
        hf_status result = hf_watch(
            open->get(), detail::c_string("name", name).c_str(), wait.milliseconds(), native.get(),
            [](hf_status status, const hf_lock_info *info, void *arg) {
                return (*static_cast<decltype(visit) *>(arg))(status, info);
            },
            &visit);
        if (thrown)
            std::rethrow_exception(thrown);
        if (result != HF_BUSY)
            throw_if_failed(result);
        return result == HF_OK;
    }

    /* Records are as in <holdfast/record.h>. A `fence` is 0, or the token of an exclusive hold. */

    [[nodiscard]] std::optional<record> get_record(std::string_view key,
                                                   std::int64_t fence = 0) const
    {
        std::shared_ptr<detail::session> open = session_;
        hf_record found{};
        hf_status status =
            hf_record_get(open->get(), detail::c_string("key", key).c_str(), fence, &found);
        std::unique_ptr<void, void (*)(void *)> value(found.value, std::free);
        if (status != HF_NOT_FOUND)
            throw_if_failed(status);
        return copy_of(found);
    }

    /* Returns the new version. Throws errc::conflict unless the present one is `expected`. */
    std::int64_t put_record(std::string_view key, std::string_view value,
                            std::int64_t expected = version_any, std::int64_t fence = 0) const
    {
        std::shared_ptr<detail::session> open = session_;
        std::int64_t version = 0;
        throw_if_failed(hf_record_put(open->get(), detail::c_string("key", key).c_str(),
                                      value.data(), value.size(), expected, fence, &version));
        return version;
    }

    /* False if there was none. */
    bool delete_record(std::string_view key, std::int64_t expected = version_any,
                       std::int64_t fence = 0) const
    {
        std::shared_ptr<detail::session> open = session_;
        hf_status status =
            hf_record_delete(open->get(), detail::c_string("key", key).c_str(), expected, fence);
        if (status != HF_NOT_FOUND)
            throw_if_failed(status);
        return status == HF_OK;
    }

    /* Writes and returns what `std::string update(const std::optional<record> &)` makes of the
     * record, calling it again if another writer came between. If it throws, nothing is written. */
    template <class Update>
    record update_record(std::string_view key, duration wait, Update update,
                         std::int64_t fence = 0) const
    {
        std::shared_ptr<detail::session> open = session_;
        record next;
        std::exception_ptr thrown;
        auto step = [&](const hf_record *current, const void **value, std::size_t *size) noexcept {
            try {
                next.value = update(copy_of(*current));
                *value = next.value.data();
                *size = next.value.size();
                return HF_OK;
            } catch (...) {
                thrown = std::current_exception();
                return HF_CANCELLED;
            }
        };
        hf_status status = hf_record_update(
            open->get(), detail::c_string("key", key).c_str(), wait.milliseconds(), fence,
            [](const hf_record *current, const void **value, std::size_t *size, void *arg) {
                return (*static_cast<decltype(step) *>(arg))(current, value, size);
            },
            &step, &next.version);
        if (thrown)
            std::rethrow_exception(thrown);
        throw_if_failed(status);
        return next;
    }

    void ping() const
    {
        std::shared_ptr<detail::session> open = session_;
        throw_if_failed(hf_ping(open->get()));
    }

    hf_client_info info() const
    {
        hf_client_info result = HF_CLIENT_INFO_INIT;
        throw_if_failed(hf_info(session_->get(), &result));
        return result;
    }

    /* Ends every wait, now and later, with errc::cancelled. Holds go on. */
    void shutdown() const noexcept
    {
        hf_shutdown(session_->get());
    }

    /* For the rest of the C API, where the default owner is the thread. Never close it. */
    hf_client *native_handle() const noexcept
    {
        return session_->get();
    }

  private:
    friend class events;
    friend class detail::lockable;

    /* The caller's `taken` keeps the client open, and so hf_last_error() as it is. */
    hf_status take(std::string_view name, duration wait, const lock_options &options,
                   hold &taken) const
    {
        taken.state_ = std::make_shared<detail::hold_state>(session_);
        detail::hold_state &state = *taken.state_;
        detail::blocking_cancel cancel(options.cancel);
        hf_lock_options native = detail::native_options(options);
        native.cancel = cancel.get();
        state.on_lost = detail::loss_callback::install(options.on_lost, *state.client, native);
        hf_hold granted;
        hf_status status = hf_lock(state.client->get(), detail::c_string("name", name).c_str(),
                                   wait.milliseconds(), &native, &granted);
        if (status == HF_OK)
            state.grant(granted);
        return status;
    }

    static std::optional<record> copy_of(const hf_record &native)
    {
        if (native.version == HF_VERSION_ABSENT)
            return std::nullopt;
        return record{std::string(static_cast<const char *>(native.value), native.size),
                      native.version};
    }

    /* A call that can block takes its own reference, so that hf_close() never races with it. */
    std::shared_ptr<detail::session> session_;
};

} // namespace holdfast

#endif
