/* Keeps the most urgent of any number of names in bounded memory, and adds up all their values. */
#ifndef HOLDFAST_DATA_SHORTLIST_H
#define HOLDFAST_DATA_SHORTLIST_H

#include <holdfast.h>

enum { HFI_ENTRY_VALUES = 5 };

struct hfi_shortlist_entry {
    char name[HF_NAME_MAX + 1];
    int64_t urgency[2]; /* the highest is kept: the second breaks a tie, and then the name */
    int64_t values[HFI_ENTRY_VALUES]; /* negative if unknown */
};

struct hfi_shortlist {
    size_t most;
    struct hfi_shortlist_entry
        *entries; /* for the owner to free(); there is room for twice `most` */
    size_t count;
    int64_t omitted;
    int64_t omitted_sums[HFI_ENTRY_VALUES];
};

hf_status hfi_shortlist_init(struct hfi_shortlist *list, size_t most);

/* Adds a zeroed entry for the caller to fill in. Its name is made printable. A name that comes
 * again counts once, unless it has been omitted in between. */
struct hfi_shortlist_entry *hfi_shortlist_add(struct hfi_shortlist *list, const char *name);

/* Leaves no more than `most` entries, all different, in the order of their names. */
void hfi_shortlist_close(struct hfi_shortlist *list);

/* The sum of one value over all the names of a closed list, the omitted too. */
int64_t hfi_shortlist_sum(const struct hfi_shortlist *list, size_t value);

#endif
