#include "store/sql/peers/holds.h"

#include <stdio.h>
#include <stdlib.h>

#include "store/sql/connection.h"

static const char renew_source[] =
#include "peer_renew.sql.inc"
    ;

/* A JVM remembers that a row of ShedLock's exists and never inserts it again, so it must stay. */
static const char free_row[] =
    "UPDATE {table} SET {until_column} = CASE WHEN {span} > 0 THEN {new_deadline} ELSE {this_tick} "
    "END, {since_column} = {since_column}, {owner_column} = {owner} WHERE {which} AND {writable}";
static const char delete_row[] = "{delete} FROM {table} WHERE {which} AND {writable}";

hf_status hfi_peer_check_mode(const struct hfi_store *store, bool shared)
{
    return shared ? hfi_fail(HF_UNSUPPORTED, "compat=%s has only exclusive locks", store->compat)
                  : HF_OK;
}

void hfi_peer_write_owner(char text[HFI_OWNER_SIZE], const struct hfi_peer_exchange *exchange,
                          const struct hfi_owner *owner)
{
    bool spring = exchange->settings->library == HFI_SPRING;
    hfi_owner_write(text, owner, spring ? HFI_OWNER_HEAD_LENGTH : exchange->shape.owner_length);
}

static void free_text(struct hfi_sql_text *text)
{
    free(text->data);
}

/* Writes to the rows that `which` picks. */
static hf_status write_to(struct hfi_peer_exchange *exchange, const char *source,
                          const struct hfi_sql_text *which, struct hfi_peer_values values,
                          bool durable, int64_t *matched)
{
    *matched = 0;
    values.which = which->data;
    hf_status status = hfi_sql_text_status(which);
    if (status == HF_OK)
        status = hfi_peer_write(exchange, source, &values, durable, matched);
    return status;
}

hf_status hfi_peer_replace(struct hfi_peer_exchange *exchange, const char *key,
                           const struct hfi_owner *before, const struct hfi_owner *after,
                           const char *assignment, int64_t span_ms, bool *replaced)
{
    char source[128];
    snprintf(
        source, sizeof source,
        "UPDATE {table} SET %s, {owner_column} = {owner} WHERE {which} AND {live} AND {writable}",
        assignment);
    char owner[HFI_OWNER_SIZE];
    hfi_peer_write_owner(owner, exchange, after);
    HFI_CLEANUP(free_text) struct hfi_sql_text which = {0};
    hfi_peer_add_match(&which, exchange, key, before);
    struct hfi_peer_values values = {.owner = owner, .span_ms = span_ms};
    int64_t matched;
    hf_status status = write_to(exchange, source, &which, values, true, &matched);
    *replaced = matched > 0;
    return status;
}

static hf_status extend(struct hfi_peer_exchange *exchange, const struct hfi_sql_text *which,
                        int64_t lease_ms, int64_t *matched)
{
    struct hfi_peer_values values = {.span_ms = hfi_max(lease_ms, 0) + exchange->settings->skew_ms};
    return write_to(exchange, renew_source, which, values, true, matched);
}

hf_status hfi_peer_extend(struct hfi_peer_exchange *exchange, const char *key,
                          const struct hfi_owner *owner, int64_t lease_ms, bool *extended)
{
    HFI_CLEANUP(free_text) struct hfi_sql_text which = {0};
    hfi_peer_add_match(&which, exchange, key, owner);
    int64_t matched;
    hf_status status = extend(exchange, &which, lease_ms, &matched);
    *extended = matched > 0;
    return status;
}

static struct hfi_owner holder_of(const struct hfi_claim *claim)
{
    struct hfi_owner owner = {.state = HFI_OWNER_HELD, .token = claim->token};
    memcpy(owner.id, claim->id, sizeof owner.id);
    return owner;
}

static bool is_held_by(const struct hfi_peer_row *row, const struct hfi_claim *claim)
{
    return row->owner.state == HFI_OWNER_HELD && row->owner.token == claim->token &&
           strcmp(row->owner.id, claim->id) == 0 && row->left_us > 0;
}

/* An operation that starts by reading one name's row. */
struct visit {
    struct hfi_peer_exchange exchange;
    char key[HF_NAME_MAX + 1];
    struct hfi_sql_result page;
    struct hfi_peer_row row;
};

static hf_status look(struct visit *visit, const char *name)
{
    hf_status status = hfi_peer_key(&visit->exchange, name, visit->key);
    return status == HF_OK ? hfi_peer_look(&visit->exchange, visit->key, &visit->page, &visit->row)
                           : status;
}

static hf_status begin(struct visit *visit, const char *name)
{
    hf_status status = hfi_peer_begin(&visit->exchange);
    return status == HF_OK ? look(visit, name) : status;
}

static hf_status end(struct visit *visit, hf_status status)
{
    hfi_sql_result_free(&visit->page);
    return hfi_peer_end(&visit->exchange, status);
}

