/* Showing who holds the locks in a peer's table. */
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "store/sql/peers/dialect.h"
#include "store/sql/peers/operations.h"
#include "store/sql/peers/rows.h"
#include "store/sql/peers/spring_key.h"
#include "store/sql/rest.h"
#include "store/sql/watched.h"

enum { LOAD_PERIOD_MS = 2000 };

static hf_claim_info describe(const struct hfi_peer_exchange *exchange,
                              const struct hfi_peer_row *row)
{
    const struct hfi_owner *owner = &row->owner;
    hf_claim_info claim = {.held = 1, .held_ms = -1, .lease_left_ms = row->left_us / 1000};
    if (row->java_owner) {
        claim.id = row->java_owner;
        /* Spring's CREATED_DATE may be that of a renewal, or of an earlier holder. */
        if (exchange->settings->library == HFI_SHEDLOCK) {
            claim.host = row->java_owner;
            claim.held_ms = hfi_max(row->age_us, 0) / 1000;
        } else {
            claim.label = row->java_owner;
        }
        return claim;
    }
    claim.host = owner->host;
    claim.user = owner->user;
    claim.held = owner->state != HFI_OWNER_PENDING;
    if (claim.held)
        claim.held_ms = hfi_max(row->utc_us - owner->token, 0) / 1000;
    if (owner->state == HFI_OWNER_RELEASED) {
        claim.label = "ended; kept for at_least";
        return claim;
    }
    claim.id = owner->id;
    claim.token = claim.held ? owner->token : 0;
    claim.pid = owner->pid;
    claim.label = owner->label;
    return claim;
}

/* The visitor may use the store, so it is called with no connection taken. *go_on is its answer. */
static hf_status inspect(struct hfi_peer_exchange exchange, const char *name,
                         struct hfi_visitor *visitor, bool *go_on)
{
    char key[HF_NAME_MAX + 1];
    HFI_CLEANUP(hfi_sql_result_free) struct hfi_sql_result page = {0};
    struct hfi_peer_row row = {0};
    hf_status status = hfi_peer_begin(&exchange);
    if (status == HF_OK)
        status = hfi_peer_key(&exchange, name, key);
    if (status == HF_OK)
        status = hfi_peer_look(&exchange, key, &page, &row);
    if (hfi_peer_end(&exchange, status) == HF_OK && row.left_us > 0) {
        hf_claim_info claim = describe(&exchange, &row);
        *go_on = visitor->visit(visitor, name, &claim, 1);
    }
    return status;
}

hf_status hfi_peer_inspect(struct hfi_store *store, const char *name, struct hfi_visitor *visitor,
                           const struct hfi_call *call)
{
    struct hfi_peer_exchange exchange = {.sql = (struct hfi_sql *)store, .call = call};
    return inspect(exchange, name, visitor, &(bool){true});
}

struct unseen_name {
    const char *name;
    char key[HF_NAME_MAX + 1];
    bool fits; /* its column, or else no row has it */
};

/* The watched names that have not been visited yet. */
struct unseen {
    struct unseen_name *names;
    size_t count;
};

static hf_status read_live(struct hfi_peer_exchange *exchange, struct unseen *unseen,
                           struct hfi_sql_result *page)
{
    hf_status status = hfi_peer_begin(exchange);
    struct hfi_sql_text which = {0};
    for (size_t i = 0; i < unseen->count && status == HF_OK; i++) {
        struct unseen_name *it = &unseen->names[i];
        it->fits = hfi_peer_key(exchange, it->name, it->key) == HF_OK;
        hfi_sql_add(&which, "%s", i ? ", " : "{key_column} IN (");
        exchange->sql->dialect->peers->add_text(&which, it->key);
    }
    hfi_sql_add(&which, ") AND {in_region} AND {live}");
    if (status == HF_OK && (status = hfi_sql_text_status(&which)) == HF_OK)
        status = hfi_peer_read_page(exchange, &(struct hfi_peer_values){.which = which.data}, page);
    free(which.data);
    return hfi_peer_end(exchange, status);
}

/* Visits the names that are spelt as their live rows are, and takes them out of `unseen`. If there
 * is no live row, that leaves none. */
