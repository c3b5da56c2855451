/* The record is text, newest first, and the oldest notes drop off its end:
 *
 *     breaks1
 *     ID NAME STATE TOKEN,TOKEN, USER@HOST REASON
 *
 * ID, and NAME as a hash, are 16 hex digits each. STATE is b for begun or d for done. */
#include "lock/break_note.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define KEY "holdfast/breaks"
#define HEADER "breaks1\n"

enum { RECORD_SIZE = 65536, FIELD_LENGTH = 17, LONGEST_PAUSE_MS = 50 };

struct field {
    char text[FIELD_LENGTH + 1]; /* with the space after it */
};

static struct field field_of(uint64_t number)
{
    struct field field;
    snprintf(field.text, sizeof field.text, "%016" PRIx64 " ", number);
    return field;
}

static struct field name_field(const char *name)
{
    return field_of(hfi_hash(0, name, strlen(name)));
}

static const char *first_line(const hf_record *notes)
{
    return notes->value ? (const char *)notes->value + strlen(HEADER) : "";
}

hf_status hfi_notes_read(hf_client *client, hf_record *notes, const struct hfi_call *call)
{
    *notes = (hf_record){0};
    hf_status status = HFI_ASK_STORE(client, call, record_get, KEY, 0, notes);
    if (status == HF_OK && strncmp(notes->value, HEADER, strlen(HEADER)) != 0) {
        free(notes->value);
        *notes = (hf_record){0};
        return hfi_fail(HF_UNSUPPORTED, "the record '" KEY "' is not in a format that is known");
    }
    return status == HF_NOT_FOUND ? HF_OK : status;
}

static char *print_note(char *end, const hf_client *client, const struct hfi_break_note *note,
                        enum hfi_note_state state)
{
    end += sprintf(end, "%s%s%c ", field_of(note->id).text, name_field(note->name).text,
                   state == HFI_NOTE_DONE ? 'd' : 'b');
    for (size_t i = 0; i < note->count; i++)
        end += sprintf(end, "%" PRId64 ",", note->tokens[i]);
    return end + sprintf(end, " %s %s\n", client->who, note->reason);
}

/* Appends the lines of the other notes, up to `limit`. */
static char *keep_others(char *end, const char *limit, const hf_record *notes, uint64_t id)
{
    struct field own = field_of(id);
    for (const char *line = first_line(notes), *stop;
         (stop = strchr(line, '\n')) && stop - line < limit - end; line = stop + 1)
        if (strncmp(line, own.text, FIELD_LENGTH) != 0)
            end = mempcpy(end, line, (size_t)(stop + 1 - line));
    return end;
}

hf_status hfi_note_write(hf_client *client, const struct hfi_break_note *note,
                         enum hfi_note_state state, const struct hfi_call *call)
{
    char *text = malloc(RECORD_SIZE);
    if (!text)
        return hfi_no_memory();
    char *others = stpcpy(text, HEADER);
    if (state != HFI_NOTE_ABSENT)
        others = print_note(others, client, note, state);

    hf_status status;
    for (unsigned attempt = 0;; attempt++) {
        hf_record notes;
        status = hfi_notes_read(client, &notes, call);
        if (status != HF_OK)
            break;
        char *end = keep_others(others, text + RECORD_SIZE, &notes, note->id);
        free(notes.value);
        bool empty = end == text + strlen(HEADER);
        struct hfi_record_write write = {KEY, empty ? NULL : text, empty ? 0 : (size_t)(end - text),
                                         .expected = notes.version};
        status = HFI_ASK_STORE(client, call, record_write, &write, &(int64_t){0});
        if (status != HF_CONFLICT)
            break;
        if (hfi_back_off(attempt, LONGEST_PAUSE_MS, call) != HF_OK) {
            hfi_set_error("others kept changing the record '" KEY "'");
            break;
        }
    }
    free(text);
    return status;
}

/* Returns what follows the tokens if one of them is in the range, and otherwise NULL. */
static const char *match_tokens(const char *at, int64_t first, int64_t last)
{
    bool found = false;
    while (*at >= '0' && *at <= '9') {
        char *end;
        int64_t token = strtoll(at, &end, 10);
        found |= token >= first && token <= last;
        at = end + (*end == ',');
    }
    return found && *at == ' ' ? at + 1 : NULL;
}

/* Anyone may have written the record, so its text is cut to size and made printable. */
static void describe(const char *who, char by[HFI_BROKEN_BY_SIZE])
{
    size_t length = strcspn(who, " \n");
    const char *reason = who + length + (who[length] == ' ');
    int said = (int)hfi_min((int64_t)strcspn(reason, "\n"), HF_NAME_MAX);
    snprintf(by, HFI_BROKEN_BY_SIZE, "%.*s%s%.*s%s", (int)hfi_min((int64_t)length, 200), who,
             said ? ", saying '" : "", said, reason, said ? "'" : "");
    hfi_make_printable(by);
}

enum hfi_note_state hfi_notes_find(const hf_record *notes, const char *name, int64_t first,
                                   int64_t last, char by[HFI_BROKEN_BY_SIZE])
{
    struct field wanted = name_field(name);
    enum hfi_note_state found = HFI_NOTE_ABSENT;
    for (const char *line = first_line(notes), *stop; (stop = strchr(line, '\n'));
         line = stop + 1) {
        if (stop - line < 2 * FIELD_LENGTH + 2 ||
            memcmp(line + FIELD_LENGTH, wanted.text, FIELD_LENGTH) != 0)
            continue;
        const char *state = line + FIELD_LENGTH + FIELD_LENGTH;
        const char *who = match_tokens(state + 2, first, last);
        if (who && *state == 'd') {
            describe(who, by);
            return HFI_NOTE_DONE;
        }
        if (who)
            found = HFI_NOTE_BEGUN;
    }
    return found;
}

bool hfi_who_broke(hf_client *client, const struct hfi_claim *claim, int64_t last_token,
                   char by[HFI_BROKEN_BY_SIZE])
{
    if (claim->delivery || !client->store->ops->record_get)
        return false;
    struct hfi_call whole = hfi_store_call(client->store);
    struct hfi_call call = hfi_call_slice(&whole, HFI_INQUIRY_MS);
    hf_record notes;
    hfi_notes_read(client, &notes, &call); /* a failure leaves none */
    enum hfi_note_state state = hfi_notes_find(&notes, claim->name, claim->token, last_token, by);
    free(notes.value);
    return state == HFI_NOTE_DONE;
}
