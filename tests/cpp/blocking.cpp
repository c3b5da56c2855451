/* Clients, holds, mutexes and their callbacks, in C++17. */
#include <cmath>
#include <future>
#include <sys/wait.h>
#include <unistd.h>

#include "support.hpp"

using holdfast::client;
using holdfast::hold;
using holdfast::lock_options;
using std::chrono::steady_clock;

static_assert(!std::is_copy_constructible_v<hold> && std::is_nothrow_move_assignable_v<hold>);
static_assert(noexcept(std::declval<holdfast::mutex>().unlock()));
static_assert(noexcept(std::declval<holdfast::shared_mutex>().unlock_shared()));

static lock_options shared(uint32_t limit = 0, int64_t permits = 0)
{
    lock_options options;
    options.mode = holdfast::mode::shared;
    options.limit = limit;
    options.permits = permits;
    return options;
}

static lock_options on_lost(std::function<void(const holdfast::error &)> callback)
{
    lock_options options;
    options.on_lost = std::move(callback);
    return options;
}

/* A mutex gives no hf_hold to renew, so its losses are found by renewals of a short lease. */
static client open_with_short_lease(error_log &errors)
{
    holdfast::client_options options = errors.options();
    options.lease = 2s;
    return open_client(options);
}

static void lose_all(const client &holder, const char *name, uint64_t losses)
{
    break_lock(name);
    wait_until([&] { return holder.info().losses == losses; });
}

/* Statuses and arguments */

TEST(every_status_is_an_error_code)
{
#define CHECK_STATUS(name, value, text)                                                            \
    assert_string_equal(holdfast::category().message(value).c_str(), hf_status_text(name));
    HF_STATUS_TABLE(CHECK_STATUS)
    assert_string_equal(holdfast::category().message(999).c_str(), "unknown status");
    assert_true(std::error_code(errc::aborted).value() == HF_ABORTED);
    assert_true(std::error_code(errc::busy) == std::errc::device_or_resource_busy);
    assert_true(std::error_code(errc::cancelled) == std::errc::operation_canceled);
    assert_true(std::error_code(errc::invalid) == std::errc::invalid_argument);
    assert_true(std::error_code(errc::lost) != std::errc::no_such_file_or_directory); /* also 2 */

    try {
        client("nonsense://x").ping();
        fail();
    } catch (const std::system_error &thrown) {
        assert_string_equal(thrown.code().category().name(), "holdfast");
        assert_text_has(thrown.what(), "nonsense");
    }
}

TEST(durations_round_up_and_saturate)
{
    using namespace std::chrono;
    using real = duration<double>;
    auto ms = [](holdfast::duration length) { return length.milliseconds(); };
    assert_int_equal(ms(1ns), 1);
    assert_int_equal(ms(1000000ns), 1);
    assert_int_equal(ms(1000001ns), 2);
    assert_int_equal(ms(1.5s), 1500);
    assert_int_equal(ms(real(1e-300)), 1);
    assert_int_equal(ms(nanoseconds::max()), INT64_MAX / 1000000 + 1);
    assert_int_equal(ms(hours::max()), HF_FOREVER);
    assert_int_equal(ms(duration<uint64_t>::max()), HF_FOREVER);
    assert_int_equal(ms(real(INFINITY)), HF_FOREVER);
    assert_int_equal(ms(holdfast::forever), HF_FOREVER);
    assert_int_equal(ms(hours::min()), 0);
    assert_int_equal(ms(real(-INFINITY)), 0);
    assert_throws(ms(real(NAN)), errc::invalid);
}

TEST(a_tiny_lease_is_refused_and_does_not_mean_the_default)
{
    client one = open_client();
    for (std::chrono::nanoseconds tiny : {1ns, 0ns, -1ns}) {
        for (auto field : {&lock_options::lease, &lock_options::max_hold, &lock_options::keep}) {
            lock_options options;
            options.*field = tiny;
            assert_throws(one.lock("a", 0s, options), errc::invalid);
        }
        holdfast::client_options options;
        options.lease = tiny;
        assert_throws(open_client(options), errc::invalid);
    }
    lock_options options;
    options.lease = 4.5s;
    assert_int_equal(hf_lease_ms(one.lock("a", 0s, options).native_handle()), 4500);
}

