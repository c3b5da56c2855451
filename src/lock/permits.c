#include "lock/permits.h"

#include <inttypes.h>

hf_status hfi_permits_complete(hf_lock_options *options, const struct hfi_store *store)
{
    int64_t permits = options->permits = options->permits ? options->permits : 1;
    if (permits == 1)
        return HF_OK;
    if (permits < 0 || permits > HF_PERMITS_MAX)
        return hfi_fail(HF_INVALID, "a hold can have from 1 to %d permits, not %" PRId64,
                        HF_PERMITS_MAX, permits);
    if (options->limit == 0)
        return hfi_fail(HF_INVALID, "%" PRId64 " permits need a limit, and this lock has none",
                        permits);
    if (permits > options->limit)
        return hfi_fail(HF_INVALID, "%" PRId64 " permits can never fit a limit of %" PRIu32,
                        permits, options->limit);
    if (!store->ops->has_permits)
        return hfi_fail(HF_UNSUPPORTED, "%s%s has no semaphores, so a hold cannot have permits",
                        store->compat ? "compat=" : "this store",
                        store->compat ? store->compat : "");
    return HF_OK;
}

/* Renewals of seats that are yet to be sent, each with the hold's renewal that it is part of. */
struct seats {
    size_t count;
    struct hfi_claim claims[HFI_BATCH_MAX];
    struct hfi_renewal renewals[HFI_BATCH_MAX];
    struct hfi_renewal *wholes[HFI_BATCH_MAX];
};

static void add_seats(struct seats *seats, struct hfi_renewal *whole)
{
    for (uint32_t index = 0; index < hfi_seat_count(whole->claim); index++) {
        size_t at = seats->count++;
        seats->claims[at] = hfi_claim_seat(whole->claim, index);
        seats->renewals[at] = (struct hfi_renewal){
            .claim = &seats->claims[at], .lease_ms = whole->lease_ms, .detached = whole->detached};
        seats->wholes[at] = whole;
    }
}

static enum hfi_renewal_result worse(enum hfi_renewal_result a, enum hfi_renewal_result b)
{
    static const int badness[] = {[HFI_RENEWAL_EXTENDED] = 0,
                                  [HFI_RENEWAL_UNKNOWN] = 1,
                                  [HFI_RENEWAL_GONE] = 2,
                                  [HFI_RENEWAL_REVOKED] = 3};
    return badness[a] > badness[b] ? a : b;
}

static hf_status send_seats(struct hfi_store *store, struct seats *seats,
                            const struct hfi_call *call)
{
    hf_status status = store->ops->renew(store, seats->renewals, seats->count, call);
    for (size_t i = 0; i < seats->count; i++) {
        const struct hfi_renewal *seat = &seats->renewals[i];
        struct hfi_renewal *whole = seats->wholes[i];
        bool first = i == 0 || seats->wholes[i - 1] != whole;
        whole->result = first ? seat->result : worse(whole->result, seat->result);
        whole->lease_ms = hfi_min(whole->lease_ms, seat->lease_ms);
    }
    seats->count = 0;
    return status;
}

hf_status hfi_permits_renew(struct hfi_store *store, struct hfi_renewal *renewals, size_t count,
                            const struct hfi_call *call)
{
    size_t plain = 0;
    while (plain < count && !hfi_has_seats(renewals[plain].claim))
        plain++;
    if (plain == count)
        return store->ops->renew(store, renewals, count, call);

    struct seats *seats = malloc(sizeof *seats);
    if (!seats)
        return hfi_no_memory();
    seats->count = 0;
    hf_status status = HF_OK;
    for (size_t i = 0; i < count && status == HF_OK; i++) {
        add_seats(seats, &renewals[i]);
        if (i + 1 == count || seats->count + hfi_seat_count(renewals[i + 1].claim) > HFI_BATCH_MAX)
            status = send_seats(store, seats, call);
    }
    free(seats);
    return status;
}

struct search {
    struct hfi_visitor base;
    int64_t token;
    size_t count;
    int64_t others[HF_PERMITS_MAX];
};

/* A seat's own token and index say which tokens the seats after it have. */
static bool find_other_seats(struct hfi_visitor *base, const char *name, hf_claim_info *claims,
                             size_t count)
{
    (void)name;
    struct search *search = (struct search *)base;
    for (const hf_claim_info *it = claims; it < claims + count; it++)
        if (it->held && it->id && it->token > 0 && it->token < search->token &&
            search->token - it->token <= hfi_seat_index(it->id) && search->count < HF_PERMITS_MAX)
            search->others[search->count++] = it->token;
    return true;
}

hf_status hfi_permits_revoke(struct hfi_store *store, const char *name, int64_t token, bool now,
                             const struct hfi_call *call)
{
    hf_status status = store->ops->revoke(store, name, token, now, call);
    if (status != HF_OK || token == 0 || !store->ops->has_permits)
        return status;
    /* The hold is lost by now. Any seat that this fails to reach goes with its release or lease. */
    struct search search = {{.visit = find_other_seats}, .token = token};
    if (store->ops->inspect(store, name, &search.base, call) != HF_OK)
        return HF_OK;
    for (size_t i = 0; i < search.count && (status == HF_OK || status == HF_NOT_FOUND); i++)
        status = store->ops->revoke(store, name, search.others[i], now, call);
    return status == HF_NOT_FOUND ? HF_OK : status;
}

size_t hfi_permits_fold(hf_claim_info *claims, size_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        hf_claim_info claim = claims[i];
        claim.permits = 1;
        const hf_claim_info *before = kept > 0 ? &claims[kept - 1] : NULL;
        if (before && before->id && claim.id && hfi_seat_index(before->id) > 0 &&
            hfi_is_seat_of(before->id, claim.id)) {
            claim.permits += before->permits;
            claim.revoked |= claim.held && before->revoked;
            claim.lease_left_ms = hfi_min(claim.lease_left_ms, before->lease_left_ms);
            kept--;
        }
        claims[kept++] = claim;
    }
    return kept;
}
