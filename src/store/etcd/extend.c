#include "store/etcd/extend.h"

#include <stdlib.h>

#include "store/etcd/reads.h"
#include "store/etcd/tenants.h"
#include "store/seats.h"

/* A round ends without a result for a claim whose key or lease changed under it. */
enum { ROUNDS = 4 };

struct item {
    struct etcd_extension *extension;
    hfi_time expiry; /* before this extension */
    int64_t seconds;
    struct etcd_lease *lease; /* the one that it belongs on */
    struct etcd_entry entry;
    enum { NOTHING, TO_MOVE, TO_EXTEND_OWN, TO_STAY } todo;
    char key[ETCD_KEY_SIZE];
};

struct round {
    struct etcd_op *op;
    hfi_time start;
    struct item *items;
    size_t count;
    struct etcd_lease *leases;
    size_t lease_count;
};

/* On a full server a length may be left without a lease. */
static hf_status choose_leases(struct round *round)
{
    round->lease_count = 0;
    for (struct item *item = round->items; item < round->items + round->count; item++) {
        struct etcd_lease *end = round->leases + round->lease_count;
        item->lease = round->leases;
        while (item->lease < end && item->lease->asked_s != item->seconds)
            item->lease++;
        if (item->lease < end)
            continue;
        round->lease_count++;
        round->op->error = HFI_ETCD_NO_ERROR;
        hf_status status = hfi_etcd_lease_share(round->op, item->seconds, item->lease);
        if (status != HF_OK && round->op->error != HFI_ETCD_NO_SPACE)
            return status;
        item->lease->asked_s = item->seconds;
    }
    return HF_OK;
}

/* Whether the lease is known to have most of its length left. If not, its keep-alive failed. */
static bool is_renewed(const struct round *round, const struct item *item)
{
    return hfi_etcd_lease_left_ms(item->lease, round->start) >= item->seconds * 900;
}

static void promise(const struct round *round, const struct item *item)
{
    struct etcd_extension *extension = item->extension;
    extension->result = HFI_RENEWAL_EXTENDED;
    extension->lease_ms =
        hfi_min(extension->lease_ms, hfi_etcd_lease_left_ms(item->lease, round->start));
}

static void judge(const struct round *round, struct item *item, const Hfi__RangeResponse *reply)
{
    struct etcd_extension *extension = item->extension;
    struct etcd_entry *entry = &item->entry;
    enum hfi_renewal_result found =
        hfi_etcd_entry_find(round->op->etcd, reply, extension->token, entry);
    item->todo = NOTHING;
    if (found != HFI_RENEWAL_EXTENDED) {
        extension->result = found;
        return;
    }
    bool in_place = entry->kv->lease == item->lease->id;
    bool undated = extension->held && !entry->granted_ms;
    if (entry->moving || entry->kv->lease >= ETCD_FIRST_OWN_LEASE)
        item->todo = TO_EXTEND_OWN;
    else if (!item->lease->id)
        item->todo = TO_STAY;
    else if (in_place && !item->lease->renewed)
        extension->result = HFI_RENEWAL_GONE;
    else if (is_renewed(round, item) && in_place && !undated)
        promise(round, item);
    else if (is_renewed(round, item))
        item->todo = TO_MOVE;
    if (undated || !extension->held)
        entry->granted_ms = undated ? hfi_etcd_wall_ms() : 0;
}

static hf_status end_move(const struct round *round, struct item *item,
                          const struct hfi_etcd_request *request)
{
    const Hfi__TxnResponse *reply = request->reply;
    /* A move that arrives late could shorten a later promise. With the old lease retired, any such
     * promise needs a move of its own, and the late one then finds the key changed. */
    int64_t old_lease = item->entry.kv->lease;
    if (hfi_etcd_may_yet_arrive(request) && old_lease != item->lease->id)
        hfi_etcd_lease_retire(round->op->etcd, old_lease);
    if (reply && reply->succeeded)
        promise(round, item);
    else if (request->error == HFI_ETCD_LEASE_NOT_FOUND)
        hfi_etcd_lease_retire(round->op->etcd, item->lease->id);
    else if (request->error == HFI_ETCD_NO_SPACE)
        item->todo = TO_STAY;
    else
        return hfi_etcd_note(round->op, request);
    return HF_OK;
}

static hf_status move_all(const struct round *round)
{
    struct item *end = round->items + round->count;
    size_t count = 0;
    for (const struct item *item = round->items; item < end; item++)
        count += item->todo == TO_MOVE;
    if (count == 0)
        return HF_OK;
    struct etcd_rewrite *rewrites = malloc(count * sizeof *rewrites);
    struct hfi_etcd_request *requests = rewrites ? calloc(count, sizeof *requests) : NULL;
    if (!requests) {
        free(rewrites);
        return hfi_no_memory();
    }
    size_t at = 0;
    for (const struct item *item = round->items; item < end; item++) {
        if (item->todo != TO_MOVE)
            continue;
        hfi_etcd_rewrite_init(&rewrites[at], &item->entry, item->lease->id);
        requests[at].message = &rewrites[at].txn.request;
        at++;
    }
    hfi_etcd_call_all(round->op->etcd->wire, requests, count, round->op->call);
    hf_status status = HF_OK;
    at = 0;
    for (struct item *item = round->items; item < end; item++) {
        hf_status moved = item->todo == TO_MOVE ? end_move(round, item, &requests[at++]) : HF_OK;
        status = moved == HF_OK ? status : moved;
    }
    hfi_etcd_free_requests(requests, count);
    free(rewrites);
    return status;
}

