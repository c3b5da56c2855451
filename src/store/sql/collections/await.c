/* A client's waiting pops share one poll: the first in line looks at all their queues in one
 * SELECT, and lets as many go as there are elements. It has a connection only for that moment.
 *
 * Notifications would cost each idle process another connection, and pass through no pooler. Nor
 * would locks be left alone: PostgreSQL commits only one transaction with a NOTIFY at a time. */
#include "store/sql/collections/await.h"

#include <utlist.h>

#include "base/process.h"
#include "store/sql/collections/read.h"
#include "store/sql/connection.h"
#include "store/sql/rest.h"
#include "store/sql/room.h"

/* The pause between looks is a quarter of the time since the last pop, within these limits. */
enum { SHORTEST_PAUSE_MS = 2, LONGEST_PAUSE_MS = 100 };

/* On a server that is short of connections, a client that has popped nothing for IDLE_MS rests: it
 * closes its connections between looks, for longer if logins are slow. */
enum { IDLE_MS = 1000, REST_MS = 4000, RESTS_A_LOGIN = 40, LOAD_PERIOD_MS = 5000 };

static const char heads_source[] =
#include "collection_heads.sql.inc"
    ;

enum { FORMAT, KIND, LENGTH, NAME, COLUMNS };

struct hfi_sql_popper {
    const char *name;
    hfi_time until;
    struct hfi_parker parker;
    bool asked; /* the look that is under way includes its queue */
    bool ended; /* and so it has left the line */
    hf_status status;
    char message[HFI_MESSAGE_SIZE];
    struct hfi_sql_popper *prev, *next;
};

void hfi_sql_pop_watch_init(struct hfi_sql_pop_watch *watch)
{
    pthread_mutex_init(&watch->mutex, NULL);
}

void hfi_sql_pop_watch_destroy(struct hfi_sql_pop_watch *watch)
{
    pthread_mutex_destroy(&watch->mutex);
}

/* A failure takes a copy of the thread's error message. */
static void end_wait(struct hfi_sql_pop_watch *watch, struct hfi_sql_popper *popper,
                     hf_status status)
{
    bool was_first = popper == watch->line;
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the popper is in the line */
    DL_DELETE(watch->line, popper);
    popper->ended = true;
    popper->status = status;
    if (status != HF_OK)
        hfi_save_error(popper->message);
    hfi_unpark(&popper->parker);
    if (was_first && watch->line)
        hfi_unpark(&watch->line->parker);
}

/* Ends the longest `count` waits for the queue. */
static void let_go(struct hfi_sql_pop_watch *watch, const char *name, int64_t count)
{
    for (struct hfi_sql_popper *popper = watch->line, *next; popper && count > 0; popper = next) {
        next = popper->next;
        if (strcmp(popper->name, name) == 0) {
            end_wait(watch, popper, HF_OK);
            count--;
        }
    }
}

static void write_query(struct hfi_sql *sql, struct hfi_sql_text *query)
{
    struct hfi_sql_value space = hfi_sql_string(HFI_SQL_BYTES, sql->store.space);
    hfi_sql_fill_in(query, sql, heads_source, &space);
    const char *last = NULL;
    for (struct hfi_sql_popper *popper = sql->pop_watch.line; popper; popper = popper->next) {
        popper->asked = true;
        if (last && strcmp(last, popper->name) == 0)
            continue;
        hfi_sql_add(query, "%s", last ? "," : "");
        hfi_sql_add_binary(query, sql, popper->name, strlen(popper->name));
        last = popper->name;
    }
    hfi_sql_add(query, ")");
}

/* A wait runs out only with a look, so that an outage is never taken for an empty queue. */
static void tell(struct hfi_sql_pop_watch *watch, const struct hfi_sql_result *heads,
                 hf_status status)
{
    for (size_t i = 0; i < heads->rows; i++) {
        const struct hfi_sql_cell *row = hfi_sql_row(heads, i);
        /* If the name has another type, each pop will say so. */
        bool is_list = row[KIND].data && !strcmp(row[KIND].data, hfi_sql_kind_word(HFI_SQL_A_LIST));
        if (row[NAME].data)
            let_go(watch, row[NAME].data,
                   is_list ? hfi_sql_cell_number(&row[LENGTH], 0) : INT64_MAX);
    }
    for (struct hfi_sql_popper *popper = watch->line, *next; popper; popper = next) {
        next = popper->next;
        if (popper->asked && (status != HF_OK || popper->until <= watch->looked))
            end_wait(watch, popper, status == HF_OK ? HF_NOT_FOUND : status);
    }
}

