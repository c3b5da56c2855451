/* Each allocation fails in turn. Under AddressSanitizer this also shows that nothing leaks. */
#include <holdfast/admin.h>
#include <holdfast/record.h>
#include <stdio.h>

#include "failing.h"
#include "test.h"

static void ignore_loss(hf_hold hold, void *arg)
{
    (void)hold, (void)arg;
}

static int ignore_lock(const hf_lock_info *lock, void *arg)
{
    (void)lock, (void)arg;
    return 0;
}

static hf_status work_under_lock(hf_client *client, const char *name, hf_hold hold)
{
    hf_record record = {0};
    hf_status status = hf_renew(hold);
    if (status == HF_OK)
        status = hf_record_put(client, name, "v", 1, HF_VERSION_ANY, hf_token(hold), NULL);
    if (status == HF_OK)
        status = hf_record_get(client, name, 0, &record);
    free(record.value);
    return status == HF_OK ? hf_inspect(client, name, ignore_lock, NULL) : status;
}

/* A name of its own, since a release that had no memory leaves its lock to expire. */
static hf_status cycle(void)
{
    static int cycles;
    char name[16];
    snprintf(name, sizeof name, "n%d", cycles++);
    hf_lock_options options = HF_LOCK_OPTIONS_INIT;
    options.on_lost = ignore_loss;

    hf_client *client;
    hf_hold hold;
    hf_status status = hf_open(getenv("TEST_STORE"), &client);
    if (status == HF_OK)
        status = hf_lock(client, name, HF_TRY, &options, &hold);
    if (status == HF_OK) {
        status = work_under_lock(client, name, hold);
        hf_status unlocked = hf_unlock(hold);
        status = status == HF_OK ? unlocked : status;
    }
    hf_close(client);
    return status;
}

static void fail_each_in_turn(bool for_good)
{
    assert_ok(cycle());
    find_our_code();
    int refusals = 0;
    for (long nth = 1;; nth++) {
        fail_allocation(nth, for_good);
        hf_status status = cycle();
        if (!stop_failing()) {
            assert_ok(status);
            break;
        }
        /* With no memory for its reply, a write may well have applied. */
        if (status != HF_OK && status != HF_IN_DOUBT)
            assert_status(status, HF_NO_MEMORY);
        refusals += status == HF_NO_MEMORY;
    }
    assert_true(refusals >= 8);
}

TEST(one_failed_allocation_is_reported_or_survived)
{
    fail_each_in_turn(false);
}

TEST(memory_that_runs_out_for_good_is_reported)
{
    fail_each_in_turn(true);
}
