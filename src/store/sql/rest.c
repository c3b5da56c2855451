#include "store/sql/rest.h"

#include "base/process.h"
#include "store/sql/checkout.h"
#include "store/sql/room.h"

/* A waiter asks for the load more often at first, when a crowd may be arriving with it. */
enum { SHORTEST_LOOK_MS = 1000, LONGEST_LOOK_MS = 5000 };

/* Of the server's connections, how many may be stuck in holdfast's requests before a waiter holds
 * back its own. Newcomers do so first, since each must lock the bucket that the releases need. */
enum { MOST_STUCK_PERCENT = 25, MOST_STUCK_PERCENT_TO_JOIN = 5 };

/* Rests after failures start at the first of these, and grow to one of the others. A server can be
 * too slow for a whole crowd to log in once in each waiting lease. Those who fail must then stay
 * away for much longer than that, or the rest would fail too. */
enum {
    FIRST_BACK_OFF_MS = 250,
    BACK_OFF_MS = 1000,
    CROWDED_BACK_OFF_MS = 3000,
    FULL_BACK_OFF_MS = 10000,
    OVERLOADED_BACK_OFF_MS = 20000
};

static int64_t ms_since(hfi_time then)
{
    return (hfi_now() - then) / HFI_MS;
}

static void note_load(struct hfi_sql_connection *connection, const struct hfi_sql_result *load)
{
    enum { SESSION, USED, STUCK, COLUMNS };
    struct hfi_sql *sql = connection->sql;
    const struct hfi_sql_cell *row =
        load->rows == 1 && load->columns == COLUMNS ? hfi_sql_row(load, 0) : NULL;
    /* Behind a pooler, the client's connections are not the server's. */
    if (!row || hfi_sql_cell_number(&row[SESSION], 0) != connection->session) {
        sql->room.hidden = true;
        return;
    }
    sql->room.used_percent = (int)hfi_sql_cell_number(&row[USED], 0);
    sql->room.stuck_percent = (int)hfi_sql_cell_number(&row[STUCK], 0);
    sql->room.learnt = hfi_now();
}

hf_status hfi_sql_ask_for_load(struct hfi_pool *pool, int64_t unless_within_ms,
                               const struct hfi_call *call)
{
    struct hfi_sql *sql = pool->owner;
    if (!sql->dialect->load || sql->room.hidden || ms_since(sql->room.asked) < unless_within_ms)
        return HF_OK;
    sql->room.asked = hfi_now();
    struct hfi_sql_connection *connection;
    hf_status status = hfi_sql_take(pool, false, &connection, call);
    if (status != HF_OK)
        return status;
    struct hfi_sql_result load;
    status = hfi_sql_ask_server(connection, sql->dialect->load, &load, call);
    if (status == HF_DENIED || status == HF_INVALID)
        status = HF_OK;
    if (status == HF_OK)
        note_load(connection, &load);
    hfi_sql_result_free(&load);
    hfi_sql_give(connection);
    return status;
}

/* Connects now, to learn whether the server first refuses for want of room. */
static hf_status connect_first(struct hfi_sql *sql, const struct hfi_call *call)
{
    struct hfi_sql_connection *connection;
    hf_status status = hfi_sql_take(&sql->pool, false, &connection, call);
    if (status == HF_OK)
        hfi_sql_give(connection);
    return status;
}

hf_status hfi_sql_admit_waiter(struct hfi_sql *sql, struct hfi_sql_rest *rest,
                               const struct hfi_call *call)
{
    bool is_new = !rest->began;
    rest->sent = hfi_now();
    if (is_new)
        rest->began = rest->sent;
    if (!sql->dialect->load)
        return HF_OK;
    if (hfi_now() < sql->room.out_until)
        return hfi_fail(HF_UNAVAILABLE, "the server is too busy to keep every waiter's place");
    hf_status status = HF_OK;
    bool wary = rest->rested || rest->failing_since;
    if (is_new && hfi_pool_is_empty(&sql->pool)) {
        status = connect_first(sql, call);
        wary = hfi_sql_room(sql) != HFI_SQL_PLENTY;
    }
    if (status != HF_OK || !wary)
        return status;
    status = hfi_sql_ask_for_load(&sql->pool, rest->rested ? 0 : SHORTEST_LOOK_MS, call);
    int most_stuck = rest->position.time ? MOST_STUCK_PERCENT : MOST_STUCK_PERCENT_TO_JOIN;
    if (status != HF_OK || hfi_sql_room(sql) == HFI_SQL_PLENTY ||
        sql->room.stuck_percent < most_stuck)
        return status;
    return hfi_fail(HF_UNAVAILABLE,
                    "many of holdfast's requests are stuck on the server, which may be overloaded, "
                    "have a table locked or be waiting for a synchronous replica");
}

