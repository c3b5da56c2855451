/* Taking a lock in a peer's table, which has neither a queue nor a counter.
 *
 *     look      the row is missing, or its time has run out
 *     take      write a pending owner, if that is still so
 *     look      the row is ours, and the server's clock shows T
 *     grant     write the owner with the token T and the whole lease, if it is still pending
 *
 * Tokens rise because each is read from the clock while its claim has the row. One that was read
 * before the take could be older than that of a hold which came and went meanwhile. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/process.h"
#include "store/sql/peers/holds.h"
#include "store/sql/peers/operations.h"
#include "store/sql/rest.h"

/* Nobody announces a release. A waiter's pauses are a share of how long it has waited. */
enum { SHORTEST_POLL_MS = 5, LONGEST_POLL_MS = 100, POLLS_IN_A_WAIT = 8 };

/* No two zones are closer than a quarter of an hour. */
enum { ANOTHER_ZONE_MS = 10 * 60000 };

/* A column that has a zone stores a time in the hour that its clocks skip as a later one. */
enum { SKIPPED_HOUR_MS = 60 * 60000 };

/* Whoever loses the race for a free row this often is told that it is busy. */
enum { MOST_TAKES = 3 };

static const char insert_source[] =
#include "peer_insert.sql.inc"
    ;

static const char take_over[] = "UPDATE {table} SET {start}, {owner_column} = {owner}"
                                " WHERE {this_key} AND NOT ({live}) AND {writable}";

static struct hfi_owner owner_of(const struct hfi_store *store, const struct hfi_claim *claim,
                                 enum hfi_owner_state state, int64_t token)
{
    struct hfi_owner owner = {.state = state,
                              .token = token,
                              .at_least_ms = store->at_least_ms,
                              .pid = claim->pid,
                              .host = claim->host,
                              .user = hfi_stored_user(claim->host, claim->host_size),
                              .label = claim->label};
    memcpy(owner.id, claim->id, sizeof owner.id);
    return owner;
}

static hf_status take(struct hfi_peer_exchange *exchange, const char *key,
                      const struct hfi_claim *claim, const struct hfi_peer_row *row)
{
    struct hfi_store *store = &exchange->sql->store;
    struct hfi_owner pending =
        owner_of(store, claim, HFI_OWNER_PENDING, hfi_max(row->utc_us, row->owner.token + 1));
    char owner[HFI_OWNER_SIZE];
    hfi_peer_write_owner(owner, exchange, &pending);
    struct hfi_peer_values values = {
        .key = key, .owner = owner, .span_ms = hfi_min(exchange->lease_ms, HFI_WAIT_LEASE_MS)};
    return hfi_peer_write(exchange, row->key ? take_over : insert_source, &values, false,
                          &(int64_t){0});
}

/* For a live row that has the claim's id. The row stays taken for at_least= even if its holder
 * dies at once. */
static hf_status grant(struct hfi_peer_exchange *exchange, const char *key,
                       const struct hfi_claim *claim, const struct hfi_peer_row *row,
                       int64_t *token, bool *granted)
{
    struct hfi_store *store = &exchange->sql->store;
    *token = row->owner.token;
    if (row->owner.state == HFI_OWNER_HELD)
        return hfi_peer_extend(exchange, key, &row->owner, exchange->lease_ms, granted);
    *token = hfi_max(*token, row->utc_us);
    struct hfi_owner holder = owner_of(store, claim, HFI_OWNER_HELD, *token);
    int64_t span_ms = hfi_max(exchange->lease_ms + exchange->settings->skew_ms, store->at_least_ms);
    return hfi_peer_replace(exchange, key, &row->owner, &holder, "{start}", span_ms, granted);
}

/* To a JVM whose clock is that far ahead, every hold of holdfast's would have expired. In a named
 * zone it may only be that the clocks have gone back. */
static hf_status refuse_wrong_zone(const struct hfi_peer_exchange *exchange,
                                   const struct hfi_peer_row *row)
{
    int64_t ahead_ms = -row->age_us / 1000;
    if (!row->java_owner || hfi_peer_zone(exchange)->named ||
        ahead_ms < exchange->settings->skew_ms + ANOTHER_ZONE_MS)
        return HF_BUSY;
    return hfi_fail(HF_INVALID,
                    "Java's row for this lock is dated %" PRId64 " minutes ahead, so %s or a clock "
                    "is wrong",
                    (ahead_ms + 30000) / 60000,
                    exchange->settings->library == HFI_SHEDLOCK ? "peer_time=, session_zone="
                                                                : "session_zone=");
}

/* In ShedLock's table, holdfast writes the time of a grant twice: as the token, and in its zone as
 * locked_at. So they tell if the writer's zone was not this session's. */
