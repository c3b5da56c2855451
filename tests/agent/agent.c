/* agent URL: makes the calls that it reads as lines of JSON, and answers each with another.
 * SIGUSR1 cancels the call in progress. Times in replies are seconds on CLOCK_BOOTTIME. */
#include <dlfcn.h>
#include <holdfast/admin.h>
#include <holdfast/handle.h>
#include <holdfast/record.h>
#include <holdfast/task.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "agent.h"
#include "either_api.h"
#include "tasks.h"

enum { HOLDS_MAX = 4096, THREADS_MAX = 64, NAMES_MAX = 16 };

hf_client *client;
hf_cancel *_Atomic cancel;
json_t *request;
json_t *reply;

static atomic_bool cancelled;
static hf_hold holds[HOLDS_MAX];
static size_t hold_count;
static _Atomic double warned_at[HOLDS_MAX];
static size_t warnings_begun;
static pthread_t aside;
static hf_cancel *closing; /* for that thread, if there is one */

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_BOOTTIME, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static hf_hold the_hold(void)
{
    return holds[number("hold") % HOLDS_MAX];
}

static hf_lock_options lock_options(void)
{
    hf_lock_options options = HF_LOCK_OPTIONS_INIT;
    options.limit = (uint32_t)number("limit");
    options.mode = flag("shared") || options.limit ? HF_SHARED : HF_EXCLUSIVE;
    options.permits = number("permits");
    options.lease_ms = number("lease");
    options.max_hold_ms = number("max_hold");
    options.owner = (uint64_t)number("owner");
    options.label = text("label");
    options.cancel = cancel;
    return options;
}

static void note_and_unlock(hf_hold hold, void *another)
{
    warned_at[warnings_begun++ % HOLDS_MAX] = now();
    blocking_unlock(hold);
    blocking_unlock(*(hf_hold *)another);
}

/* -> times, at which on_lost callbacks began */
static hf_status warned(void)
{
    json_t *times = json_array();
    for (size_t i = 0; i < HOLDS_MAX && warned_at[i] > 0; i++)
        json_array_append_new(times, json_real(warned_at[i]));
    json_object_set_new(reply, "times", times);
    return HF_OK;
}

/* name, wait and the options -> hold, token, remaining. With on_lost_unlock, a callback unlocks
 * this hold and that one. */
static hf_status lock(void)
{
    hf_lock_options options = lock_options();
    if (json_object_get(request, "on_lost_unlock")) {
        options.on_lost = note_and_unlock;
        options.on_lost_arg = &holds[number("on_lost_unlock")];
    }
    hf_hold *hold = &holds[hold_count % HOLDS_MAX];
    hf_status status = hf_lock(client, text("name"), number("wait"), &options, hold);
    if (status == HF_OK) {
        answer("hold", (int64_t)hold_count++);
        answer("token", hf_token(*hold));
        answer("remaining", hf_remaining_ms(*hold));
    }
    return status;
}

static hf_status unlock(void)
{
    return hf_unlock(the_hold());
}

/* As task_take(), and -> hold */
static hf_status take(void)
{
    answer("hold", (int64_t)hold_count);
    return task_take(&holds[hold_count++ % HOLDS_MAX]);
}

static hf_status finish(void)
{
    return hf_task_finish(the_hold());
}

static hf_status fail(void)
{
    return hf_task_fail(the_hold(), "it failed");
}

static hf_status put_back(void)
{
    return hf_task_put_back(the_hold());
}

/* names, wait and the options -> hold, the first of as many in a row */
static hf_status lock_all(void)
{
    const char *names[NAMES_MAX];
    json_t *given = json_object_get(request, "names");
    size_t count = json_array_size(given);
    if (count > NAMES_MAX || hold_count + count > HOLDS_MAX)
        abort();
    for (size_t i = 0; i < count; i++)
        names[i] = json_string_value(json_array_get(given, i));
    hf_lock_options options = lock_options();
    hf_hold *first = &holds[hold_count];
    answer("hold", (int64_t)hold_count);
    hold_count += count;
    return hf_lock_all(client, names, count, number("wait"), &options, first);
}

/* hold, count */
static hf_status unlock_all(void)
{
    return hf_unlock_all(&holds[number("hold")], (size_t)number("count"));
}

static void *wait_until_closing(void *name)
{
    hf_lock_options options = HF_LOCK_OPTIONS_INIT;
    options.cancel = closing;
    hf_hold hold;
    if (hf_lock(client, name, HF_FOREVER, &options, &hold) == HF_OK)
        hf_unlock(hold);
    free(name);
    return NULL;
}

/* name: leaves one thread waiting for it, beside the calls that follow */
static hf_status wait_aside(void)
{
    if (closing || hf_cancel_new(&closing) != HF_OK ||
        pthread_create(&aside, NULL, wait_until_closing, strdup(text("name"))) != 0)
        abort();
    return HF_OK;
}

