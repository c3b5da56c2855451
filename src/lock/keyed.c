#include "lock/keyed.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "lock/stored_hold.h"
#include "store/seats.h"

hf_status hfi_keyed_id(char claim_id[HFI_CLAIM_ID_LENGTH + 1], const char *id)
{
    hf_status status = hfi_check_name("id", id);
    if (status == HF_OK)
        snprintf(claim_id, HFI_CLAIM_ID_LENGTH + 1, HFI_KEYED_PREFIX "%016" PRIx64 "00000000",
                 hfi_hash(0, id, strlen(id)));
    return status;
}

hf_status hfi_keyed_release(struct hfi_store *store, const struct hfi_claim *claim,
                            const struct hfi_call *call)
{
    if (hfi_has_seats(claim))
        return store->ops->release(store, claim, call); /* see hfi_seats_match() */
    /* revoke() does not compare the id, nor say whether the hold was broken. */
    hf_claim_info hold;
    hf_status status = hfi_stored_hold(store, claim, &hold, call);
    if (status == HF_OK) {
        hfi_reached(store);
        status = store->ops->revoke(store, claim->name, hold.token, true, call);
    }
    if (status == HF_IN_DOUBT) /* with a token, it is safe to repeat */
        return HF_UNAVAILABLE;
    return status == HF_NOT_FOUND || (status == HF_OK && hold.revoked) ? HF_LOST : status;
}

hf_status hfi_keyed_withdraw(struct hfi_store *store, const struct hfi_claim *claim,
                             const struct hfi_call *call)
{
    if (hfi_has_seats(claim)) {
        struct hfi_claim waiting = *claim;
        waiting.token = 0; /* see hfi_seats_match() */
        return store->ops->release(store, &waiting, call);
    }
    return store->ops->withdraw ? store->ops->withdraw(store, claim, call) : HF_OK;
}