static hf_status check_own_zone(const struct hfi_peer_exchange *exchange,
                                const struct hfi_peer_row *row)
{
    if (exchange->settings->library != HFI_SHEDLOCK || !row->owner.token ||
        hfi_peer_zone(exchange)->named)
        return HF_OK;
    int64_t held_us = row->utc_us - row->owner.token;
    int64_t ahead_ms = held_us / 1000 - row->age_us / 1000;
    bool only_seems_free = row->left_us == 0 && row->owner.state == HFI_OWNER_HELD &&
                           held_us < row->span_us && ahead_ms < -ANOTHER_ZONE_MS;
    bool seems_held_too_long = row->left_us > 0 && ahead_ms > SKIPPED_HOUR_MS + ANOTHER_ZONE_MS;
    if (!only_seems_free && !seems_held_too_long)
        return HF_OK;
    return hfi_fail(
        HF_INVALID,
        "holdfast's row for this lock is dated %" PRId64 " minutes %s, so its writer "
        "had another peer_time= or session_zone=, or the server's time_zone has changed",
        (hfi_max(ahead_ms, -ahead_ms) + 30000) / 60000, ahead_ms > 0 ? "ahead" : "behind");
}

/* After HF_BUSY, *left_us is what the holder has left. */
static hf_status contend(struct hfi_peer_exchange *exchange, const struct hfi_claim *claim,
                         struct hfi_answer *answer, int64_t *left_us)
{
    char key[HF_NAME_MAX + 1];
    struct hfi_sql_result page = {0};
    hf_status status = hfi_peer_key(exchange, claim->name, key);
    bool granted = false;
    int64_t token = 0;
    for (unsigned takes = 0; status == HF_OK && !granted;) {
        struct hfi_peer_row row;
        if ((status = hfi_call_check(exchange->call)) != HF_OK ||
            (status = hfi_peer_look(exchange, key, &page, &row)) != HF_OK ||
            (status = check_own_zone(exchange, &row)) != HF_OK)
            break;
        *left_us = row.left_us;
        bool ours = row.owner.state != HFI_OWNER_RELEASED && strcmp(row.owner.id, claim->id) == 0;
        if (row.left_us > 0 && !ours) {
            status = refuse_wrong_zone(exchange, &row);
        } else if (row.left_us > 0) {
            answer->unsent = false;
            status = grant(exchange, key, claim, &row, &token, &granted);
        } else if (takes++ < MOST_TAKES) {
            answer->unsent = false;
            status = take(exchange, key, claim, &row);
        } else {
            status = HF_BUSY;
        }
    }
    hfi_sql_result_free(&page);
    if (status == HF_OK) {
        answer->token = token;
        answer->lease_ms = exchange->lease_ms;
    }
    return status;
}

static void plan_retry(struct hfi_sql *sql, struct hfi_sql_rest *rest, const struct hfi_ask *ask,
                       int64_t left_us, struct hfi_answer *answer)
{
    int64_t waited_ms = (hfi_now() - rest->began) / HFI_MS;
    int64_t pause_ms =
        hfi_min(hfi_max(waited_ms / POLLS_IN_A_WAIT, SHORTEST_POLL_MS), LONGEST_POLL_MS);
    answer->retry_ms = hfi_min(hfi_jitter(pause_ms), left_us / 1000) + 1;
    /* With no queue, no waiter is at its front and entitled to keep a connection. */
    hfi_sql_plan_rest(sql, rest, ask, HFI_SQL_FRONT_TURNS + 1, HFI_WAIT_LEASE_MS, answer);
}

hf_status hfi_peer_claim(struct hfi_store *store, struct hfi_claim *claim,
                         const struct hfi_ask *ask, struct hfi_answer *answer,
                         const struct hfi_call *call)
{
    struct hfi_sql *sql = (struct hfi_sql *)store;
    answer->unsent = true;
    if (hfi_peer_check_mode(store, claim->mode == HF_SHARED) != HF_OK)
        return HF_UNSUPPORTED;
    if (ask->queue && !claim->state && !(claim->state = calloc(1, sizeof(struct hfi_sql_rest))))
        return hfi_no_memory();
    struct hfi_sql_rest *rest = ask->queue ? claim->state : NULL;

    struct hfi_peer_exchange exchange = {
        .sql = sql, .call = call, .lease_ms = ask->lease_ms, .needs_replica = true};
    int64_t left_us = 0;
    hf_status status = rest ? hfi_sql_admit_waiter(sql, rest, call) : HF_OK;
    if (status == HF_OK)
        status = hfi_peer_begin(&exchange);
    if (status == HF_OK)
        status = contend(&exchange, claim, answer, &left_us);
    hfi_peer_end(&exchange, status);

    if (rest && status == HF_BUSY) {
        hfi_sql_look_at_room(sql, rest, call);
        plan_retry(sql, rest, ask, left_us, answer);
    } else if (rest && status == HF_UNAVAILABLE) {
        hfi_sql_rest_after_failure(sql, rest, ask, answer);
    }
    return status;
}