static hf_status renew(void)
{
    return hf_renew(the_hold());
}

/* hold, label */
static hf_status set_label(void)
{
    return hf_set_label(the_hold(), text("label"));
}

/* hold, lease. It goes by the hold's handle, so the client's own deadline stays. */
static hf_status set_lease(void)
{
    char handle[HF_HANDLE_SIZE];
    hf_status status = hf_handle_of(the_hold(), handle);
    return status == HF_OK ? hf_handle_set_lease(client, handle, number("lease")) : status;
}

/* hold, limit */
static hf_status downgrade(void)
{
    return hf_downgrade(the_hold(), (uint32_t)number("limit"));
}

/* hold -> remaining, lease */
static hf_status check(void)
{
    answer("remaining", hf_remaining_ms(the_hold()));
    answer("lease", hf_lease_ms(the_hold()));
    return hf_check(the_hold());
}

/* hold, wait -> as check, once the hold is lost or the wait is over; and `held_at`, the last time
 * at which the library said that it was held */
static hf_status watch(void)
{
    struct pollfd lost = {.fd = hf_lost_fd(the_hold()), .events = POLLIN};
    double end = now() + (double)number("wait") / 1000;
    double held_at = 0;
    for (double at; (at = now()) < end && !cancelled && poll(&lost, 1, 2) <= 0;)
        if (hf_check(the_hold()) == HF_OK)
            held_at = at;
    json_object_set_new(reply, "held_at", json_real(held_at));
    return check();
}

static hf_status ping(void)
{
    return hf_ping(client);
}

/* Leaves an error in this thread's queue, as a program that uses OpenSSL itself may. */
static hf_status fail_in_openssl(void)
{
    void *(*open_file)(const char *path, const char *mode);
    void *symbol = dlsym(dlopen("libcrypto.so", RTLD_NOW), "BIO_new_file");
    memcpy((void *)&open_file, (void *)&symbol, sizeof symbol);
    return open_file && !open_file("", "r") ? HF_OK : HF_INVALID;
}

/* -> the counters */
static hf_status info(void)
{
    hf_client_info found = HF_CLIENT_INFO_INIT;
    hf_status status = hf_info(client, &found);
    answer("grants", (int64_t)found.grants);
    answer("waits", (int64_t)found.waits);
    answer("renewals", (int64_t)found.renewals);
    answer("losses", (int64_t)found.losses);
    answer("round_trips", (int64_t)found.round_trips);
    return status;
}

static int add_lock(const hf_lock_info *lock_info, void *locks)
{
    json_t *claims = json_array();
    for (const hf_claim_info *c = lock_info->claims; c; c = c->next)
        json_array_append_new(
            claims,
            json_pack("{ss sb sb sb sI sI sI ss sI ss sI}", "id", c->id, "shared",
                      c->mode == HF_SHARED, "held", c->held, "revoked", c->revoked, "token",
                      (json_int_t)c->token, "held_ms", (json_int_t)c->held_ms, "left",
                      (json_int_t)c->lease_left_ms, "host", c->host, "pid", (json_int_t)c->pid,
                      "label", c->label, "permits", (json_int_t)c->permits));
    return json_array_append_new(locks,
                                 json_pack("{ss so}", "name", lock_info->name, "claims", claims));
}

/* name -> locks */
static hf_status inspect(void)
{
    return hf_inspect(client, text("name"), add_lock, answer_list("locks"));
}

/* prefix -> locks */
static hf_status list(void)
{
    return hf_list(client, text("prefix"), add_lock, answer_list("locks"));
}

/* name, token (or all), now */
static hf_status revoke_lock(void)
{
    unsigned flags = (number("token") ? 0 : HF_BREAK_ALL) | (flag("now") ? HF_BREAK_NOW : 0);
    return hf_break(client, text("name"), number("token"), flags);
}

static void add_warning(const char *problem, const char *mend, void *warnings)
{
    json_array_append_new(warnings, json_sprintf("%s: %s", problem, mend));
}

/* -> warnings */
static hf_status diagnose(void)
{
    return hf_diagnose(client, add_warning, answer_list("warnings"));
}

/* key, fence -> value, version */
static hf_status get(void)
{
    hf_record record;
    hf_status status = hf_record_get(client, text("key"), number("fence"), &record);
    json_object_set_new(reply, "value", record.value ? json_string(record.value) : json_null());
    answer("version", record.version);
    free(record.value);
    return status;
}

/* key, value (or delete), expected (or any), fence -> version */
static hf_status put(void)
{
    int64_t expected = json_object_get(request, "expected") ? number("expected") : HF_VERSION_ANY;
    const char *value = text("value");
    if (!value)
        return hf_record_delete(client, text("key"), expected, number("fence"));
    int64_t version = 0;
    hf_status status = hf_record_put(client, text("key"), value, strlen(value), expected,
                                     number("fence"), &version);
    answer("version", version);
    return status;
}

