#include "lock/registry.h"
#include "test.h"

enum { OWNERS = 20000 };

static struct hfi_hold *holds[OWNERS];

/* This thread's processor time for finding `key`'s hold 1000 times; the best of 5 runs. */
static int64_t cost_of_finding(struct hfi_waiter *waiter, uint64_t key)
{
    int64_t best = INT64_MAX;
    waiter->options.owner = key;
    for (int run = 0; run < 5; run++) {
        struct timespec start;
        struct timespec end;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
        for (int i = 0; i < 1000; i++)
            assert_ptr_equal(hfi_hold_of_owner(waiter), holds[key - 1]);
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &end);
        best = hfi_min(best,
                       (end.tv_sec - start.tv_sec) * 1000 * HFI_MS + end.tv_nsec - start.tv_nsec);
    }
    return best;
}

TEST(an_owner_is_found_without_a_walk_through_the_other_holders)
{
    hf_client client = {0};
    struct hfi_waiter waiter = {.client = &client,
                                .entry = hfi_entry_get(&client, "n"),
                                .options = {.mode = HF_SHARED, .label = ""}};
    for (size_t i = 0; i < OWNERS; i++) {
        waiter.options.owner = i + 1;
        holds[i] = hfi_hold_new(&waiter);
        assert_ok(hfi_hold_own(holds[i], &waiter, 1));
    }
    int64_t first = cost_of_finding(&waiter, 1);
    int64_t last = cost_of_finding(&waiter, OWNERS);
    assert_true(hfi_max(first, last) < 100 * hfi_min(first, last) + 20 * HFI_MS);

    for (size_t i = 0; i < OWNERS; i++) {
        hfi_hold_disown(holds[i]);
        hfi_hold_unref(holds[i]);
    }
    assert_null(hfi_hold_of_owner(&waiter));
    hfi_entry_put(&client, waiter.entry);
}
