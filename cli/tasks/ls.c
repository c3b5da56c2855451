/* holdfast task ls */
#include <holdfast/task.h>
#include <inttypes.h>
#include <string.h>

#include "json.h"
#include "report.h"
#include "table.h"
#include "tasks/commands.h"

enum {
    FIRST_FEW = 10,  /* of each state, without --state */
    PAGE_ROWS = 500, /* are lined up together, so that memory does not grow with the queue */
};

static const struct {
    const char *name;
    enum colour colour;
} states[HF_TASK_STATES] = {
    [HF_TASK_READY] = {"ready", PLAIN},
    [HF_TASK_DELAYED] = {"delayed", YELLOW},
    [HF_TASK_RUNNING] = {"running", GREEN},
    [HF_TASK_DEAD] = {"dead", RED},
};

struct row {
    hf_task_info task; /* its strings are gone */
    char id[HF_TASK_ID_SIZE];
    char reason[HF_NAME_MAX + 1];
    struct phrase worker;
};

struct listing {
    bool as_json;
    int64_t room; /* for how many more of this state */
    bool started;
    int status;
    struct table table;
    struct row rows[PAGE_ROWS];
    size_t row_count;
};

static bool falls_due(const hf_task_info *task)
{
    return task->state == HF_TASK_DELAYED || task->state == HF_TASK_RUNNING;
}

static json_t *json_task(const hf_task_info *task)
{
    bool running = task->state == HF_TASK_RUNNING;
    /* clang-format off */
    return json_pack("{s:o, s:s, s:I, s:I, s:I, s:o, s:o, s:o, s:o, s:o, s:o, s:o}",
                     "id", json_text(task->id),
                     "state", states[task->state].name,
                     "size", (json_int_t)task->size,
                     "attempts", (json_int_t)task->attempts,
                     "age_ms", (json_int_t)task->age_ms,
                     "due_ms", json_known(falls_due(task), task->due_ms),
                     "reason", json_text(task->reason),
                     "user", json_text(task->user),
                     "host", json_text(task->host),
                     "pid", json_known(running, task->pid),
                     "label", json_text(task->label),
                     "token", json_known(running, task->token));
    /* clang-format on */
}

static void add_rows(struct listing *listing)
{
    struct table *table = &listing->table;
    for (const struct row *row = listing->rows; row < listing->rows + listing->row_count; row++) {
        const hf_task_info *task = &row->task;
        table_text(table, PLAIN, row->id);
        table_text(table, states[task->state].colour, states[task->state].name);
        table_number(table, true, task->attempts);
        table_number(table, true, (int64_t)task->size);
        table_text(table, PLAIN, duration(task->age_ms).text);
        table_text(table, PLAIN, falls_due(task) ? duration(task->due_ms).text : "");
        table_text(table, PLAIN, row->worker.text);
        table_text(table, PLAIN, row->reason);
    }
}

static void print_page(struct listing *listing)
{
    if (listing->row_count == 0)
        return;
    listing->table.printing = false;
    add_rows(listing);
    if (!listing->started)
        table_start_printing(&listing->table);
    listing->started = listing->table.printing = true;
    add_rows(listing);
    listing->row_count = 0;
}

static void keep_row(struct listing *listing, const hf_task_info *task)
{
    struct row *row = &listing->rows[listing->row_count++];
    *row = (struct row){.task = *task};
    snprintf(row->id, sizeof row->id, "%s", task->id);
    snprintf(row->reason, sizeof row->reason, "%s", task->reason);
    if (task->state == HF_TASK_RUNNING)
        row->worker = claimant(&(hf_claim_info){
            .user = task->user, .host = task->host, .pid = task->pid, .label = task->label});
    if (listing->row_count == PAGE_ROWS)
        print_page(listing);
}

static int visit(const hf_task_info *task, void *arg)
{
    struct listing *listing = arg;
    if (listing->as_json) {
        fputs(listing->started ? ", " : "", stdout);
        listing->started = true;
        listing->status = print_json_part(json_task(task));
    } else {
        keep_row(listing, task);
    }
    return --listing->room == 0 || listing->status != 0 || ferror(stdout);
}

/* The JSON is left open, for the tasks to follow. */
static int print_counts(const struct args *args, const int64_t counts[HF_TASK_STATES])
{
    if (given(args, OPT_JSON)) {
        fputs("{\"queue\": ", stdout);
        int status = print_json_part(json_text(args->operands[0]));
        for (int state = 0; state < HF_TASK_STATES; state++)
            printf(", \"%s\": %" PRId64, states[state].name, counts[state]);
        fputs(", \"tasks\": [", stdout);
        return status;
    }
    for (int state = 0; state < HF_TASK_STATES; state++)
        printf("%s%" PRId64 " %s", state ? ", " : "", counts[state], states[state].name);
    putchar('\n');
    return 0;
}

/* Gives HF_TASK_STATES without --state. */
static int choose_state(const struct args *args, int *state)
{
    const char *name = args->text[OPT_STATE];
    for (*state = 0; *state < HF_TASK_STATES; ++*state)
        if (name && strcmp(name, states[*state].name) == 0)
            return 0;
    if (!name)
        return 0;
    return fail(EX_USAGE, "--state must be ready, delayed, running or dead, not '%s'",
                quotable(name).text);
}

int task_ls_command(const struct args *args, hf_client *client)
{
    const char *queue = args->operands[0];
    int64_t counts[HF_TASK_STATES];
    int chosen;
    int status = choose_state(args, &chosen);
    if (status == 0)
        status = report(hf_task_count(client, queue, counts));
    if (status == 0)
        status = print_counts(args, counts);
    if (status != 0)
        return status;

    static struct listing listing;
    listing.as_json = given(args, OPT_JSON);
    listing.table = (struct table){
        .headings = {"ID", "STATE", "ATTEMPTS", "BYTES", "AGE", "DUE", "WORKER", "LAST-FAILURE"}};
    bool whole = given(args, OPT_STATE);
    int64_t unlisted = 0;
    for (int state = 0; state < HF_TASK_STATES && status == 0; state++) {
        if (counts[state] == 0 || (whole && state != chosen))
            continue;
        listing.room = whole ? INT64_MAX : FIRST_FEW;
        unlisted += counts[state] > listing.room ? counts[state] - listing.room : 0;
        hf_status result = hf_task_list(client, queue, state, visit, &listing);
        status = result == HF_OK ? listing.status : report(result);
    }
    print_page(&listing);
    /* After a failure the JSON stays open, so that nobody takes part of it for the whole. */
    if (status == 0 && listing.as_json)
        puts("]}");
    else if (status == 0 && unlisted > 0)
        printf("and %" PRId64 " more: --state STATE lists all in one state\n", unlisted);
    return status;
}