/* A hold's entry spans the time for which the library vouched, even if it was lost meanwhile. */
static void *contender(void *ledger)
{
    hf_lock_options options = lock_options();
    int64_t rounds = number("rounds") ? number("rounds") : INT64_MAX;
    while (rounds > 0 && !cancelled) {
        hf_hold hold;
        int64_t wait_ms = flag("nonblock") ? HF_TRY : HF_FOREVER;
        if (hf_lock(client, text("name"), wait_ms, &options, &hold) != HF_OK)
            return cancelled ? NULL : strdup(hf_last_error());
        double start = now();
        double deadline = start + (double)hf_remaining_ms(hold) / 1000;
        usleep((useconds_t)number("work_us"));
        double end = now();
        if (deadline > start)
            json_array_append_new(ledger, json_pack("{sI sf sf}", "token",
                                                    (json_int_t)hf_token(hold), "start", start,
                                                    "end", end < deadline ? end : deadline));
        hf_unlock(hold);
        rounds--;
    }
    return NULL;
}

/* name, threads, rounds (or until cancelled), work_us, nonblock and the options -> holds, failures
 */
static hf_status contend(void)
{
    int64_t count = number("threads") ? number("threads") : 1;
    pthread_t threads[THREADS_MAX];
    json_t *ledgers[THREADS_MAX];
    if (count > THREADS_MAX)
        abort();
    for (int64_t i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, contender, ledgers[i] = json_array());
    json_t *all = answer_list("holds");
    json_t *failures = answer_list("failures");
    for (int64_t i = 0; i < count; i++) {
        void *failure;
        pthread_join(threads[i], &failure);
        if (failure)
            json_array_append_new(failures, json_string(failure));
        free(failure);
        json_array_extend(all, ledgers[i]);
        json_decref(ledgers[i]);
    }
    return json_array_size(failures) ? HF_UNAVAILABLE : HF_OK;
}

static const struct {
    const char *name;
    hf_status (*make)(void);
} calls[] = {{"lock", lock},
             {"unlock", unlock},
             {"renew", renew},
             {"set_label", set_label},
             {"set_lease", set_lease},
             {"downgrade", downgrade},
             {"check", check},
             {"watch", watch},
             {"warned", warned},
             {"ping", ping},
             {"fail_in_openssl", fail_in_openssl},
             {"info", info},
             {"inspect", inspect},
             {"list", list},
             {"get", get},
             {"put", put},
             {"revoke", revoke_lock},
             {"contend", contend},
             {"diagnose", diagnose},
             {"lock_all", lock_all},
             {"unlock_all", unlock_all},
             {"wait_aside", wait_aside},
             {"add", task_add},
             {"take", take},
             {"finish", finish},
             {"fail", fail},
             {"put_back", put_back},
             {"count", task_count},
             {"tasks", task_list},
             {"mend", task_mend}};

static void send_reply(hf_status status)
{
#define NAME(name, value, words) [name] = #name,
    static const char *const names[] = {HF_STATUS_TABLE(NAME)};
    json_object_set_new(reply, "at", json_real(now()));
    json_object_set_new(reply, "status", json_string(names[status] + strlen("HF_")));
    json_object_set_new(reply, "error", json_string(status == HF_OK ? "" : hf_last_error()));
    json_dumpf(reply, stdout, JSON_COMPACT);
    putchar('\n');
    fflush(stdout);
    json_object_clear(reply);
}

static void on_signal(int signal_number)
{
    (void)signal_number;
    cancelled = true;
    hf_cancel_fire(cancel);
}

static void renew_cancel(void)
{
    hf_cancel *fresh;
    if (hf_cancel_new(&fresh) != HF_OK)
        abort();
    cancelled = false;
    hf_cancel_free(atomic_exchange(&cancel, fresh));
}

int main(int argc, char **argv)
{
    reply = json_object();
    renew_cancel();
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART}, NULL);
    send_reply(hf_open(argc > 1 ? argv[1] : NULL, &client));

    char *line = NULL;
    for (size_t size = 0; getline(&line, &size, stdin) > 0;) {
        request = json_loads(line, 0, NULL);
        size_t i = 0;
        while (strcmp(calls[i].name, text("call")) != 0)
            if (++i == sizeof calls / sizeof *calls)
                abort();
        hf_status status = calls[i].make();
        if (cancelled)
            renew_cancel();
        send_reply(status);
        json_decref(request);
    }
    free(line);
    hf_cancel_fire(closing);
    if (closing)
        pthread_join(aside, NULL);
    hf_cancel_free(closing);
    hf_close(client);
    return 0;
}