TEST(a_nul_in_a_name_is_refused)
{
    client one = open_client();
    const std::string cut("a\0b", 3);
    lock_options labelled;
    labelled.label = cut;
    assert_throws(one.lock(cut), errc::invalid);
    assert_throws(one.lock_all({"b", cut}), errc::invalid);
    assert_throws(one.lock("a", 0s, labelled), errc::invalid);
    assert_throws(one.lock("a").set_label(cut), errc::invalid);
    assert_throws(holdfast::mutex(one, cut), errc::invalid);
    assert_throws(one.get_record(cut), errc::invalid);
    assert_throws(one.put_record(cut, "x"), errc::invalid);
    assert_throws(one.delete_record(cut), errc::invalid);
    assert_throws(one.update_record(cut, 0s, [](auto &&) { return ""; }), errc::invalid);
    assert_throws(one.watch(cut, 0s, [](auto &&) { return true; }), errc::invalid);
    assert_throws(client(url_in("TEST_STORE") + '\0'), errc::invalid);
}

/* Holds */

TEST(a_hold_excludes_its_own_thread_and_unlocks_on_any)
{
    client one = open_client();
    hold first = one.lock("a");
    int64_t token = first.token();
    assert_false(one.try_lock("a"));
    assert_throws(one.lock("a", 1ms), errc::busy);
    assert_true(first.held() && first.remaining() > 0s);

    std::thread([moved = std::move(first)] {}).join();
    hold second = one.lock("a", patience);
    assert_true(second.token() > token);
    second = one.lock("b");
    assert_true(is_free("a"));
    assert_true(second.unlock());
    assert_true(is_free("b"));
    assert_false(second.held());
    assert_throws(second.unlock(), errc::not_owner);
    assert_throws(hold().token(), errc::not_owner);
}

TEST(a_hold_outlasts_the_thread_that_took_it)
{
    error_log errors;
    client one = open_with_short_lease(errors);
    hold taken;
    std::thread([&] { taken = one.lock("a"); }).join();
    wait_until([&] { return one.info().renewals > 0; });
    assert_true(taken.unlock());
}

TEST(only_an_owner_re_enters)
{
    client one = open_client();
    lock_options owned;
    owned.owner = 7;
    hold outer = one.lock("a", 0s, owned);
    hold inner = one.lock("a", 0s, owned);
    assert_int_equal(inner.token(), outer.token());
    assert_throws(holdfast::mutex(one, "a", owned), errc::invalid);
    owned.owner = 8;
    assert_false(one.try_lock("a", 0s, owned));
    outer.unlock();
    assert_false(is_free("a"));
    inner.unlock();
    assert_true(is_free("a"));
}

TEST(limits_permits_and_several_names_reach_the_library)
{
    client one = open_client();
    hold two = one.lock("gpu", 0s, shared(3, 2));
    assert_false(one.try_lock("gpu", 0s, shared(3, 2)));
    assert_true(one.try_lock("gpu", 0s, shared(3)));
    assert_throws(one.lock_all({"a", "gpu"}, 0s), errc::busy);

    std::vector<hold> both = one.lock_all({"b", "a"}, patience);
    both[0].unlock();
    assert_true(is_free("b"));
    both[1].renew();
    both[1].downgrade();
    assert_false(is_free("a"));
    assert_true(one.try_lock("a", 0s, shared()));
}

TEST(a_hold_passes_to_the_c_api_and_back)
{
    client one = open_client();
    hf_hold native = one.lock("a").release();
    assert_ok(hf_check(native));
    assert_true(one.adopt(native).held());
    assert_true(is_free("a"));
}