static hf_status visit_exact(struct hfi_peer_exchange exchange, struct unseen *unseen,
                             struct hfi_visitor *visitor, bool *go_on)
{
    HFI_CLEANUP(hfi_sql_result_free) struct hfi_sql_result page = {0};
    hf_status status = read_live(&exchange, unseen, &page);
    for (size_t at = 0; at < page.rows && status == HF_OK; at++) {
        struct hfi_peer_row row = hfi_peer_row(&page, at);
        if (!row.key)
            unseen->count = 0;
        for (size_t i = unseen->count; row.key && *go_on && i-- > 0;) {
            if (strcmp(unseen->names[i].key, row.key) != 0)
                continue;
            hf_claim_info claim = describe(&exchange, &row);
            *go_on = visitor->visit(visitor, unseen->names[i].name, &claim, 1);
            unseen->names[i] = unseen->names[--unseen->count];
        }
    }
    return status;
}

hf_status hfi_peer_inspect_many(struct hfi_store *store, const char *const *names, size_t count,
                                bool with_waiters, int64_t *poll_ms, struct hfi_visitor *visitor,
                                const struct hfi_call *call)
{
    struct hfi_sql *sql = (struct hfi_sql *)store;
    struct unseen unseen = {calloc(count, sizeof *unseen.names), count};
    if (!unseen.names)
        return hfi_no_memory();
    for (size_t i = 0; i < count; i++)
        unseen.names[i].name = names[i];
    struct hfi_peer_exchange exchange = {.sql = sql, .call = call, .pool = &sql->watch_pool};
    hf_status status = hfi_sql_ask_for_load(&sql->watch_pool, LOAD_PERIOD_MS, call);
    hfi_time began = hfi_now();
    bool go_on = true;
    for (size_t before = 0; status == HF_OK && go_on && unseen.count && unseen.count != before;) {
        before = unseen.count;
        status = visit_exact(exchange, &unseen, visitor, &go_on);
    }
    /* Some name has a row that is spelt otherwise, and only the server's collation knows which. */
    for (size_t i = 0; i < unseen.count && go_on && status == HF_OK; i++)
        if (unseen.names[i].fits)
            status = inspect(exchange, unseen.names[i].name, visitor, &go_on);
    free(unseen.names);
    if (status == HF_OK)
        hfi_sql_plan_poll(sql, with_waiters ? 0 : hfi_now() - began, poll_ms);
    return status;
}

/* Visits the live rows that follow `after`, in the server's order, and moves that on. It becomes
 * NULL at the end. */
static hf_status list_page(struct hfi_store *store, const char *prefix, char **after,
                           struct hfi_visitor *visitor)
{
    struct hfi_call call = hfi_store_call(store);
    struct hfi_peer_exchange exchange = {.sql = (struct hfi_sql *)store, .call = &call};
    struct hfi_peer_values values = {.which =
                                         *after ? "{key_column} > {key} AND {in_region} AND {live}"
                                                : "{in_region} AND {live}",
                                     .key = *after};
    HFI_CLEANUP(hfi_sql_result_free) struct hfi_sql_result page = {0};
    hf_status status = hfi_peer_begin(&exchange);
    if (status == HF_OK)
        status = hfi_peer_read_page(&exchange, &values, &page);
    hfi_peer_end(&exchange, status);
    free(*after);
    *after = NULL;
    for (size_t i = 0; i < page.rows && status == HF_OK; i++) {
        struct hfi_peer_row row = hfi_peer_row(&page, i);
        if (!row.key)
            break;
        hf_claim_info claim = describe(&exchange, &row);
        if (strncmp(row.key, prefix, strlen(prefix)) == 0 &&
            hfi_check_name("name", row.key) == HF_OK &&
            !visitor->visit(visitor, row.key, &claim, 1))
            break;
        if (i + 1 == HFI_PEER_PAGE_ROWS && !(*after = strdup(row.key)))
            status = hfi_no_memory();
    }
    return status;
}

/* Spring's keys are hashes, so the only name that a prefix can find there is itself. */
hf_status hfi_peer_list(struct hfi_store *store, const char *prefix, struct hfi_visitor *visitor)
{
    struct hfi_sql *sql = (struct hfi_sql *)store;
    hf_status status = HF_OK;
    bool go_on = true;
    if (sql->peer->settings.library == HFI_SPRING && *prefix && !hfi_is_uuid(prefix)) {
        struct hfi_call call = hfi_store_call(store);
        status =
            inspect((struct hfi_peer_exchange){.sql = sql, .call = &call}, prefix, visitor, &go_on);
    }
    for (char *after = NULL; status == HF_OK && go_on; go_on = after != NULL)
        status = list_page(store, prefix, &after, visitor);
    return status;
}
