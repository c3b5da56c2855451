#include "claims.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char *mode_name(const hf_claim_info *claim)
{
    return claim->mode == HF_SHARED ? "shared" : "exclusive";
}

/* A waiter's token is not yet a promise. */
static bool has_token(const hf_claim_info *claim)
{
    return claim->held && claim->token > 0;
}

struct seats_text claim_seats(const hf_claim_info *claim)
{
    struct seats_text seats = {""};
    if (claim->permits > 1)
        snprintf(seats.text, sizeof seats.text, ":%" PRIu32 "/%" PRIu32, claim->permits,
                 claim->limit);
    else if (claim->limit)
        snprintf(seats.text, sizeof seats.text, "/%" PRIu32, claim->limit);
    return seats;
}

void claim_cells(struct table *table, const hf_claim_info *claim)
{
    char mode[48];
    snprintf(mode, sizeof mode, "%s%s%s", mode_name(claim), claim_seats(claim).text,
             claim->revoked ? ",broken" : "");
    table_text(table, claim->revoked ? RED : claim->held ? GREEN : YELLOW, mode);
    table_text(table, PLAIN, claim->host);
    table_number(table, claim->pid, claim->pid);
    table_text(table, PLAIN, claim->label);
    table_text(table, PLAIN, duration(claim->held_ms).text);
    table_text(table, PLAIN, duration(claim->lease_left_ms).text);
    table_number(table, has_token(claim), claim->token);
}

static json_t *json_claim(const hf_claim_info *claim)
{
    /* clang-format off */
    return json_pack("{s:s, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:b}",
                     "mode", mode_name(claim),
                     "limit", json_known(claim->limit, claim->limit),
                     "permits", json_known(claim->limit, claim->permits),
                     "user", json_text(claim->user),
                     "host", json_text(claim->host),
                     "pid", json_known(claim->pid, claim->pid),
                     "label", json_text(claim->label),
                     "held_ms", json_known(claim->held_ms >= 0, claim->held_ms),
                     "lease_left_ms", json_known(claim->lease_left_ms >= 0, claim->lease_left_ms),
                     "token", json_known(has_token(claim), claim->token),
                     "revoked", claim->revoked);
    /* clang-format on */
}

static json_t *json_claims(const hf_lock_info *lock, bool held)
{
    json_t *array = json_array();
    for (const hf_claim_info *claim = lock->claims; claim; claim = claim->next) {
        if ((claim->held != 0) == held && json_array_append_new(array, json_claim(claim)) != 0) {
            json_decref(array);
            return NULL;
        }
    }
    return array;
}

json_t *json_lock(const hf_lock_info *lock)
{
    return json_pack("{s:o, s:b, s:o, s:o}", "name", json_text(lock->name), "held",
                     lock->holders > 0, "holders", json_claims(lock, true), "waiters",
                     json_claims(lock, false));
}

static const char *keep(char **room, const char *text)
{
    const char *copy = *room;
    *room = stpcpy(*room, text) + 1;
    return copy;
}

hf_lock_info *copy_lock(const hf_lock_info *lock)
{
    size_t count = lock->holders + lock->waiters;
    size_t size = sizeof *lock + count * sizeof *lock->claims + strlen(lock->name) + 1;
    for (const hf_claim_info *claim = lock->claims; claim; claim = claim->next)
        size += strlen(claim->id) + strlen(claim->user) + strlen(claim->host) +
                strlen(claim->label) + 4;
    hf_lock_info *copy = malloc(size);
    if (!copy)
        return NULL;

    hf_claim_info *ours = (hf_claim_info *)(copy + 1);
    char *room = (char *)(ours + count);
    *copy = *lock;
    copy->name = keep(&room, lock->name);
    copy->claims = count ? ours : NULL;
    for (const hf_claim_info *claim = lock->claims; claim; claim = claim->next, ours++) {
        *ours = *claim;
        ours->next = claim->next ? ours + 1 : NULL;
        ours->id = keep(&room, claim->id);
        ours->user = keep(&room, claim->user);
        ours->host = keep(&room, claim->host);
        ours->label = keep(&room, claim->label);
    }
    return copy;
}