TEST(holds_and_mutexes_keep_their_client_open)
{
    auto witness = std::make_shared<int>();
    std::weak_ptr<int> callbacks = witness;
    holdfast::client_options options;
    options.log = [keep = std::move(witness)](hf_log_level, std::string_view) {};
    std::optional<client> one = open_client(std::exchange(options, {}));
    hold taken = one->lock("a");
    std::optional<holdfast::mutex> mutex(std::in_place, *one, "b");
    one.reset();

    taken.renew();
    taken = hold();
    assert_true(std::unique_lock(*mutex, patience).owns_lock());
    assert_false(callbacks.expired());
    mutex.reset();
    assert_true(callbacks.expired());
}

TEST(a_forked_child_leaves_its_parents_hold_alone)
{
    error_log errors;
    client one = open_client(errors.options());
    hold taken = one.lock("a");
    std::optional<holdfast::events> events(std::in_place, one);
    pid_t child = fork();
    if (child == 0) {
        bool held = taken.held();
        taken = hold();
        events.reset();
        _exit(held || errors.count() > 0);
    }
    int status = -1;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
    assert_true(taken.unlock());
}

/* It is destroyed after the exit handlers that a driver registers as it first connects. */
TEST(a_static_object_may_still_connect_and_unlock_at_exit)
{
    static struct last_words {
        hold taken;

        ~last_words()
        {
            std::exception_ptr failure = thrown_by([&] {
                open_client().ping();
                taken.unlock();
            });
            if (failure) {
                std::fprintf(stderr, "at exit: %s\n", text_of(failure).c_str());
                _exit(1);
            }
        }
    } last;
    last.taken = open_client().lock("at exit", patience);
}

/* Losses */

TEST(a_loss_is_thrown_by_unlock_or_else_reported_once)
{
    error_log errors;
    client one = open_client(errors.options());
    hold taken = one.lock("a");
    break_lock("a");
    assert_throws(taken.unlock(), errc::lost);

    taken = one.lock("b");
    lose("b", taken.native_handle());
    assert_false(taken.held());
    taken = one.lock("c");
    lose("c", taken.native_handle());
    assert_throws(taken.check(), errc::lost);
    taken = one.lock("d");
    assert_int_equal(errors.count(), 0);

    assert_true(taken.held());
    break_lock("d");
    taken = hold();
    assert_int_equal(errors.count(), 1);
    assert_int_equal(errors.count("lost the lock 'd'"), 1);
}

TEST(an_unseen_loss_goes_to_stderr_unless_on_error_takes_it)
{
    holdfast::client_options throwing;
    throwing.on_error = [](auto &&) { throw std::runtime_error("from on_error"); };
    FILE *capture = std::tmpfile();
    int original = dup(STDERR_FILENO);
    dup2(fileno(capture), STDERR_FILENO);
    {
        holdfast::mutex mutex(open_client(), "a");
        std::lock_guard guard(mutex);
        hold taken = open_client(throwing).lock("b");
        break_lock("a");
        break_lock("b");
    }
    dup2(original, STDERR_FILENO);
    char text[1024] = "";
    assert_true(pread(fileno(capture), text, sizeof text - 1, 0) > 0);
    std::fclose(capture);
    assert_text_has(text, "holdfast: unhandled error: lost the lock 'a'");
    assert_text_has(text, "lost the lock 'b'");
    assert_text_has(text, "from on_error");
}

TEST(an_outage_is_neither_a_loss_nor_busy)
{
    error_log errors;
    client one(url_in("TEST_LINK") + "&timeout=1s", errors.options());
    holdfast::mutex mutex(one, "b");
    hold taken = one.lock("a", patience);
    mutex.lock();
    tell_link("cut");
    assert_false(taken.unlock());
    mutex.unlock();
    assert_throws(holdfast::mutex(one, "c").try_lock(), errc::unavailable);
    assert_throws(one.try_lock("d", 1ms), errc::unavailable);
    bool stopped = one.watch("a", patience, [](const holdfast::watch_report &report) {
        return !report.known() && thrown_by([&] { report.holders(); });
    });
    tell_link("heal");
    assert_true(stopped);
    assert_int_equal(errors.count(), 0);
}

