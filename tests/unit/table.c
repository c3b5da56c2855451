#include "base/table.h"

#include "test.h"

enum { ITEMS = 1000, KEYS = 300 };

TEST(a_table_finds_each_link_of_a_key_and_can_be_emptied_in_a_walk)
{
    static struct hfi_link links[ITEMS];
    struct hfi_table table = {0};
    for (size_t i = 0; i < ITEMS; i++)
        hfi_table_add(&table, &links[i], i % KEYS);
    hfi_table_remove(&table, &links[KEYS + 7]);

    size_t sum = 0;
    for (struct hfi_link *link = NULL; (link = hfi_table_find(&table, 7, link));)
        sum += (size_t)(link - links);
    assert_int_equal(sum, 7 + (2 * KEYS + 7) + (3 * KEYS + 7));
    assert_null(hfi_table_find(&table, KEYS, NULL));

    size_t walked = 0;
    HFI_TABLE_EACH (&table, struct hfi_link, link) {
        hfi_table_remove(&table, link);
        walked++;
    }
    assert_int_equal(walked, ITEMS - 1);
    assert_null(table.buckets);
}