/* A client that has attached a handle twice has two holds of one row. */
static int64_t count_rows(struct hfi_renewal *const *renewals, size_t count)
{
    int64_t rows = 0;
    for (size_t i = 0; i < count; i++) {
        const struct hfi_claim *claim = renewals[i]->claim;
        bool seen = false;
        for (size_t j = 0; j < i && !seen; j++) {
            const struct hfi_claim *other = renewals[j]->claim;
            seen = other->token == claim->token && strcmp(other->id, claim->id) == 0 &&
                   strcmp(other->name, claim->name) == 0;
        }
        rows += !seen;
    }
    return rows;
}

/* Some of the renewals of one call. */
struct group {
    struct hfi_renewal *members[HFI_BATCH_MAX];
    size_t count;
};

static void add_matches(struct hfi_sql_text *which, struct visit *visit, const struct group *group)
{
    for (size_t i = 0; i < group->count; i++) {
        const struct hfi_claim *claim = group->members[i]->claim;
        hfi_peer_key(&visit->exchange, claim->name, visit->key); /* too long: no row has it */
        struct hfi_owner owner = holder_of(claim);
        hfi_sql_add(which, "%s", i ? " OR " : "(");
        hfi_peer_add_match(which, &visit->exchange, visit->key, &owner);
    }
    hfi_sql_add(which, ")");
}

/* Sets held[i] if the row of that member is found. */
static hf_status find_held(struct visit *visit, const struct group *group, bool skip_locked,
                           bool *held)
{
    HFI_CLEANUP(free_text) struct hfi_sql_text which = {0};
    add_matches(&which, visit, group);
    struct hfi_peer_values values = {.which = which.data, .skip_locked = skip_locked};
    hf_status status = hfi_sql_text_status(&which);
    if (status == HF_OK)
        status = hfi_peer_read_page(&visit->exchange, &values, &visit->page);
    for (size_t at = 0; status == HF_OK && at < visit->page.rows; at++) {
        struct hfi_peer_row row = hfi_peer_row(&visit->page, at);
        for (size_t i = 0; i < group->count; i++)
            held[i] |= is_held_by(&row, group->members[i]->claim);
    }
    return status;
}

/* Extends in one statement all that want this lease. If that misses some, it finds out which are
 * gone, and leaves the rest for another try. */
static hf_status renew_alike(struct visit *visit, const struct group *group, int64_t lease_ms)
{
    struct group alike = {0};
    for (size_t i = 0; i < group->count; i++) {
        struct hfi_renewal *it = group->members[i];
        if (it->result == HFI_RENEWAL_UNKNOWN && it->lease_ms == lease_ms)
            alike.members[alike.count++] = it;
    }
    HFI_CLEANUP(free_text) struct hfi_sql_text which = {0};
    add_matches(&which, visit, &alike);
    int64_t matched;
    hf_status status = extend(&visit->exchange, &which, lease_ms, &matched);
    bool missed = matched < count_rows(alike.members, alike.count);
    bool held[HFI_BATCH_MAX] = {0};
    if (status == HF_OK && missed)
        status = find_held(visit, &alike, false, held);
    for (size_t i = 0; status == HF_OK && i < alike.count; i++)
        if (!held[i])
            alike.members[i]->result = missed ? HFI_RENEWAL_GONE : HFI_RENEWAL_EXTENDED;
    return status;
}

static hf_status renew_group(struct visit *visit, const struct group *group)
{
    hf_status status = HF_OK;
    for (size_t i = 0; i < group->count; i++)
        while (status == HF_OK && group->members[i]->result == HFI_RENEWAL_UNKNOWN &&
               (status = hfi_call_check(visit->exchange.call)) == HF_OK)
            status = renew_alike(visit, group, group->members[i]->lease_ms);
    return status;
}

/* These go first, so that a transaction which has one row locked costs no other hold its lease. */
static hf_status renew_unlocked(struct visit *visit, const struct group *all)
{
    bool held[HFI_BATCH_MAX] = {0};
    hf_status status = find_held(visit, all, true, held);
    struct group unlocked = {0};
    for (size_t i = 0; i < all->count; i++)
        if (held[i])
            unlocked.members[unlocked.count++] = all->members[i];
    return status == HF_OK ? renew_group(visit, &unlocked) : status;
}

hf_status hfi_peer_renew(struct hfi_store *store, struct hfi_renewal *renewals, size_t count,
                         const struct hfi_call *call)
{
    int64_t shortest_ms = HF_LEASE_MAX_MS;
    struct group all = {.count = count};
    for (size_t i = 0; i < count; i++) {
        shortest_ms = hfi_min(shortest_ms, hfi_max(renewals[i].lease_ms, HF_LEASE_MIN_MS));
        all.members[i] = &renewals[i];
    }
    struct visit visit = {.exchange = {.sql = (struct hfi_sql *)store,
                                       .call = call,
                                       .lease_ms = shortest_ms,
                                       .needs_replica = true,
                                       .renews_holds = true}};
    hf_status status = hfi_peer_begin(&visit.exchange);
    if (status == HF_OK && count > 1)
        status = renew_unlocked(&visit, &all);
    return end(&visit, status == HF_OK ? renew_group(&visit, &all) : status);
}

