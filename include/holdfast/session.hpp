/* Part of <holdfast.hpp>: the hf_client that a client shares with all that is made from it, and
 * that client's callbacks. */
#ifndef HOLDFAST_SESSION_HPP
#define HOLDFAST_SESSION_HPP

#include <cstdio>
#include <holdfast/arguments.hpp>
#include <thread>

namespace holdfast
{

/* As hf_client_options. `log`, `on_activity` and `password` must not call the library. */
struct client_options {
    std::optional<duration> lease{};
    std::optional<duration> default_lease{};
    bool wait_for_store = false;
    /* Gets what there is no caller to throw to: a loss that the program had not seen when a
     * destructor or a mutex unlocked, and the exceptions of on_lost and of the callbacks below. It
     * runs on the thread where that happened, maybe on several at once, and must not call the
     * library. Without it, or if it throws, a line goes to stderr. */
    std::function<void(std::exception_ptr)> on_error{};
    std::function<void(hf_log_level, std::string_view)> log{};
    std::function<void(const hf_activity &)> on_activity{};
    /* To throw is to fail: with errc::unavailable if that is what it throws, or errc::denied. */
    std::function<std::string(const hf_login &)> password{};
};

namespace detail
{

inline void print_failure(const std::exception_ptr &failure) noexcept
{
    try {
        std::rethrow_exception(failure);
    } catch (const std::exception &known) {
        std::fprintf(stderr, "holdfast: unhandled error: %s\n", known.what());
    } catch (...) {
        std::fputs("holdfast: unhandled error: a callback threw an unknown exception\n", stderr);
    }
}

inline void report(const client_options &options, const std::exception_ptr &failure) noexcept
{
    try {
        if (options.on_error)
            return options.on_error(failure);
    } catch (...) {
        if (std::current_exception() != failure)
            print_failure(std::current_exception());
    }
    print_failure(failure);
}

class session
{
  public:
    session(const char *url, client_options given)
        : options_(std::make_shared<client_options>(std::move(given)))
    {
        hf_client_options native = HF_CLIENT_OPTIONS_INIT;
        native.lease_ms = option_ms(options_->lease);
        native.default_lease_ms = option_ms(options_->default_lease);
        native.wait_for_store = options_->wait_for_store;
        native.log = options_->log ? call_log : nullptr;
        native.on_activity = options_->on_activity ? call_on_activity : nullptr;
        native.password = options_->password ? call_password : nullptr;
        native.log_arg = native.on_activity_arg = native.password_arg = options_.get();
        throw_if_failed(hf_open_with(url, &native, &client_));
    }

    session(const session &) = delete;
    session &operator=(const session &) = delete;

    /* hf_close() waits for the threads that run callbacks. So if one of those has dropped the last
     * reference, another thread must close. */
    ~session()
    {
        if (callback_depth() == 0) {
            hf_close(client_);
            return;
        }
        try {
            std::thread([client = client_, keep = options_] { hf_close(client); }).detach();
        } catch (...) {
            report(*options_, std::current_exception());
            std::terminate(); /* the client would go on to use the callbacks that are freed here */
        }
    }

    hf_client *get() const noexcept
    {
        return client_;
    }

    std::shared_ptr<const client_options> options() const noexcept
    {
        return options_;
    }

  private:
    /* Exported, as the client may be dropped in another library than the one that opened it. */
    HF_API static int &callback_depth() noexcept
    {
        static thread_local int depth = 0;
        return depth;
    }

    /* Runs a callback for C, through which nothing may unwind. */
    template <class Call> static hf_status guarded(void *arg, Call call) noexcept
    {
        const auto &callbacks = *static_cast<const client_options *>(arg);
        hf_status status = HF_OK;
        callback_depth()++;
        try {
            call(callbacks);
        } catch (...) {
            std::exception_ptr failure = std::current_exception();
            status = code_of(failure) == errc::unavailable ? HF_UNAVAILABLE : HF_DENIED;
            report(callbacks, failure);
        }
        callback_depth()--;
        return status;
    }

    static void call_log(hf_log_level level, const char *message, void *arg) noexcept
    {
        guarded(arg, [&](const client_options &callbacks) { callbacks.log(level, message); });
    }

    static void call_on_activity(const hf_activity *activity, void *arg) noexcept
    {
        guarded(arg, [&](const client_options &callbacks) { callbacks.on_activity(*activity); });
    }

    static hf_status call_password(const hf_login *login, char *password, size_t size,
                                   void *arg) noexcept
    {
        return guarded(arg, [&](const client_options &callbacks) {
            std::string secret = callbacks.password(*login);
            bool fits = secret.size() < size && secret.find('\0') == std::string::npos;
            if (fits)
                password[secret.copy(password, size)] = '\0';
            for (volatile char &byte : secret)
                byte = '\0';
            if (!fits)
                throw error(errc::invalid, "the password is too long, or has a NUL byte in it");
        });
    }

    std::shared_ptr<client_options> options_;
    hf_client *client_ = nullptr;
};

} // namespace detail
} // namespace holdfast

#endif