TEST(on_lost_follows_a_hold_that_moves_and_may_throw)
{
    error_log errors;
    client one = open_client(errors.options());
    std::vector<hold> holds;
    holds.push_back(one.lock("a", 0s, on_lost([](auto &loss) { throw loss; })));
    holds.resize(100);
    lose("a", holds[0].native_handle());
    wait_until([&] { return errors.count("lost the lock 'a'") == 1; });
    holds.clear();
    assert_int_equal(errors.count(), 1);
}

TEST(on_lost_may_destroy_its_hold_and_so_close_the_client)
{
    std::mutex guard;
    std::optional<hold> taken;
    auto witness = std::make_shared<std::atomic<int>>();
    {
        holdfast::client_options options;
        options.lease = 2s;
        std::lock_guard locked(guard);
        taken = open_client(options).lock("a", 0s, on_lost([&, witness](auto &) {
                                              std::lock_guard inside(guard);
                                              taken.reset();
                                              ++*witness; /* the lambda must still exist */
                                          }));
    }
    break_lock("a");
    wait_until([&] { return *witness == 1 && witness.use_count() == 1; });
    std::lock_guard locked(guard);
    assert_false(taken);
}

TEST(a_re_entered_lock_may_outlast_the_hold_that_has_its_on_lost)
{
    error_log errors;
    client one = open_client(errors.options());
    std::atomic<int> calls{0};
    lock_options options = on_lost([&](auto &) { calls += 100; });
    options.owner = 7;
    hold outer = one.lock("a", 0s, options);
    options.on_lost = nullptr;
    hold inner = one.lock("a", 0s, options);
    outer = hold();
    lose("a", inner.native_handle());

    /* Callbacks run in order, so the first has had its turn once this one has. */
    hold later = one.lock("b", 0s, on_lost([&](auto &) { calls++; }));
    lose("b", later.native_handle());
    wait_until([&] { return calls == 1; });
    inner = hold();
    assert_int_equal(errors.count("lost the lock 'a'"), 1);
}

TEST(an_on_lost_for_one_of_several_locks_does_not_hide_the_loss_of_another)
{
    error_log errors;
    client one = open_client(errors.options());
    std::atomic<int> calls{0};
    std::vector<hold> both = one.lock_all({"a", "b"}, patience, on_lost([&](auto &) { calls++; }));
    lose("a", both[0].native_handle());
    wait_until([&] { return calls == 1; });
    break_lock("b");
    both.clear();
    assert_int_equal(errors.count("lost the lock 'a'"), 0);
    assert_int_equal(errors.count("lost the lock 'b'"), 1);
}

/* A client's callbacks */

TEST(what_a_log_or_activity_callback_throws_goes_to_on_error)
{
    error_log errors;
    holdfast::client_options options = errors.options();
    options.log = [](hf_log_level, std::string_view message) {
        throw std::runtime_error("log: " + std::string(message));
    };
    options.on_activity = [](const hf_activity &activity) {
        throw std::runtime_error(std::string("activity: ") + activity.name);
    };
    {
        hold taken = open_client(options).lock("a");
        lose("a", taken.native_handle());
    }
    assert_int_equal(errors.count("log: lost 'a'"), 1);
    assert_int_equal(errors.count("activity: a"), 3);
}

TEST(a_callback_may_drop_the_last_copy_of_its_client)
{
    std::promise<void> alone;
    std::optional<client> one;
    auto witness = std::make_shared<int>();
    holdfast::client_options options;
    options.on_activity = [&one, ready = alone.get_future().share(), witness](auto &) {
        ready.wait();
        one.reset();
    };
    one = open_client(std::exchange(options, {}));
    one->lock("a").unlock();
    alone.set_value();
    wait_until([&] { return witness.use_count() == 1; });
    wait_until([] { return count_entries("/proc/self/task") <= 2; }); /* one may be a sanitizer's */
}