static hf_status run_round(struct round *round)
{
    struct etcd_reads reads;
    hf_status status = hfi_etcd_reads_init(&reads, round->count);
    if (status == HF_OK)
        status = choose_leases(round);
    for (size_t i = 0; i < round->count && status == HF_OK; i++)
        reads.reads[i].request = hfi_etcd_get(hfi_etcd_bytes(round->items[i].key));
    if (status == HF_OK)
        status = hfi_etcd_reads_send(round->op, &reads, round->leases, round->lease_count);
    for (size_t i = 0; i < round->count && status == HF_OK; i++)
        judge(round, &round->items[i], reads.reads[i].reply);
    if (status == HF_OK)
        status = move_all(round);
    for (size_t i = 0; i < round->count && status == HF_OK; i++) {
        struct item *item = &round->items[i];
        if (item->todo == TO_EXTEND_OWN)
            status = hfi_etcd_extend_own(round->op, item->extension);
        else if (item->todo == TO_STAY)
            status = hfi_etcd_extend_in_place(round->op, item->extension, &item->entry);
    }
    hfi_etcd_reads_free(&reads);
    return status;
}

/* Keeps only the items that have no result yet. */
static void drop_finished(struct round *round)
{
    size_t kept = 0;
    for (struct item *item = round->items; item < round->items + round->count; item++) {
        const struct etcd_extension *extension = item->extension;
        if (extension->result == HFI_RENEWAL_REVOKED)
            hfi_etcd_tenant_expire(round->op->etcd, extension->claim->id, item->expiry);
        else if (extension->result == HFI_RENEWAL_UNKNOWN)
            memmove(&round->items[kept++], item, sizeof *item);
    }
    round->count = kept;
}

static void add_item(struct round *round, struct etcd_extension *extension)
{
    struct etcd_store *etcd = round->op->etcd;
    hfi_time expiry = hfi_etcd_tenant_extend(etcd, extension->claim->id,
                                             hfi_after(round->start, extension->lease_ms));
    extension->result = expiry ? HFI_RENEWAL_UNKNOWN : HFI_RENEWAL_GONE;
    if (!expiry)
        return;
    struct item *item = &round->items[round->count++];
    item->extension = extension;
    item->expiry = expiry;
    /* A move must not cut short what was promised before. */
    item->seconds =
        hfi_etcd_seconds(hfi_max(extension->lease_ms, (expiry - round->start) / HFI_MS));
    hfi_etcd_claim_key(etcd, extension->claim, item->key);
}

hf_status hfi_etcd_extend_tenants(struct etcd_op *op, struct etcd_extension *extensions,
                                  size_t count)
{
    if (count == 0)
        return HF_OK;
    struct round round = {.op = op,
                          .start = hfi_now(),
                          .items = malloc(count * sizeof *round.items),
                          .leases = calloc(count, sizeof *round.leases)};
    hf_status status = round.items && round.leases ? HF_OK : hfi_no_memory();
    for (size_t i = 0; i < count && status == HF_OK; i++)
        add_item(&round, &extensions[i]);
    for (int i = 0; i < ROUNDS && round.count > 0 && status == HF_OK; i++) {
        status = run_round(&round);
        drop_finished(&round);
    }
    if (status == HF_OK && round.count > 0)
        status = hfi_fail(HF_UNAVAILABLE, "the server does not keep the lease alive");
    free(round.items);
    free(round.leases);
    return status;
}

static struct etcd_extension extension_for(const struct hfi_renewal *renewal)
{
    return (struct etcd_extension){.claim = renewal->claim,
                                   .token = renewal->claim->token,
                                   .held = true,
                                   .lease_ms = hfi_max(renewal->lease_ms, 1)};
}

static void take_result(struct hfi_renewal *renewal, const struct etcd_extension *extension)
{
    renewal->result = extension->result;
    renewal->lease_ms = hfi_min(renewal->lease_ms, extension->lease_ms);
}

/* One key has all of a claim's seats, so the seat with the claim's own id answers for the others.
 */
static bool is_other_seat(const struct hfi_renewal *renewal)
{
    return hfi_seat_index(renewal->claim->id) > 0;
}

static bool shares_lease(const struct hfi_renewal *renewal)
{
    return hfi_etcd_is_tenant(renewal->claim) && !renewal->detached && !is_other_seat(renewal);
}

hf_status hfi_etcd_renew(struct hfi_store *store, struct hfi_renewal *renewals, size_t count,
                         const struct hfi_call *call)
{
    struct etcd_op op = hfi_etcd_op(store, call);
    struct etcd_extension extensions[HFI_BATCH_MAX] = {0};
    size_t tenants = 0;
    for (size_t i = 0; i < count; i++)
        if (shares_lease(&renewals[i]))
            extensions[tenants++] = extension_for(&renewals[i]);
    hf_status status = hfi_etcd_extend_tenants(&op, extensions, tenants);

    tenants = 0;
    for (struct hfi_renewal *it = renewals; it < renewals + count; it++) {
        if (shares_lease(it)) {
            take_result(it, &extensions[tenants++]);
        } else if (is_other_seat(it)) {
            it->result = HFI_RENEWAL_EXTENDED;
        } else if (status == HF_OK) {
            struct etcd_extension own = extension_for(it);
            status = hfi_etcd_extend_own(&op, &own);
            take_result(it, &own);
            if (own.result == HFI_RENEWAL_EXTENDED && hfi_etcd_is_tenant(it->claim))
                hfi_etcd_tenant_remove(op.etcd, it->claim->id);
        }
    }
    return status;
}
