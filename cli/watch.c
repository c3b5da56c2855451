/* holdfast watch */
#include <errno.h>
#include <holdfast/watch.h>
#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <unistd.h>

#include "claims.h"
#include "commands.h"
#include "report.h"
#include "signals.h"

enum { SIGNAL_LOOK_MS = 100 };

struct watching {
    const struct args *args;
    int status; /* of the latest line */
};

static void print_time(struct timespec time)
{
    struct tm utc;
    char text[32];
    strftime(text, sizeof text, "%FT%T", gmtime_r(&time.tv_sec, &utc));
    printf("%s.%03ldZ ", text, time.tv_nsec / 1000000);
}

static void print_safely(const char *text)
{
    char copy[1024];
    snprintf(copy, sizeof copy, "%s", text);
    make_printable(copy, sizeof copy);
    fputs(copy, stdout);
}

static void print_holder(const hf_claim_info *claim)
{
    print_safely(claimant(claim).text);
    if (claim->mode == HF_SHARED)
        fputs(", shared", stdout);
    fputs(claim_seats(claim).text, stdout);
    if (claim->token > 0)
        printf(", token %" PRId64, claim->token);
    if (claim->revoked)
        fputs(", broken", stdout);
}

static void print_line(const char *name, const hf_lock_info *lock, struct timespec time)
{
    print_time(time);
    print_safely(name);
    fputs(" is ", stdout);
    print_in(BOLD, !lock ? "unknown" : lock->holders ? "held" : "free");
    if (!lock) {
        fputs(": ", stdout);
        print_safely(hf_last_error());
    }
    for (const hf_claim_info *claim = lock ? lock->claims : NULL; claim; claim = claim->next) {
        if (claim->held) {
            fputs(claim == lock->claims ? " by " : "; ", stdout);
            print_holder(claim);
        }
    }
    putchar('\n');
}

static json_t *json_line(const char *name, const hf_lock_info *lock, struct timespec time)
{
    json_t *line = lock ? json_lock(lock)
                        : json_pack("{s:o, s:n, s:n, s:n}", "name", json_text(name), "held",
                                    "holders", "waiters");
    json_int_t time_ms = (json_int_t)time.tv_sec * 1000 + time.tv_nsec / 1000000;
    json_t *more = json_pack("{s:I, s:o}", "time_ms", time_ms, "error",
                             lock ? json_null() : json_text(hf_last_error()));
    if (json_object_update_new(line, more) == 0)
        return line;
    json_decref(line);
    return NULL;
}

/* A write to a full pipe would go on through any signal. False if one has come. */
static bool await_room(void)
{
    struct pollfd output = {.fd = STDOUT_FILENO, .events = POLLOUT};
    while (!interrupted())
        if (poll(&output, 1, SIGNAL_LOOK_MS) > 0)
            return true;
    return false;
}

static int show(hf_status status, const hf_lock_info *lock, void *arg)
{
    (void)status;
    struct watching *watching = arg;
    const char *name = watching->args->operands[0];
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    if (!await_room())
        return 1;
    if (given(watching->args, OPT_JSON))
        watching->status = print_json(json_line(name, lock, time));
    else
        print_line(name, lock, time);
    if ((fflush(stdout) != 0 || ferror(stdout)) && errno == EPIPE) {
        clearerr(stdout);
        return 1;
    }
    if (watching->status == 0)
        watching->status = flush_output();
    return watching->status;
}

/* Or `holdfast watch NAME | head -1` would last until the lock next changed. */
static void *cancel_when_unread(void *cancel)
{
    struct pollfd output = {.fd = STDOUT_FILENO};
    while (poll(&output, 1, -1) < 0 && errno == EINTR)
        continue;
    if (output.revents & (POLLERR | POLLHUP))
        hf_cancel_fire(cancel);
    return NULL;
}

int watch_command(const struct args *args, hf_client *client)
{
    hf_cancel *cancel = cancel_on_signals();
    pthread_t thread;
    if (!cancel || pthread_create(&thread, NULL, cancel_when_unread, cancel) != 0)
        return no_memory();
    pthread_detach(thread);
    signal(SIGPIPE, SIG_IGN);

    struct watching watching = {.args = args};
    hf_status result =
        hf_watch(client, args->operands[0], args_wait_ms(args), cancel, show, &watching);
    if (result != HF_OK && result != HF_BUSY && result != HF_CANCELLED)
        return report(result);
    return watching.status ? watching.status : interrupted();
}
