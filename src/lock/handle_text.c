/* A handle is hf1.ID.TOKEN.MODE.LIMIT.LEASE_MS.NAME, with the mode x or s and the name escaped.
 * TOKEN is the one that the store knows the claim by. If the hold came later in a cohort, "-N"
 * follows, and its own token is N higher. A task's has the mode t, and its number for LIMIT.
 * A hold with K permits has the mode sK, which earlier releases refuse.
 *
 * A keyed claim's ID starts with "id" in place of two zeros. So earlier releases refuse its handle,
 * which they would release by id alone. */
#include "lock/handle_text.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "lock/cohort.h"

enum { FORMAT, ID, TOKEN, MODE, LIMIT, LEASE, NAME, FIELD_COUNT };

static bool parse_id(struct hfi_claim *claim, const char *text)
{
    if (strlen(text) != HFI_CLAIM_ID_LENGTH)
        return false;
    memcpy(claim->id, text, sizeof claim->id);
    if (strncmp(text, "id", 2) == 0)
        memset(claim->id, '0', 2);
    return strspn(claim->id, "0123456789abcdef") == HFI_CLAIM_ID_LENGTH;
}

static bool parse_tokens(struct hfi_handle *handle, char *text)
{
    int64_t first;
    int64_t later = 0;
    if (!hfi_parse_int(strsep(&text, "-"), &first) || first <= 0 ||
        (text && (!hfi_parse_int(text, &later) || later <= 0 || later > INT64_MAX - first)))
        return false;
    handle->claim.token = first;
    handle->token = first + later;
    return true;
}

/* Reads what follows the s of a shared mode. */
static bool parse_permits(struct hfi_claim *claim, const char *text, int64_t limit)
{
    int64_t permits;
    if (!hfi_parse_int(text, &permits) || permits < 2 || permits > HF_PERMITS_MAX ||
        permits > limit || permits > claim->token)
        return false;
    claim->permits = (uint32_t)permits;
    return true;
}

static bool parse_fields(struct hfi_handle *handle, char **fields)
{
    struct hfi_claim *claim = &handle->claim;
    bool shared = *fields[MODE] == 's';
    bool is_task = strcmp(fields[MODE], "t") == 0;
    int64_t limit;
    if (!parse_id(claim, fields[ID]) || !parse_tokens(handle, fields[TOKEN]) ||
        (!shared && !is_task && strcmp(fields[MODE], "x") != 0) ||
        !hfi_parse_int(fields[LIMIT], &limit) ||
        (is_task ? limit <= 0 : limit < 0 || limit > UINT32_MAX) ||
        (shared && fields[MODE][1] && !parse_permits(claim, fields[MODE] + 1, limit)) ||
        !hfi_parse_int(fields[LEASE], &handle->lease_ms) || !hfi_percent_decode(fields[NAME]) ||
        hfi_check_name("name", fields[NAME]) != HF_OK)
        return false;
    claim->name = fields[NAME];
    claim->mode = shared ? HF_SHARED : HF_EXCLUSIVE;
    claim->limit = is_task ? 0 : (uint32_t)limit;
    handle->delivery = (struct hfi_delivery){.number = limit, .outcome = HFI_TASK_ABANDONED};
    claim->delivery = is_task ? &handle->delivery : NULL;
    return true;
}

hf_status hfi_handle_parse(struct hfi_handle *handle, const char *text)
{
    *handle = (struct hfi_handle){.claim = {.permits = 1, .host = "", .label = ""}};
    /* A handle often comes back from a file, with the line's end. */
    text = text ? text + strspn(text, " \t\r\n") : "";
    size_t length = strcspn(text, " \t\r\n");
    bool one_word = !text[length + strspn(text + length, " \t\r\n")];

    char *fields[FIELD_COUNT] = {0};
    char *rest = handle->text;
    if (one_word && length < sizeof handle->text) {
        memcpy(rest, text, length);
        for (size_t i = 0; i < FIELD_COUNT; i++)
            fields[i] = strsep(&rest, ".");
    }
    if (!fields[NAME] || rest || strcmp(fields[FORMAT], "hf1") != 0 ||
        !parse_fields(handle, fields)) {
        /* It may be a URL, so stop before any password. */
        int shown = (int)hfi_min((int64_t)strcspn(text, ":"), 40);
        return hfi_fail(HF_INVALID, "'%.*s%s' is not a lock's handle", shown, text,
                        text[shown] ? "..." : "");
    }
    return HF_OK;
}

void hfi_handle_write(char text[HF_HANDLE_SIZE], struct hfi_hold *hold)
{
    const struct hfi_claim *claim = &hold->claim->stored;
    hfi_cohort_end(hold->claim); /* or the handle would reach the next thread's hold too */
    char later[24] = "";
    if (hold->token > claim->token)
        snprintf(later, sizeof later, "-%" PRId64, hold->token - claim->token);
    const char *mode = claim->delivery ? "t" : hfi_claim_is_shared(hold->claim) ? "s" : "x";
    char permits[12] = "";
    if (claim->permits > 1)
        snprintf(permits, sizeof permits, "%" PRIu32, claim->permits);
    uint32_t limit = claim->mode == HF_SHARED ? claim->limit : hold->claim->downgraded_limit;
    int length = snprintf(
        text, HF_HANDLE_SIZE, "hf1.%.2s%s.%" PRId64 "%s.%s%s.%" PRId64 ".%" PRId64 ".",
        hfi_claim_is_keyed(claim) ? "id" : claim->id, claim->id + 2, claim->token, later, mode,
        permits, claim->delivery ? claim->delivery->number : limit, hold->claim->lease.length_ms);
    hfi_percent_encode(text + length, claim->name);
}

hf_status hf_handle_parse(const char *handle, char name[HF_NAME_MAX + 1], int64_t *token)
{
    struct hfi_handle parsed;
    hf_status status = hfi_handle_parse(&parsed, handle);
    if (status == HF_OK && name)
        memcpy(name, parsed.claim.name, strlen(parsed.claim.name) + 1);
    if (status == HF_OK && token)
        *token = parsed.token;
    return status;
}