void hfi_sql_look_at_room(struct hfi_sql *sql, const struct hfi_sql_rest *rest,
                          const struct hfi_call *call)
{
    int64_t ms = hfi_min(hfi_max(ms_since(rest->began) / 2, SHORTEST_LOOK_MS), LONGEST_LOOK_MS);
    /* The claim has its answer, so a failure here is none of its. */
    hfi_sql_ask_for_load(&sql->pool, ms, call);
}

/* Rests for seven eighths of `ms` or more. A rest of 0 ends the resting. */
static void set_rest(struct hfi_sql *sql, struct hfi_sql_rest *rest, int64_t ms,
                     struct hfi_answer *answer)
{
    rest->rested = ms > 0;
    if (ms <= 0)
        return;
    answer->rest_ms = ms - ms / 4 + hfi_jitter(ms / 4);
    hfi_sql_spare_connections(sql);
    hfi_pool_close_idle(&sql->pool);
}

void hfi_sql_plan_rest(struct hfi_sql *sql, struct hfi_sql_rest *rest, const struct hfi_ask *ask,
                       int64_t turns, int64_t lease_left_ms, struct hfi_answer *answer)
{
    rest->failing_since = 0;
    if (ask->alone)
        sql->room.back_off_ms /= 2;
    struct hfi_sql_arrival before = rest->position;
    if (before.time == 0 || before.ahead != turns)
        rest->position = (struct hfi_sql_arrival){hfi_now(), turns};
    if (before.time == 0)
        before = rest->position;
    int64_t ms = hfi_sql_rest_ms((struct hfi_sql_rest_facts){.room = hfi_sql_room(sql),
                                                             .rested = rest->rested,
                                                             .waited_ms = ms_since(rest->began),
                                                             .turns = turns,
                                                             .moved = before.ahead - turns,
                                                             .still_ms = ms_since(before.time),
                                                             .connect_ms = sql->store.connect_ms});
    /* It keeps some of its lease for getting in again, and more if that is slow. */
    int64_t fifth_ms = ask->wait_lease_ms / 5;
    int64_t margin_ms = hfi_min(fifth_ms + 10 * sql->store.connect_ms, 2 * fifth_ms);
    set_rest(sql, rest, ask->alone ? hfi_min(ms, lease_left_ms - margin_ms) : 0, answer);
}

static int64_t back_off(struct hfi_sql *sql, int64_t least_ms, int64_t most_ms)
{
    sql->room.back_off_ms = hfi_min(hfi_max(2 * sql->room.back_off_ms, least_ms), most_ms);
    return hfi_jitter(sql->room.back_off_ms);
}

static int64_t longest_back_off_ms(const struct hfi_sql *sql, int64_t request_ms)
{
    enum hfi_sql_room room = hfi_sql_room(sql);
    if (request_ms >= sql->store.timeout_ms / 2 ||
        (room != HFI_SQL_PLENTY && sql->room.stuck_percent >= MOST_STUCK_PERCENT_TO_JOIN))
        return OVERLOADED_BACK_OFF_MS;
    return room == HFI_SQL_NEARLY_FULL ? FULL_BACK_OFF_MS : CROWDED_BACK_OFF_MS;
}

void hfi_sql_rest_after_failure(struct hfi_sql *sql, struct hfi_sql_rest *rest,
                                const struct hfi_ask *ask, struct hfi_answer *answer)
{
    hfi_time now = hfi_now();
    if (!rest->failing_since)
        rest->failing_since = now;
    if (!ask->alone || !sql->dialect->load)
        return;
    int64_t took_ms = ms_since(rest->sent);
    if (now < sql->room.out_until)
        set_rest(sql, rest, (sql->room.out_until - now) / HFI_MS * 8 / 7 + 1, answer);
    else if (rest->rested || hfi_sql_room(sql) != HFI_SQL_PLENTY)
        set_rest(sql, rest,
                 back_off(sql, FIRST_BACK_OFF_MS + 2 * took_ms, longest_back_off_ms(sql, took_ms)),
                 answer);
    else if (hfi_pool_is_empty(&sql->pool)) /* each attempt is a login, as on a read-only server */
        answer->rest_ms = hfi_jitter(hfi_min(ms_since(rest->failing_since) / 8, BACK_OFF_MS));
}

void hfi_sql_note_lost_place(struct hfi_sql *sql, const struct hfi_sql_rest *rest)
{
    if (rest->rested && !rest->failing_since)
        sql->room.out_until =
            hfi_after(hfi_now(), back_off(sql, HFI_WAIT_LEASE_MS, OVERLOADED_BACK_OFF_MS));
}