/* $TEST_STORE has a user and no password. */
TEST(a_password_callback_logs_in_or_says_why_not)
{
    error_log errors;
    auto ping = [&](std::function<std::string(const hf_login &)> password) {
        holdfast::client_options options = errors.options();
        options.password = std::move(password);
        open_client(options).ping();
    };
    std::string right = url_in("TEST_PASSWORD");
    ping([&](auto &) { return right; });
    assert_throws(ping([](auto &) { return "wrong"; }), errc::denied);
    assert_int_equal(errors.count(), 0);

    assert_throws(ping([&](auto &) { return right + '\0'; }), errc::denied);
    assert_true(errors.count("NUL") > 0);
    assert_throws(ping([](auto &) { return std::string(HF_PASSWORD_MAX + 1, 'x'); }), errc::denied);
    assert_throws(ping([](auto &) -> std::string { throw std::runtime_error("sealed"); }),
                  errc::denied);
    assert_true(errors.count("sealed") > 0);
    assert_throws(ping([](auto &) -> std::string { throw holdfast::error(errc::unavailable, ""); }),
                  errc::unavailable);
}

/* Records and watching */

TEST(records_keep_any_bytes_and_an_update_may_throw)
{
    client one = open_client();
    const std::string bytes("a\0b", 3);
    assert_false(one.get_record("k"));
    int64_t version = one.put_record("k", bytes, holdfast::version_absent, 5);
    assert_throws(one.put_record("k", "x", holdfast::version_absent), errc::conflict);
    assert_throws(one.put_record("k", "x", version, 4), errc::fenced);
    auto refuse = [](auto &&) -> std::string { throw std::runtime_error("mine"); };
    assert_true(text_of(thrown_by([&] { one.update_record("k", patience, refuse); })) == "mine");
    holdfast::record found = one.get_record("k").value_or(holdfast::record());
    assert_true(found.value == bytes && found.version == version);

    one.put_record("k", {});
    assert_true(one.get_record("k"));
    assert_true(one.delete_record("k"));
    assert_false(one.delete_record("k"));

    auto append = [](const std::optional<holdfast::record> &now) {
        return (now ? now->value : "") + "x";
    };
    run_threads(4, [&](int) { one.update_record("k", patience, append); });
    assert_true(one.update_record("k", patience, append).value == "xxxxx");
}

TEST(a_watch_reports_holders_and_may_throw)
{
    client one = open_client();
    lock_options options;
    options.label = "leader";
    hold taken = one.lock("a", 0s, options);
    std::vector<holdfast::holder> seen;
    assert_true(one.watch("a", patience, [&](const holdfast::watch_report &report) {
        if (report.holders().empty())
            return true;
        seen = report.holders();
        taken.unlock();
        return false;
    }));
    assert_true(seen.size() == 1 && seen[0].label == "leader" && seen[0].token == taken.token());
    assert_false(one.watch("a", 0s, [](auto &&) { return false; }));
    auto refuse = [](auto &&) -> bool { throw std::runtime_error("mine"); };
    assert_true(text_of(thrown_by([&] { one.watch("a", patience, refuse); })) == "mine");
}

/* Mutexes */

TEST(one_thread_never_gets_into_a_mutex_twice)
{
    error_log errors;
    client one = open_client(errors.options());
    holdfast::mutex first(one, "a");
    holdfast::shared_mutex second(one, "a");
    std::unique_lock guard(first);
    assert_false(first.try_lock());
    assert_false(first.try_lock_for(1ms));
    assert_false(second.try_lock());
    assert_false(second.try_lock_shared());
    assert_true(first.held() && first.token() > 0);
    std::thread([moved = std::move(guard)] {}).join();
    assert_true(is_free("a"));

    assert_throws(first.token(), errc::not_owner);
    assert_throws(first.check(), errc::not_owner);
    first.unlock();
    std::shared_lock reader(second);
    second.unlock();
    assert_true(second.held());
    assert_int_equal(errors.count("not locked"), 2);
}

