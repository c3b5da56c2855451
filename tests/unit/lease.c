#include "lock/lease.h"

#include "test.h"

#define AT(ms) ((ms)*HFI_MS)

static struct hfi_lease started(hfi_time cap)
{
    struct hfi_lease lease;
    hfi_lease_start(&lease, 3000, cap, AT(1000), 3000);
    return lease;
}

TEST(the_deadline_comes_a_drift_margin_before_the_store_can_grant_again)
{
    struct hfi_lease lease = started(HFI_NEVER);
    assert_int_equal(lease.renew_at, AT(2000));
    assert_int_equal(lease.deadline, AT(4000 - 32));
    assert_int_equal(lease.expiry, AT(4000));
}

TEST(a_late_answer_to_an_older_renewal_shortens_nothing)
{
    struct hfi_lease lease = started(HFI_NEVER);
    hfi_lease_extend(&lease, AT(2500), 3000);
    hfi_lease_extend(&lease, AT(2000), 3000);
    assert_int_equal(lease.expiry, AT(5500));
    assert_int_equal(lease.deadline, AT(5500 - 32));
}

TEST(a_store_that_promises_a_little_less_than_was_asked_is_not_asked_again_at_once)
{
    struct hfi_lease lease = started(AT(4500));
    int renewals = 0;
    for (int short_ms = 2; lease.renew_at < lease.deadline && renewals < 100; renewals++) {
        hfi_time sent = lease.renew_at;
        hfi_lease_extend(&lease, sent, hfi_lease_wanted_ms(&lease, sent) - short_ms++);
    }
    assert_in_range(renewals, 2, 12);
}

TEST(renewals_stop_at_the_longest_hold)
{
    struct hfi_lease lease = started(AT(4500));
    int64_t wanted = hfi_lease_wanted_ms(&lease, AT(2000));
    assert_in_range(wanted, 2500, 2501);
    hfi_lease_extend(&lease, AT(2000), wanted);
    hfi_lease_retry(&lease, AT(2100));
    assert_int_equal(lease.expiry, AT(4500));
    assert_true(lease.renew_at == HFI_NEVER);
}

TEST(a_hung_renewal_leaves_time_for_more_and_none_outlasts_the_deadline)
{
    struct hfi_lease lease = started(HFI_NEVER);
    int attempts = 0;
    for (; lease.renew_at < lease.deadline; attempts++) {
        hfi_time given_up = hfi_lease_patience(&lease, lease.renew_at);
        assert_in_range(given_up, lease.renew_at + 1, lease.deadline);
        hfi_lease_retry(&lease, given_up);
    }
    assert_in_range(attempts, 3, 10);
}

TEST(a_wait_of_any_length_cannot_overflow)
{
    assert_true(hfi_after(AT(5), HF_FOREVER) == HFI_NEVER);
    assert_int_equal(hfi_after(AT(5), INT64_MIN), AT(5));
}
