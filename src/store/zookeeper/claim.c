#include "store/zookeeper/claim.h"

#include <stdlib.h>
#include <string.h>

#include "store/seats.h"
#include "store/zookeeper/waiters.h"

/* A session ends in one transaction that names all its nodes. Were that larger than the servers'
 * jute.maxbuffer, they could neither replicate it nor restart. */
enum { SESSION_BYTES_MAX = 1000000, NODE_BYTES = ZK_OWN_NODE_SIZE - 8 };

static bool reserve(struct zk_store *zk, size_t bytes)
{
    size_t used = zk->path_bytes;
    while (used + bytes <= SESSION_BYTES_MAX)
        if (atomic_compare_exchange_weak(&zk->path_bytes, &used, used + bytes))
            return true;
    return false;
}

hf_status hfi_zk_check_mode(const struct zk_store *zk, hf_mode mode, uint32_t limit)
{
    if (zk->layout == ZK_CURATOR && mode == HF_SHARED)
        return hfi_fail(HF_UNSUPPORTED, "compat=curator has no shared mode; use compat=curator-rw");
    if (zk->layout != ZK_NATIVE && limit)
        return hfi_fail(HF_UNSUPPORTED, "compat=curator-rw has no limit on shared holders");
    return HF_OK;
}

hf_status hfi_zk_claim_admit(struct zk_store *zk, struct hfi_claim *claim, const char *lock)
{
    hf_status status = hfi_zk_check_mode(zk, claim->mode, claim->limit);
    if (status != HF_OK)
        return status;
    struct zk_claim *state = calloc(1, sizeof *state);
    if (!state)
        return hfi_no_memory();
    state->has_seats = hfi_has_seats(claim);
    state->path_bytes = (strlen(lock) + NODE_BYTES) * hfi_seat_count(claim);
    if (!reserve(zk, state->path_bytes)) {
        free(state);
        return hfi_fail(HF_INVALID, "this client has reached the limit of 1 MB of paths in one "
                                    "ZooKeeper session; spread the locks over more clients");
    }
    claim->state = state;
    return HF_OK;
}

void hfi_zk_claim_forget(struct zk_store *zk, const struct hfi_claim *claim)
{
    struct zk_claim *state = claim->state;
    zk->path_bytes -= state->path_bytes;
    state->path_bytes = 0;
    if (state->waited)
        hfi_zk_waiter_remove(zk, claim->id);
}

void hfi_zk_claim_answer(const struct zk_store *zk, struct hfi_step *step,
                         const struct zk_round_trip *trip)
{
    const struct zk_claim *state = step->claim->state;
    struct hfi_answer *answer = &step->answer;
    answer->token = state->token;
    answer->tokens = (uint32_t)hfi_min(step->ask.tokens, hfi_zk_tokens_per_node(zk->layout));
    answer->lease_ms = trip->lease_ms;
    answer->since = hfi_min(answer->since, trip->since);
}

hf_status hfi_zk_dropped(void)
{
    return hfi_fail(HF_LOST, "the claim's node is gone");
}
