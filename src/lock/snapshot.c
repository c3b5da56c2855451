#include "lock/snapshot.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

/* The digest of any failure. Those of locks are odd. */
enum { UNKNOWN_HOLDERS = 2 };

static uint64_t hash_text(uint64_t hash, const char *text)
{
    return hfi_hash(hash, text, strlen(text) + 1);
}

static uint64_t hash_holder(const hf_claim_info *claim)
{
    char numbers[128];
    snprintf(numbers, sizeof numbers, "%" PRId64 " %" PRId64 " %d %" PRIu32 " %" PRIu32 " %d",
             claim->token, claim->pid, (int)claim->mode, claim->limit, claim->permits,
             claim->revoked);
    /* The id comes last, so that it stirs any small difference in the rest. */
    return hash_text(hash_text(hash_text(hash_text(0, numbers), claim->label), claim->host),
                     claim->id);
}

/* A sum, because some layouts list their holders in no set order. */
static uint64_t digest_of(const hf_lock_info *lock)
{
    uint64_t sum = 0;
    for (const hf_claim_info *claim = lock->claims; claim; claim = claim->next)
        if (claim->held)
            sum += hash_holder(claim);
    return sum | 1;
}

static const char *keep(char **room, const char *text)
{
    const char *copy = *room;
    *room = stpcpy(*room, text) + 1;
    return copy;
}

struct hfi_snapshot *hfi_snapshot_of_lock(const hf_lock_info *lock)
{
    size_t count = lock->holders + lock->waiters;
    size_t size = count * sizeof *lock->claims + strlen(lock->name) + 1;
    for (const hf_claim_info *claim = lock->claims; claim; claim = claim->next)
        size += strlen(claim->id) + strlen(claim->user) + strlen(claim->host) +
                strlen(claim->label) + 4;
    struct hfi_snapshot *snapshot = malloc(sizeof *snapshot + size);
    if (!snapshot)
        return NULL;

    hf_claim_info *copy = (hf_claim_info *)(snapshot + 1);
    char *room = (char *)(copy + count);
    *snapshot = (struct hfi_snapshot){1, HF_OK, "", digest_of(lock), *lock};
    snapshot->lock.name = keep(&room, lock->name);
    snapshot->lock.claims = count ? copy : NULL;
    for (const hf_claim_info *claim = lock->claims; claim; claim = claim->next, copy++) {
        *copy = *claim;
        copy->next = claim->next ? copy + 1 : NULL;
        copy->id = keep(&room, claim->id);
        copy->user = keep(&room, claim->user);
        copy->host = keep(&room, claim->host);
        copy->label = keep(&room, claim->label);
    }
    return snapshot;
}

struct hfi_snapshot *hfi_snapshot_of_failure(hf_status status, const char *message)
{
    struct hfi_snapshot *snapshot = malloc(sizeof *snapshot + strlen(message) + 1);
    if (!snapshot)
        return NULL;
    char *room = (char *)(snapshot + 1);
    *snapshot = (struct hfi_snapshot){1, status, keep(&room, message), .digest = UNKNOWN_HOLDERS};
    return snapshot;
}

void hfi_snapshot_assign(struct hfi_snapshot **place, struct hfi_snapshot *snapshot)
{
    if (snapshot)
        snapshot->refs++;
    if (*place && --(*place)->refs == 0)
        free(*place);
    *place = snapshot;
}
