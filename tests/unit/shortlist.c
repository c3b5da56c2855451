#include "data/shortlist.h"

#include "test.h"

static void add(struct hfi_shortlist *list, const char *name, int64_t urgency)
{
    struct hfi_shortlist_entry *entry = hfi_shortlist_add(list, name);
    entry->urgency[0] = urgency;
    entry->values[0] = 10;
}

TEST(a_shortlist_counts_a_repeated_name_once)
{
    struct hfi_shortlist list;
    assert_ok(hfi_shortlist_init(&list, 2));
    for (int round = 0; round < 5; round++) {
        add(&list, "z", 2);
        add(&list, round % 2 ? "bad\n" : "bad\xff", 1);
    }
    add(&list, "a", 0);
    add(&list, "a", 0);
    hfi_shortlist_close(&list);
    assert_true(list.count == 2 && list.omitted == 1 && hfi_shortlist_sum(&list, 0) == 30);
    assert_string_equal(list.entries[0].name, "bad?");
    assert_string_equal(list.entries[1].name, "z");
    free(list.entries);
}
