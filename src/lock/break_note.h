/* Notes of who broke a hold and why, which a namespace keeps in one record. Nothing here needs the
 * client's mutex. */
#ifndef HOLDFAST_BREAK_NOTE_H
#define HOLDFAST_BREAK_NOTE_H

#include "lock/client.h"

/* The longest that a caller is kept waiting to learn who broke its hold. */
enum { HFI_INQUIRY_MS = 1000 };

enum { HFI_NOTE_TOKENS_MAX = 1000, HFI_BROKEN_BY_SIZE = 2 * HF_NAME_MAX };

/* A note is begun before its break, and done once the store has confirmed the break. Only then is
 * it believed, so nobody is blamed for a break that failed. */
enum hfi_note_state { HFI_NOTE_ABSENT, HFI_NOTE_BEGUN, HFI_NOTE_DONE };

struct hfi_break_note {
    uint64_t id; /* random */
    const char *name;
    const char *reason; /* empty if there is none */
    int64_t *tokens;
    size_t count;
};

/* Adds the note, changes its state, or takes it out. */
hf_status hfi_note_write(hf_client *client, const struct hfi_break_note *note,
                         enum hfi_note_state state, const struct hfi_call *call);

/* The caller frees notes->value, which is NULL if there are none. */
hf_status hfi_notes_read(hf_client *client, hf_record *notes, const struct hfi_call *call);

/* Looks for the break of a claim with the tokens from `first` to `last`. If it is done, `by`
 * becomes such as "ann@db1, saying 'stuck'". */
enum hfi_note_state hfi_notes_find(const hf_record *notes, const char *name, int64_t first,
                                   int64_t last, char by[HFI_BROKEN_BY_SIZE]);

/* Reads the notes for one claim, briefly. False if none explains its loss. */
bool hfi_who_broke(hf_client *client, const struct hfi_claim *claim, int64_t last_token,
                   char by[HFI_BROKEN_BY_SIZE]);

#endif
