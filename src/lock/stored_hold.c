#include "lock/stored_hold.h"

#include <string.h>

#include "lock/permits.h"

struct search {
    struct hfi_visitor base;
    const struct hfi_claim *claim;
    hf_claim_info *hold;
    bool has_sessions;
};

/* Some layouts do not show a token. On ZooKeeper, the node that a downgrade leaves shows a later
 * one.
 */
static bool matches(const hf_claim_info *stored, const struct search *search)
{
    const struct hfi_claim *claim = search->claim;
    bool downgraded =
        search->has_sessions && stored->mode == HF_SHARED && stored->token > claim->token;
    return stored->held && stored->id && strcmp(stored->id, claim->id) == 0 &&
           (stored->token == claim->token || stored->token == 0 || claim->token == 0 || downgraded);
}

static bool visit(struct hfi_visitor *base, const char *name, hf_claim_info *claims, size_t count)
{
    (void)name;
    struct search *search = (struct search *)base;
    count = hfi_permits_fold(claims, count);
    for (const hf_claim_info *it = claims; it < claims + count; it++)
        if (matches(it, search))
            *search->hold = (hf_claim_info){.mode = it->mode,
                                            .limit = it->limit,
                                            .permits = it->permits,
                                            .held = 1,
                                            .revoked = it->revoked,
                                            .token = it->token};
    return true;
}

hf_status hfi_stored_hold(struct hfi_store *store, const struct hfi_claim *claim,
                          hf_claim_info *hold, const struct hfi_call *call)
{
    *hold = (hf_claim_info){0};
    struct search search = {{.visit = visit}, claim, hold, store->ops->claims_end_with_process};
    hf_status status = store->ops->inspect(store, claim->name, &search.base, call);
    return status == HF_OK && !hold->held ? HF_NOT_FOUND : status;
}
