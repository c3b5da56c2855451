/* Helpers for the tests of <holdfast.hpp>, on the store in $TEST_STORE. */
#ifndef HOLDFAST_CPP_SUPPORT_HPP
#define HOLDFAST_CPP_SUPPORT_HPP

#include <holdfast.hpp>

extern "C" {
#include "test.h"

/* From conformance/fixture.h, which C++ cannot include. */
void tell_link(const char *command);
size_t count_claims(hf_client *client, const char *name);
size_t count_entries(const char *folder);
}

using namespace std::chrono_literals;
using holdfast::errc;

inline constexpr auto patience = 60s; /* a limit that only a broken product reaches */

/* cmocka's own cast to an integer, which a std::optional refuses. */
#undef assert_true
#undef assert_false
#define assert_true(...) _assert_true((__VA_ARGS__) ? 1 : 0, #__VA_ARGS__, __FILE__, __LINE__)
#define assert_false(...) assert_true(!(__VA_ARGS__))

#define assert_code(failure, wanted)                                                               \
    assert_string_equal(holdfast::code_of(failure).message().c_str(),                              \
                        std::error_code(wanted).message().c_str())
#define assert_throws(call, wanted) assert_code(thrown_by([&] { (void)(call); }), wanted)

template <class Call> std::exception_ptr thrown_by(Call call)
{
    try {
        call();
        return nullptr;
    } catch (...) {
        return std::current_exception();
    }
}

inline std::string text_of(const std::exception_ptr &failure)
{
    try {
        if (failure)
            std::rethrow_exception(failure);
        return "no failure";
    } catch (const std::exception &known) {
        return known.what();
    }
}

template <class Condition> void wait_until(Condition condition)
{
    auto give_up = std::chrono::steady_clock::now() + patience;
    while (!condition()) {
        assert_true(std::chrono::steady_clock::now() < give_up);
        std::this_thread::sleep_for(2ms);
    }
}

inline std::string url_in(const char *variable)
{
    const char *url = std::getenv(variable);
    assert_true(url && *url);
    return url ? url : "";
}

inline holdfast::client open_client(holdfast::client_options options = {})
{
    return holdfast::client(url_in("TEST_STORE"), std::move(options));
}

/* What a client's on_error has been given. */
class error_log
{
  public:
    holdfast::client_options options()
    {
        holdfast::client_options made;
        made.on_error = [this](const std::exception_ptr &failure) {
            std::string text = text_of(failure);
            std::lock_guard<std::mutex> guard(mutex_);
            texts_.push_back(text);
        };
        return made;
    }

    size_t count(std::string_view words = "")
    {
        std::lock_guard<std::mutex> guard(mutex_);
        return static_cast<size_t>(std::count_if(texts_.begin(), texts_.end(), [&](auto &text) {
            return text.find(words) != std::string::npos;
        }));
    }

  private:
    std::mutex mutex_;
    std::vector<std::string> texts_;
};

/* Removes every hold of the name from the store. Its holder is not told. */
inline void break_lock(const char *name)
{
    holdfast::client breaker = open_client();
    assert_ok(hf_break(breaker.native_handle(), name, 0, HF_BREAK_ALL | HF_BREAK_NOW));
}

/* Lets the library find that out, without the C++ object seeing it. */
inline void lose(const char *name, hf_hold hold)
{
    break_lock(name);
    assert_int_not_equal(hf_renew(hold), HF_OK);
}

inline bool is_free(const char *name)
{
    return open_client().try_lock(name).has_value();
}

inline void wait_for_waiters(const holdfast::client &client, uint64_t count)
{
    wait_until([&] { return client.info().waiters == count; });
}

template <class Work> void run_threads(int count, Work work)
{
    std::vector<std::thread> threads;
    threads.reserve(static_cast<size_t>(count));
    for (int i = 0; i < count; i++)
        threads.emplace_back(work, i);
    for (std::thread &thread : threads)
        thread.join();
}

#endif
