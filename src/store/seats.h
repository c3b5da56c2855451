/* A claim with several permits is stored as that many ordinary shared claims, its seats, so that
 * clients of every release count it in full.
 *
 * The seats enter the queue in one atomic step, and so are consecutive. Seat 0 is the last of them,
 * and has the claim's own id and token: once it is granted, all are. Seat N stands N places before
 * it. Its token is N lower, unless the store gives them all one, and its id is the claim's with
 * the first ten digits replaced by ffffffff and N. */
#ifndef HOLDFAST_SEATS_H
#define HOLDFAST_SEATS_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "store/store.h"

#define HFI_SEAT_MARK "ffffffff"

/* Where the digits begin that the ids of a claim's seats have in common. */
enum { HFI_SEAT_STEM_AT = 10 };

static inline bool hfi_has_seats(const struct hfi_claim *claim)
{
    return claim->permits > 1;
}

static inline uint32_t hfi_seat_count(const struct hfi_claim *claim)
{
    return hfi_has_seats(claim) ? claim->permits : 1;
}

/* One seat, as an ordinary claim. It borrows the claim's strings and state. */
static inline struct hfi_claim hfi_claim_seat(const struct hfi_claim *claim, uint32_t index)
{
    struct hfi_claim seat = *claim;
    seat.permits = 1;
    if (index > 0) {
        char start[HFI_SEAT_STEM_AT + 1];
        snprintf(start, sizeof start, HFI_SEAT_MARK "%02x", index & 0xff);
        memcpy(seat.id, start, HFI_SEAT_STEM_AT);
        seat.token -= index;
    }
    return seat;
}

/* Which seats release() removes. Usually that is all with the claim's id: -1. But a keyed claim's
 * id may be another's by now, so it removes those that belong with its token; or, with the token
 * 0, all unless the last is granted. */
static inline int64_t hfi_seats_match(const struct hfi_claim *claim)
{
    return hfi_claim_is_keyed(claim) ? claim->token : -1;
}

/* The next two take ids as they are stored, which may be any text. */

/* Which seat has this id; 0 for an ordinary claim too. */
static inline uint32_t hfi_seat_index(const char *id)
{
    size_t at = strlen(HFI_SEAT_MARK);
    if (strncmp(id, HFI_SEAT_MARK, at) != 0 || strlen(id) != HFI_CLAIM_ID_LENGTH)
        return 0;
    unsigned long index = strtoul((char[]){id[at], id[at + 1], '\0'}, NULL, 16);
    return index < HF_PERMITS_MAX ? (uint32_t)index : 0;
}

/* Whether `id` is `own`, or that of another seat of the same claim that is not its last. */
static inline bool hfi_is_seat_of(const char *id, const char *own)
{
    return strcmp(id, own) == 0 || (hfi_seat_index(id) > 0 && strlen(own) == HFI_CLAIM_ID_LENGTH &&
                                    strcmp(id + HFI_SEAT_STEM_AT, own + HFI_SEAT_STEM_AT) == 0);
}

#endif
