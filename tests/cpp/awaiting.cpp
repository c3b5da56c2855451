/* Stop tokens, coroutines and handlers, in C++20. */
#include <coroutine>
#include <deque>
#include <future>

#include "support.hpp"

using holdfast::async_hold;
using holdfast::client;
using holdfast::events;
using holdfast::hold;
using holdfast::lock_options;

#if !defined(__clang__) && __GNUC__ < 13
template <class Options>
concept is_accepted = requires(events &loop)
{
    loop.lock("a", 0s, std::declval<Options>());
};
static_assert(is_accepted<lock_options &> && !is_accepted<lock_options>);
#endif

namespace
{

/* A coroutine that starts at once, and is destroyed with this object. */
class task
{
  public:
    struct promise_type {
        std::exception_ptr failure;

        task get_return_object()
        {
            return task(std::coroutine_handle<promise_type>::from_promise(*this));
        }
        std::suspend_never initial_suspend() noexcept
        {
            return {};
        }
        std::suspend_always final_suspend() noexcept
        {
            return {};
        }
        void return_void()
        {
        }
        void unhandled_exception()
        {
            failure = std::current_exception();
        }
    };

    task(task &&other) noexcept : coroutine_(std::exchange(other.coroutine_, nullptr))
    {
    }

    ~task()
    {
        if (coroutine_)
            coroutine_.destroy();
    }

    bool done() const
    {
        return coroutine_.done();
    }

    std::exception_ptr failure() const
    {
        return coroutine_.promise().failure;
    }

  private:
    explicit task(std::coroutine_handle<promise_type> coroutine) : coroutine_(coroutine)
    {
    }

    std::coroutine_handle<promise_type> coroutine_;
};

template <class Condition> void run_until(events &loop, Condition condition)
{
    wait_until([&] {
        loop.dispatch();
        return condition();
    });
}

std::exception_ptr run(events &loop, const task &work)
{
    run_until(loop, [&] { return work.done(); });
    return work.failure();
}

task take(events &loop, async_hold &taken, std::string name, lock_options options = {})
{
    taken = co_await loop.lock(name, patience, options);
}

task give_back(async_hold &taken, bool &confirmed)
{
    confirmed = co_await taken.unlock();
}

async_hold take_now(events &loop, const char *name, const lock_options &options = {})
{
    async_hold taken;
    assert_false(run(loop, take(loop, taken, name, options)));
    return taken;
}

/* Each turn suspends while it has the lock, so that another could get in. */
task take_turn(events &loop, int number, int &inside, int &overlaps)
{
    async_hold taken = co_await loop.lock("a");
    overlaps += inside++;
    async_hold other = co_await loop.lock("other" + std::to_string(number), patience);
    inside--;
    co_await other.unlock();
    co_await taken.unlock();
}

} // namespace

TEST(a_stop_token_ends_a_blocking_wait)
{
    client one = open_client();
    holdfast::shared_mutex mutex(one, "a");
    hold taken = one.lock("a");
    std::atomic<int> cancelled{0};
    std::atomic<bool> watching{false};
    auto waiter = [&](auto wait) {
        return std::jthread([&, wait](const std::stop_token &stop) {
            cancelled += holdfast::code_of(thrown_by([&] { wait(stop); })) == errc::cancelled;
        });
    };
    {
        std::jthread threads[] = {
            waiter([&](auto stop) { (void)one.lock("a", holdfast::forever, {.cancel = stop}); }),
            waiter([&](auto stop) { (void)one.lock_all({"a"}, patience, {.cancel = stop}); }),
            waiter([&](auto stop) { mutex.lock(stop); }),
            waiter([&](auto stop) { mutex.lock_shared(stop); }),
            waiter([&](auto stop) { holdfast::mutex(one, "a", {.cancel = stop}).lock(); }),
            waiter([&](auto stop) {
                auto note = [&](auto &&) { return watching = true, false; };
                one.watch("a", holdfast::forever, note, stop);
            })};
        wait_for_waiters(one, 5);
        wait_until([&] { return watching.load(); });
    }
    assert_int_equal(cancelled, 6);

    std::stop_source stopped;
    stopped.request_stop();
    assert_throws(one.try_lock("b", 0s, {.cancel = stopped.get_token()}), errc::cancelled);
}

TEST(coroutines_on_one_thread_take_turns)
{
    events loop(open_client());
    int inside = 0;
    int overlaps = 0;
    std::deque<task> turns;
    for (int i = 0; i < 20; i++)
        turns.push_back(take_turn(loop, i, inside, overlaps));
    for (const task &turn : turns)
        assert_false(run(loop, turn));
    assert_int_equal(overlaps, 0);
    assert_true(is_free("a"));
}

