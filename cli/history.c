/* holdfast history */
#include <holdfast/once.h>
#include <sys/param.h>
#include <time.h>

#include "client.h"
#include "commands.h"
#include "json.h"
#include "report.h"
#include "table.h"

enum { RUNS_MAX = 2 * 64 + 1 }; /* the runs that are kept, an old success, and the used periods */

enum { MOST_SKEW_MS = 60000 }; /* between the clocks of a store's servers */

struct run {
    hf_run_info info; /* its strings are those below */
    char period[HF_NAME_MAX + 1];
    char host[HF_NAME_MAX + 1];
    char user[HF_NAME_MAX + 1];
};

struct listing {
    const char *name;
    int64_t now_ms;     /* by the store's clock */
    int64_t success_ms; /* 0 if there is none */
    size_t count;
    struct run runs[RUNS_MAX];
};

static const char *copy(char to[HF_NAME_MAX + 1], const char *text)
{
    snprintf(to, HF_NAME_MAX + 1, "%s", text);
    return to;
}

static int collect(const hf_run_info *info, void *arg)
{
    struct listing *listing = arg;
    struct run *run = &listing->runs[listing->count++];
    run->info = *info;
    run->info.period = copy(run->period, info->period);
    run->info.host = copy(run->host, info->host);
    run->info.user = copy(run->user, info->user);
    if (info->status == HF_RUN_SUCCEEDED && !listing->success_ms)
        listing->success_ms = info->end_ms;
    return listing->count == RUNS_MAX;
}

/* So far, if it is running; -1 if unknown. */
static int64_t duration_ms(const struct listing *listing, const hf_run_info *run)
{
    int64_t end_ms = run->status == HF_RUN_RUNNING ? listing->now_ms : run->end_ms;
    return run->start_ms && end_ms ? MAX(end_ms - run->start_ms, 0) : -1;
}

static bool has_exit_status(const hf_run_info *run)
{
    return run->status == HF_RUN_SUCCEEDED || run->status == HF_RUN_FAILED ||
           (run->status == HF_RUN_NOT_STARTED && run->code);
}

static json_t *json_known_text(const char *text)
{
    return *text ? json_text(text) : json_null();
}

static json_t *json_run(const struct listing *listing, const hf_run_info *run)
{
    int64_t lasted_ms = duration_ms(listing, run);
    /* clang-format off */
    return json_pack("{so ss so so so so so so so so so}",
        "period", json_text(run->period),
        "status", hf_run_status_text(run->status),
        "exit_status", json_known(has_exit_status(run), run->code),
        "signal", json_known(run->status == HF_RUN_KILLED && run->code, run->code),
        "start_ms", json_known(run->start_ms, run->start_ms),
        "end_ms", json_known(run->end_ms, run->end_ms),
        "duration_ms", json_known(lasted_ms >= 0, lasted_ms),
        "host", json_known_text(run->host),
        "user", json_known_text(run->user),
        "pid", json_known(run->pid, run->pid),
        "token", json_known(run->token, run->token));
    /* clang-format on */
}

static json_t *json_listing(const struct listing *listing)
{
    json_t *runs = json_array();
    for (size_t i = 0; i < listing->count; i++) {
        if (json_array_append_new(runs, json_run(listing, &listing->runs[i].info)) != 0) {
            json_decref(runs);
            return NULL;
        }
    }
    return json_pack("{so so so}", "name", json_text(listing->name), "last_success_ms",
                     json_known(listing->success_ms, listing->success_ms), "runs", runs);
}

/* In this host's zone; empty if unknown. */
static struct phrase local_time(int64_t unix_ms)
{
    struct phrase phrase = {0};
    struct tm date;
    time_t seconds = (time_t)(unix_ms / 1000);
    if (unix_ms && seconds == unix_ms / 1000 && localtime_r(&seconds, &date))
        strftime(phrase.text, sizeof phrase.text, "%Y-%m-%dT%H:%M:%S%z", &date);
    return phrase;
}

static void status_cell(struct table *table, const hf_run_info *run)
{
    const char *word =
        run->status == HF_RUN_UNFINISHED ? "never finished" : hf_run_status_text(run->status);
    char text[64];
    if (run->code)
        snprintf(text, sizeof text, "%s (%s %d)", word,
                 run->status == HF_RUN_KILLED ? "signal" : "exit", run->code);
    enum colour colour = run->status == HF_RUN_SUCCEEDED ? GREEN : RED;
    if (run->status == HF_RUN_RUNNING || run->status == HF_RUN_UNKNOWN)
        colour = PLAIN;
    table_text(table, colour, run->code ? text : word);
}

static void add_rows(struct table *table, const struct listing *listing)
{
    for (size_t i = 0; i < listing->count; i++) {
        const hf_run_info *run = &listing->runs[i].info;
        table_text(table, PLAIN, run->period);
        table_text(table, PLAIN, run->host);
        table_text(table, PLAIN, run->user);
        table_text(table, PLAIN, local_time(run->start_ms).text);
        table_text(table, PLAIN, duration(duration_ms(listing, run)).text);
        status_cell(table, run);
    }
}

static void print_listing(const struct listing *listing)
{
    struct table table = {.headings = {"PERIOD", "HOST", "USER", "START", "DURATION", "STATUS"}};
    add_rows(&table, listing);
    table_start_printing(&table);
    add_rows(&table, listing);
}

/* The line goes out even with -q, so that cron mails it. */
static int check_within(const struct args *args, hf_client *client, const struct listing *listing)
{
    int64_t age_ms = listing->now_ms - listing->success_ms;
    if (listing->success_ms && age_ms >= -MOST_SKEW_MS && age_ms <= args->number[OPT_WITHIN])
        return 0;
    fflush(stdout);
    if (listing->success_ms && age_ms < 0)
        return fail(EXIT_NO,
                    "the last success of '%s' is %s in the future; check the store's clock",
                    listing->name, duration(-age_ms).text);
    if (listing->success_ms)
        return fail(EXIT_NO, "'%s' last succeeded %s ago, which is not within %s", listing->name,
                    duration(age_ms).text, args->text[OPT_WITHIN]);
    hf_client_info info = client_info(client);
    return fail(EXIT_NO, "no run of '%s' is known to have succeeded on %s in the namespace '%s'",
                listing->name, info.store, info.space);
}

int history_command(const struct args *args, hf_client *client)
{
    static struct listing listing;
    listing.name = args->operands[0];
    int status = report(hf_once_history(client, listing.name, collect, &listing));
    if (status == 0 && listing.count > 0)
        status = report(hf_store_time(client, &listing.now_ms));
    if (status == 0 && given(args, OPT_JSON))
        status = print_json(json_listing(&listing));
    else if (status == 0 && listing.count > 0 && verbosity != QUIET)
        print_listing(&listing);
    return status == 0 && given(args, OPT_WITHIN) ? check_within(args, client, &listing) : status;
}