TEST(threads_share_mutexes_and_lock_them_in_any_order)
{
    holdfast::mutex a(open_client(), "a");
    holdfast::shared_mutex b(open_client(), "b");
    int count = 0;
    int64_t last_token = 0;
    bool in_order = true;
    auto work = [&] {
        int before = count;
        in_order &= std::exchange(last_token, a.token()) < a.token();
        std::this_thread::yield();
        count = before + 1;
    };
    run_threads(4, [&](int number) {
        for (int i = 0; i < 10; i++) {
            if (number == 0) {
                std::scoped_lock both(a, b);
                work();
            } else if (number == 1) {
                std::scoped_lock both(b, a);
                work();
            } else {
                std::lock_guard guard(a);
                work();
            }
        }
    });
    assert_int_equal(count, 40);
    assert_true(in_order);
}

/* A turn needs two grants. A crowd that chases itself between the two queues uses dozens. */
TEST(a_crowd_of_scoped_locks_does_not_livelock)
{
    constexpr uint64_t wanted = 200;
    std::atomic<uint64_t> turns{0};
    std::atomic<uint64_t> grants{0};
    std::atomic<int> ready{0};
    run_threads(8, [&](int number) {
        client own = open_client();
        holdfast::mutex first(own, number % 2 ? "a" : "b");
        holdfast::mutex second(own, number % 2 ? "b" : "a");
        own.ping();
        for (ready++; ready < 8;)
            std::this_thread::sleep_for(1ms);
        while (turns < wanted) {
            std::scoped_lock both(first, second);
            turns++;
        }
        grants += own.info().grants;
    });
    assert_in_range(grants, 2 * wanted, 15 * wanted);
}

/* It has another epoch than any standard clock, and runs at half the speed. */
struct slow_clock {
    using duration = std::chrono::duration<double>;
    using rep = duration::rep;
    using period = duration::period;
    using time_point = std::chrono::time_point<slow_clock>;
    [[maybe_unused]] static constexpr bool is_steady = false;

    static time_point now()
    {
        return time_point(steady_clock::now().time_since_epoch() / 2 - 1000h);
    }
};

TEST(a_timed_try_goes_by_its_own_clock)
{
    using std::chrono::system_clock;
    client one = open_client();
    holdfast::shared_mutex mutex(one, "a");
    hold taken = open_client().lock("a");
    assert_false(mutex.try_lock_until(system_clock::time_point::min()));
    assert_false(mutex.try_lock_shared_for(std::chrono::hours::min()));
    assert_false(mutex.try_lock());
    assert_int_equal(one.info().waits, 0);
    auto deadline = slow_clock::now() + 50ms;
    assert_false(mutex.try_lock_shared_until(deadline));
    assert_true(slow_clock::now() >= deadline);

    std::atomic<int> entered{0};
    std::thread waiters([&] {
        run_threads(3, [&](int number) {
            using far = std::chrono::time_point<system_clock, std::chrono::hours>;
            auto guard = number == 0   ? std::unique_lock(mutex, std::chrono::hours::max())
                         : number == 1 ? std::unique_lock(mutex, steady_clock::time_point::max())
                                       : std::unique_lock(mutex, far::max());
            entered += guard.owns_lock();
        });
    });
    wait_for_waiters(one, 3);
    taken.unlock();
    waiters.join();
    assert_int_equal(entered, 3);
}

TEST(a_condition_variable_waits_on_a_mutex)
{
    holdfast::mutex mutex(open_client(), "a");
    std::condition_variable_any changed;
    int turn = 0;
    run_threads(3, [&](int number) {
        for (int round = 0; round < 3; round++) {
            std::unique_lock guard(mutex);
            changed.wait(guard, [&] { return turn % 3 == number; });
            turn++;
            changed.notify_all();
        }
    });
    assert_int_equal(turn, 9);
}