TEST(waits_need_no_threads_and_destroyed_ones_leave_nothing)
{
    client one = open_client();
    events loop(one);
    hold taken = open_client().lock("a");
    async_hold never;
    std::deque<task> waits;
    for (int i = 0; i < 500; i++)
        waits.push_back(take(loop, never, "a"));
    wait_until([&] { return count_claims(one.native_handle(), "a") == 501; });
    assert_true(count_entries("/proc/self/task") < 50);
    waits.clear();
    run_until(loop, [&] { return count_claims(one.native_handle(), "a") == 1; });
    assert_int_equal(one.info().waiters, 0);
}

TEST(a_stop_token_ends_an_awaited_wait)
{
    client one = open_client();
    events loop(one);
    hold taken = one.lock("a");
    async_hold never;
    std::stop_source stop;
    task wait = take(loop, never, "a", {.cancel = stop.get_token()});
    std::jthread stopper([&] { stop.request_stop(); });
    assert_code(run(loop, wait), errc::cancelled);
    assert_code(run(loop, take(loop, never, "b", {.cancel = stop.get_token()})), errc::cancelled);
    assert_int_equal(one.info().grants, 1);
}

TEST(a_grant_that_races_with_a_stop_or_a_destruction_is_released)
{
    client one = open_client();
    events loop(one);
    async_hold never;
    std::stop_source stop;
    task stopped = take(loop, never, "a", {.cancel = stop.get_token()});
    std::optional<task> destroyed = take(loop, never, "b");
    wait_until([&] { return one.info().holds == 2; });
    stop.request_stop();
    destroyed.reset();
    assert_code(run(loop, stopped), errc::cancelled);
    run_until(loop, [] { return is_free("a") && is_free("b"); });
    assert_false(never.held());
}

TEST(an_awaiting_holder_learns_of_its_loss_on_the_loop)
{
    error_log errors;
    events loop(open_client(errors.options()));
    std::string cause;
    async_hold taken;
    taken = take_now(loop, "a", {.on_lost = [&](const holdfast::error &loss) {
                         taken = async_hold();
                         cause = loss.what();
                         throw std::runtime_error("mine");
                     }});
    lose("a", taken.native_handle());
    assert_true(text_of(thrown_by([&] { loop.dispatch(); })) == "mine");
    assert_text_has(cause.c_str(), "lost the lock 'a'");

    bool confirmed = false;
    taken = take_now(loop, "b");
    break_lock("b");
    assert_code(run(loop, give_back(taken, confirmed)), errc::lost);
    assert_code(run(loop, give_back(taken, confirmed)), errc::not_owner);
    assert_int_equal(errors.count(), 0);
}

TEST(a_loss_that_nobody_awaits_is_reported_even_as_the_events_end)
{
    error_log errors;
    std::optional<events> storage;
    events &loop = storage.emplace(open_client(errors.options()));
    async_hold holds[] = {take_now(loop, "a"), take_now(loop, "b"), take_now(loop, "c"),
                          take_now(loop, "d")};
    for (const char *name : {"a", "b", "c", "d"})
        break_lock(name);
    bool confirmed = false;
    holds[0] = async_hold();
    give_back(holds[1], confirmed); /* destroyed while it awaits */
    run_until(loop, [&] { return errors.count() == 2; });
    holds[2] = async_hold();
    storage.reset();
    assert_int_equal(errors.count("lost the lock 'c'"), 1);
    holds[3] = async_hold();
    assert_int_equal(errors.count("lost the lock 'd'"), 1);
}

TEST(an_unlock_does_not_block_the_loop_on_a_silent_store)
{
    error_log errors;
    events loop(client(url_in("TEST_LINK") + "&timeout=20s", errors.options()));
    async_hold dropped = take_now(loop, "a");
    async_hold awaited = take_now(loop, "b");
    tell_link("delay_replies 1");
    bool confirmed = false;
    task unlock = give_back(awaited, confirmed);
    loop.dispatch();
    assert_false(unlock.done());
    assert_false(run(loop, unlock));
    assert_true(confirmed);

    tell_link("cut");
    auto start = std::chrono::steady_clock::now();
    dropped = async_hold();
    assert_true(std::chrono::steady_clock::now() - start < 10s); /* far from its timeout= */
    tell_link("heal");
    tell_link("reset");
}

TEST(an_awaited_release_that_is_not_confirmed_is_no_loss)
{
    error_log errors;
    events loop(client(url_in("TEST_LINK") + "&timeout=1s", errors.options()));
    async_hold taken = take_now(loop, "a");
    tell_link("cut");
    bool confirmed = true;
    assert_false(run(loop, give_back(taken, confirmed)));
    tell_link("heal");
    assert_false(confirmed);
    assert_int_equal(errors.count(), 0);
}