/* Unlocks the mutex while it asks. */
static void look(struct hfi_sql *sql, struct hfi_sql_popper *self, const struct hfi_call *call)
{
    struct hfi_sql_pop_watch *watch = &sql->pop_watch;
    struct hfi_sql_text query = {0};
    write_query(sql, &query);
    watch->looking = true;
    int64_t load_period_ms = watch->resting ? 0 : LOAD_PERIOD_MS;
    pthread_mutex_unlock(&watch->mutex);

    struct hfi_call one = hfi_call_slice(call, sql->store.timeout_ms);
    /* If this fails, the query will too, or else it does not matter. */
    hfi_sql_ask_for_load(&sql->collection_pool, load_period_ms, &one);
    struct hfi_sql_result heads;
    hf_status status = hfi_sql_select(sql, &query, COLUMNS, &heads, &one);

    pthread_mutex_lock(&watch->mutex);
    watch->looking = false;
    if (status == HF_OK || hfi_call_check(call) == HF_OK) {
        watch->looked = hfi_now();
        watch->pause_ms = 0;
        tell(watch, &heads, status);
    } else if (!self->ended) { /* the others may have more time, so the next in line looks again */
        end_wait(watch, self, status);
    }
    hfi_sql_result_free(&heads);
    if (watch->line)
        hfi_unpark(&watch->line->parker);
}

/* Sets the pause before the next look. It may unlock the mutex. */
static void plan_pause(struct hfi_sql *sql)
{
    struct hfi_sql_pop_watch *watch = &sql->pop_watch;
    int64_t idle_ms = (hfi_now() - watch->popped) / HFI_MS;
    watch->resting = idle_ms >= IDLE_MS && hfi_sql_room(sql) != HFI_SQL_PLENTY;
    watch->pause_ms = hfi_min(hfi_max(idle_ms / 4, SHORTEST_PAUSE_MS), LONGEST_PAUSE_MS);
    if (!watch->resting)
        return;
    watch->pause_ms = hfi_jitter(hfi_max(REST_MS, RESTS_A_LOGIN * sql->store.connect_ms));
    pthread_mutex_unlock(&watch->mutex);
    hfi_pool_close_idle(&sql->collection_pool);
    pthread_mutex_lock(&watch->mutex);
}

static hfi_time next_look(const struct hfi_sql_pop_watch *watch)
{
    hfi_time when = hfi_after(watch->looked, watch->pause_ms);
    for (const struct hfi_sql_popper *popper = watch->line; popper; popper = popper->next)
        when = hfi_min(when, popper->until);
    return when;
}

static void wait_in_line(struct hfi_sql *sql, struct hfi_sql_popper *self,
                         const struct hfi_call *call)
{
    struct hfi_sql_pop_watch *watch = &sql->pop_watch;
    while (!self->ended) {
        hf_status status = hfi_call_check(call);
        if (status != HF_OK)
            end_wait(watch, self, status);
        else if (self != watch->line || watch->looking)
            hfi_park(&self->parker, &watch->mutex, call->deadline);
        else if (watch->pause_ms == 0)
            plan_pause(sql);
        else if (hfi_now() >= next_look(watch))
            look(sql, self, call);
        else
            hfi_park(&self->parker, &watch->mutex, hfi_min(next_look(watch), call->deadline));
    }
}

hf_status hfi_sql_await_element(struct hfi_store *store, const char *name, int64_t wait_ms,
                                const struct hfi_call *call)
{
    struct hfi_sql *sql = (struct hfi_sql *)store;
    struct hfi_sql_pop_watch *watch = &sql->pop_watch;
    struct hfi_sql_popper self = {
        .name = name, .until = hfi_after(hfi_now(), wait_ms), .parker = hfi_parker_for(call)};
    pthread_mutex_lock(&watch->mutex);
    if (watch->line) {
        hfi_unpark(&watch->line->parker); /* the next look may now be due sooner */
    } else {
        watch->looked = hfi_now(); /* the pop that found nothing counts as a look */
        watch->pause_ms = 0;
    }
    DL_APPEND(watch->line, &self);
    wait_in_line(sql, &self, call);
    pthread_mutex_unlock(&watch->mutex);
    return self.status == HF_OK ? HF_OK : hfi_fail(self.status, "%s", self.message);
}

void hfi_sql_note_push(struct hfi_sql *sql, const char *name)
{
    pthread_mutex_lock(&sql->pop_watch.mutex);
    let_go(&sql->pop_watch, name, 1);
    pthread_mutex_unlock(&sql->pop_watch.mutex);
}

void hfi_sql_note_pop(struct hfi_sql *sql)
{
    struct hfi_sql_pop_watch *watch = &sql->pop_watch;
    pthread_mutex_lock(&watch->mutex);
    watch->popped = hfi_now();
    watch->pause_ms = 0;
    if (watch->line)
        hfi_unpark(&watch->line->parker);
    pthread_mutex_unlock(&watch->mutex);
}