/* What is left of the at_least= that the row was granted with. Its token tells when that was. */
static int64_t at_least_left_ms(const struct hfi_peer_row *row)
{
    int64_t held_ms = hfi_max(row->utc_us - row->owner.token, 0) / 1000;
    return hfi_max(row->owner.at_least_ms - held_ms, 0);
}

/* Ends the hold that was seen, and leaves the row taken for `keep_ms`. */
static hf_status vacate(struct visit *visit, int64_t keep_ms, bool durable, int64_t *matched)
{
    HFI_CLEANUP(free_text) struct hfi_sql_text which = {0};
    if (visit->row.java_owner)
        hfi_sql_add(&which, "{this_key} AND NOT ({ours})");
    else
        hfi_peer_add_match(&which, &visit->exchange, visit->key, &visit->row.owner);
    struct hfi_owner after = visit->row.owner;
    after.state = HFI_OWNER_RELEASED;
    char owner[HFI_OWNER_SIZE];
    hfi_peer_write_owner(owner, &visit->exchange, &after);
    struct hfi_peer_values values = {.key = visit->key, .owner = owner, .span_ms = keep_ms};
    bool spring = visit->exchange.settings->library == HFI_SPRING;
    return write_to(&visit->exchange, spring ? delete_row : free_row, &which, values, durable,
                    matched);
}

hf_status hfi_peer_release(struct hfi_store *store, const struct hfi_claim *claim,
                           const struct hfi_call *call)
{
    struct visit visit = {.exchange = {.sql = (struct hfi_sql *)store, .call = call}};
    hf_status status = begin(&visit, claim->name);
    const struct hfi_peer_row *row = &visit.row;
    bool was_live = false;
    while (status == HF_OK) {
        if (row->owner.state == HFI_OWNER_RELEASED || strcmp(row->owner.id, claim->id) != 0 ||
            (claim->token && hfi_claim_is_keyed(claim) && claim->token != row->owner.token))
            break;
        /* A claim whose grant was never heard of has run no job, so at_least= is not owed. */
        int64_t keep_ms = is_held_by(row, claim) ? at_least_left_ms(row) : 0;
        int64_t matched;
        status = vacate(&visit, keep_ms, false, &matched);
        if (status != HF_OK || matched > 0) {
            was_live = row->left_us > 0;
            hfi_wake_name(store, claim->name);
            break;
        }
        if ((status = hfi_call_check(call)) == HF_OK)
            status = look(&visit, claim->name);
    }
    return end(&visit, status == HF_OK && !was_live ? HF_LOST : status);
}

/* The core releases a keyed hold by revoking its token, so that must honour at_least= too. */
hf_status hfi_peer_revoke(struct hfi_store *store, const char *name, int64_t token, bool now,
                          const struct hfi_call *call)
{
    if (!now)
        return hfi_fail(HF_UNSUPPORTED,
                        "compat=%s cannot ask a holder to stop, so a break needs --now",
                        store->compat);
    struct visit visit = {
        .exchange = {.sql = (struct hfi_sql *)store, .call = call, .needs_replica = true}};
    hf_status status = begin(&visit, name);
    const struct hfi_peer_row *row = &visit.row;
    int64_t matched = 0;
    if (status == HF_OK && row->left_us > 0 &&
        (!token || (row->owner.state == HFI_OWNER_HELD && row->owner.token == token)))
        status = vacate(&visit, token ? at_least_left_ms(row) : 0, true, &matched);
    if (status == HF_OK && matched == 0)
        status = HF_NOT_FOUND;
    return end(&visit, status);
}

hf_status hfi_peer_amend(struct hfi_store *store, const struct hfi_claim *claim,
                         const struct hfi_amendment *amendment, const struct hfi_call *call)
{
    struct hfi_sql *sql = (struct hfi_sql *)store;
    if (hfi_peer_check_mode(store, amendment->share) != HF_OK)
        return HF_UNSUPPORTED;
    if (amendment->label && sql->peer->settings.library == HFI_SPRING)
        return hfi_fail(HF_UNSUPPORTED, "Spring's table has no room for a label");
    struct visit visit = {
        .exchange = {
            .sql = sql, .call = call, .lease_ms = amendment->lease_ms, .needs_replica = true}};
    hf_status status = begin(&visit, claim->name);
    if (status != HF_OK || !is_held_by(&visit.row, claim))
        return end(&visit, status == HF_OK ? HF_LOST : status);

    struct hfi_owner after = visit.row.owner;
    if (amendment->label)
        after.label = amendment->label;
    bool sets_lease = amendment->lease_ms != 0;
    int64_t span_ms =
        hfi_max(amendment->lease_ms + sql->peer->settings.skew_ms, at_least_left_ms(&visit.row));
    bool replaced;
    status = hfi_peer_replace(&visit.exchange, visit.key, &visit.row.owner, &after,
                              sets_lease ? "{set_deadline}" : "{extend}", sets_lease ? span_ms : 0,
                              &replaced);
    if (sets_lease && hfi_sql_in_doubt(visit.exchange.connection))
        status = HF_IN_DOUBT;
    if (status == HF_OK && !replaced && (status = look(&visit, claim->name)) == HF_OK)
        status = HF_LOST; /* and not a server that has become read-only */
    return end(&visit, status);
}