TEST(a_mutex_whose_lock_is_lost_still_keeps_its_other_users_out)
{
    error_log errors;
    client one = open_with_short_lease(errors);
    holdfast::shared_mutex mutex(one, "a");
    std::unique_lock guard(mutex);
    lose_all(one, "a", 1);
    assert_true(is_free("a"));
    assert_false(mutex.try_lock());
    assert_false(mutex.try_lock_shared_for(10ms));

    uint64_t grants = one.info().grants;
    bool first_left = false;
    auto second = std::async(std::launch::async, [&] {
        std::lock_guard next(mutex);
        return first_left && mutex.held();
    });
    wait_until([&] { return one.info().grants > grants; });
    assert_throws(mutex.check(), errc::lost);
    first_left = true;
    guard.unlock();
    assert_true(second.get());
    assert_int_equal(errors.count(), 0);
}

TEST(readers_share_one_shared_mutex_up_to_its_limit)
{
    lock_options options;
    options.limit = 4;
    holdfast::shared_mutex mutex(open_client(), "a", options);
    std::atomic<int> inside{0};
    std::atomic<bool> leave{false};
    std::thread readers([&] {
        run_threads(4, [&](int) {
            std::shared_lock guard(mutex);
            inside += mutex.held();
            while (!leave)
                std::this_thread::sleep_for(1ms);
        });
    });
    wait_until([&] { return inside == 4; });
    assert_false(mutex.try_lock_shared());
    assert_false(mutex.try_lock());
    leave = true;
    std::unique_lock writer(mutex);
    readers.join();
    assert_throws(holdfast::mutex(open_client(), "a", options), errc::invalid);
}

TEST(a_readers_loss_is_its_own_among_other_threads)
{
    error_log errors;
    client one = open_with_short_lease(errors);
    holdfast::shared_mutex mutex(one, "a");
    std::shared_lock first(mutex);
    lose_all(one, "a", 1);
    assert_true(std::async(std::launch::async, [&] {
                    std::shared_lock second(mutex);
                    return mutex.held();
                }).get());
    assert_int_equal(errors.count(), 0);
    first.unlock();
    assert_int_equal(errors.count("lost the lock 'a'"), 1);
}

TEST(a_readers_loss_is_not_hidden_by_another_on_its_thread)
{
    error_log errors;
    client one = open_with_short_lease(errors);
    holdfast::shared_mutex mutex(one, "a");
    std::shared_lock first(mutex);
    lose_all(one, "a", 1);
    std::shared_lock second(mutex);
    assert_false(mutex.held());
    second.unlock();
    assert_int_equal(errors.count("lost the lock 'a'"), 1);
    assert_throws(mutex.check(), errc::lost);
    assert_false(is_free("a")); /* it might have been the second that stayed */
    first.unlock();
    first.lock();
    assert_true(mutex.held());
    assert_int_equal(errors.count(), 1);
}

TEST(a_loss_that_only_a_release_finds_reaches_the_readers_that_stay)
{
    error_log errors;
    holdfast::shared_mutex mutex(open_client(errors.options()), "a");
    std::shared_lock first(mutex);
    break_lock("a");
    std::shared_lock second(mutex);
    second.unlock();
    assert_int_equal(errors.count("lost the lock 'a'"), 1);
    assert_false(mutex.held());
}

TEST(a_shutdown_ends_a_wait_for_a_mutex)
{
    client one = open_client();
    holdfast::mutex mutex(one, "a");
    std::lock_guard guard(mutex);
    auto waiter = std::async(std::launch::async, [&] { return thrown_by([&] { mutex.lock(); }); });
    wait_for_waiters(one, 1);
    one.shutdown();
    assert_code(waiter.get(), errc::cancelled);
    assert_throws(mutex.try_lock(), errc::cancelled);
    assert_true(mutex.held());
}
