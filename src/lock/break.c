/* Breaking a hold, with a note for its holder. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/process.h"
#include "base/text.h"
#include "lock/break_note.h"
#include "lock/inspect.h"
#include "lock/permits.h"

/* The most that writing a note may add to a break, before it and again after. */
enum { NOTE_MS = 2000 };

struct targets {
    struct hfi_visitor base;
    struct hfi_break_note note;
    int64_t token; /* 0 for every holder */
};

/* A peer, which has no pid, would not read a note. A hold that is already revoked keeps the note
 * that it has, unless there is a new reason. */
static bool choose_tokens(struct hfi_visitor *base, const char *name, hf_claim_info *claims,
                          size_t count)
{
    (void)name;
    struct targets *targets = (struct targets *)base;
    struct hfi_break_note *note = &targets->note;
    count = hfi_permits_fold(claims, count);
    for (size_t i = 0; i < count && claims[i].held && note->count < HFI_NOTE_TOKENS_MAX; i++) {
        if (!claims[i].pid || (claims[i].revoked && !*note->reason))
            continue;
        /* ZooKeeper takes any token of a cohort, and shows only the first. */
        bool in_cohort = claims[i].mode == HF_EXCLUSIVE && targets->token > claims[i].token;
        if (in_cohort || !targets->token || targets->token == claims[i].token)
            note->tokens[note->count++] = in_cohort ? targets->token : claims[i].token;
    }
    return true;
}

static hf_status write_note(hf_client *client, const struct hfi_break_note *note,
                            enum hfi_note_state state)
{
    struct hfi_call whole = hfi_store_call(client->store);
    struct hfi_call call = hfi_call_slice(&whole, NOTE_MS);
    return hfi_client_finish(client, hfi_note_write(client, note, state, &call));
}

/* Gives `call` its time anew if the store answers, so that a silent one costs one timeout=. */
static hf_status begin_note(hf_client *client, struct targets *targets, struct hfi_call *call)
{
    struct hfi_break_note *note = &targets->note;
    if (!client->store->ops->record_write)
        return hfi_fail(HF_UNSUPPORTED, "this store has no records");
    note->id = hfi_random();
    note->tokens = calloc(HFI_NOTE_TOKENS_MAX, sizeof *note->tokens);
    if (!note->tokens)
        return hfi_no_memory();
    hf_status status = HFI_ASK_STORE(client, call, inspect, note->name, &targets->base);
    if (status != HF_OK)
        return hfi_client_finish(client, status);
    status = note->count > 0
                 ? write_note(client, note, HFI_NOTE_BEGUN)
                 : hfi_fail(HF_NOT_FOUND, "no holder was seen that would read a new note");
    *call = hfi_store_call(client->store);
    return status;
}

/* Never resent: after a lost reply, a second HF_BREAK_ALL could hit the successor. */
static hf_status revoke_holds(hf_client *client, const struct targets *targets, int64_t token,
                              bool now, const struct hfi_call *call)
{
    const char *name = targets->note.name;
    hf_status status = hfi_permits_revoke(client->store, name, targets->token, now, call);
    if (status == HF_NOT_FOUND && token == 0)
        hfi_set_error("nobody holds '%s'", name);
    else if (status == HF_NOT_FOUND)
        hfi_set_error("nobody holds '%s' with the token %" PRId64, name, token);
    return hfi_client_finish(client, status);
}

static hf_status check(const hf_client *client, const char *name, int64_t token, unsigned flags,
                       const char *reason)
{
    hf_status status = hfi_client_check(client);
    if (status == HF_OK)
        status = hfi_check_name("name", name);
    if (status == HF_OK && *reason)
        status = hfi_check_name("reason", reason);
    if (status != HF_OK)
        return status;
    if (flags & ~(HF_BREAK_ALL | HF_BREAK_NOW))
        return hfi_fail(HF_INVALID, "hf_break: unknown flags");
    if (flags & HF_BREAK_ALL ? token != 0 : token <= 0)
        return hfi_fail(HF_INVALID,
                        "breaking a lock needs either a positive token or HF_BREAK_ALL");
    return HF_OK;
}

hf_status hf_break_with_reason(hf_client *client, const char *name, int64_t token, unsigned flags,
                               const char *reason, int *noted)
{
    if (noted)
        *noted = 0;
    struct targets targets = {{.visit = choose_tokens},
                              .note = {.name = name, .reason = reason ? reason : ""}};
    hf_status status = check(client, name, token, flags, targets.note.reason);
    if (status != HF_OK)
        return status;
    targets.token = hfi_stored_token(client, name, token);

    struct hfi_call call = hfi_store_call(client->store);
    hf_status noting = begin_note(client, &targets, &call);
    char message[HFI_MESSAGE_SIZE];
    hfi_save_error(message);
    /* If the store has taken all of the time, the first failure says more than a second would. */
    bool out_of_time = noting != HF_OK && hfi_now() >= call.deadline;
    status =
        out_of_time ? noting : revoke_holds(client, &targets, token, flags & HF_BREAK_NOW, &call);
    if (status != HF_OK)
        hfi_save_error(message);

    if (status == HF_OK && targets.note.count > 0) {
        noting = write_note(client, &targets.note, HFI_NOTE_DONE);
        hfi_save_error(message);
    } else if (noting == HF_OK && status != HF_UNAVAILABLE && status != HF_IN_DOUBT) {
        write_note(client, &targets.note, HFI_NOTE_ABSENT);
    }
    free(targets.note.tokens);
    hfi_set_error("%s", message);
    if (noted)
        *noted = status == HF_OK && noting == HF_OK;
    return status;
}

hf_status hf_break(hf_client *client, const char *name, int64_t token, unsigned flags)
{
    return hf_break_with_reason(client, name, token, flags, NULL, NULL);
}