TEST(a_wait_and_a_hold_may_outlast_their_events)
{
    client one = open_client();
    std::optional<events> storage;
    events &loop = storage.emplace(one);
    async_hold taken = take_now(loop, "a");
    async_hold never;
    task waiting = take(loop, never, "a");
    task granted = take(loop, never, "b");
    wait_until([&] { return one.info().holds == 2; });
    storage.reset();
    assert_false(waiting.done() || granted.done());
    assert_true(taken.held());
    bool confirmed = false;
    assert_true(give_back(taken, confirmed).done() && confirmed);
    wait_until([] { return is_free("a") && is_free("b"); });
}

TEST(a_handler_is_called_once_and_may_be_move_only)
{
    client one = open_client();
    events loop(one);
    std::vector<std::error_code> codes;
    async_hold kept;
    auto handler = [&] {
        return
            [&, move_only = std::unique_ptr<int>()](std::exception_ptr failure, async_hold taken) {
                codes.push_back(holdfast::code_of(std::exchange(failure, nullptr)));
                if (taken.held())
                    kept = std::move(taken);
            };
    };
    auto next = [&] {
        run_until(loop, [&] { return !codes.empty(); });
        assert_int_equal(codes.size(), 1);
        return std::exchange(codes, {})[0];
    };
    holdfast::request first = loop.async_lock("a", patience, {}, handler());
    assert_false(next());
    first.cancel();
    assert_true(kept.held());
    loop.async_lock("a", 1ms, {}, handler());
    assert_true(next() == errc::busy);
    loop.async_lock("a", patience, {}, handler()).cancel();
    assert_true(next() == errc::cancelled);
    loop.async_lock(std::string("b\0", 2), patience, {}, handler());
    assert_true(next() == errc::invalid);
    kept.async_unlock([&](auto failure, bool) { codes.push_back(holdfast::code_of(failure)); });
    assert_false(next());
    assert_true(is_free("a"));
}

TEST(a_handler_may_throw_or_destroy_its_events)
{
    std::optional<events> storage;
    events &loop = storage.emplace(open_client());
    loop.async_lock("a", patience, {}, [](auto, async_hold) { throw std::runtime_error("mine"); });
    assert_true(text_of(thrown_by([&] { run_until(loop, [] { return false; }); })) == "mine");
    loop.async_lock("a", patience, {}, [&](auto, async_hold) { storage.reset(); });
    run_until(loop, [&] { return !storage; });
    assert_true(is_free("a"));
}

TEST(an_owner_re_enters_on_a_loop)
{
    events loop(open_client());
    async_hold outer = take_now(loop, "a", {.owner = 7});
    async_hold inner = take_now(loop, "a", {.owner = 7});
    bool confirmed = false;
    assert_false(run(loop, give_back(outer, confirmed)));
    assert_true(inner.held());
    assert_false(run(loop, give_back(inner, confirmed)));
    assert_true(is_free("a"));
}

TEST(a_loop_watches_until_it_cancels)
{
    client one = open_client();
    events loop(one);
    std::vector<size_t> counts;
    std::exception_ptr end;
    holdfast::request watch = loop.async_watch(
        "a", [&](const holdfast::watch_report &news) { counts.push_back(news.holders().size()); },
        [&](const std::exception_ptr &failure) { end = failure; });
    run_until(loop, [&] { return counts.size() == 1; });
    hold taken = one.lock("a");
    run_until(loop, [&] { return counts.size() == 2; });
    watch.cancel();
    run_until(loop, [&] { return end != nullptr; });
    assert_code(end, errc::cancelled);
    assert_true(counts[0] == 0 && counts[1] == 1);
}

TEST(other_threads_start_stop_and_unlock_while_the_loop_runs)
{
    error_log errors;
    client one = open_client(errors.options());
    events loop(one);
    std::atomic<int> finished{0};
    std::jthread workers([&] {
        run_threads(4, [&](int) {
            for (int i = 0; i < 40; i++) {
                std::stop_source stop;
                std::promise<async_hold> promise;
                std::future<async_hold> result = promise.get_future();
                loop.async_lock("a", patience, {.cancel = stop.get_token()},
                                [given = std::move(promise)](auto, async_hold taken) mutable {
                                    given.set_value(std::move(taken));
                                });
                if (i % 2)
                    stop.request_stop();
                finished += result.get().held() || i % 2;
            }
        });
    });
    run_until(loop, [&] { return finished == 160 && is_free("a"); });
    assert_int_equal(errors.count(), 0);
}
