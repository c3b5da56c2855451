#include "lock/wait.h"

#include "test.h"

#define AT(ms) ((ms)*HFI_MS)

enum { START_MS = 1000, TIMEOUT_MS = 5000, LEASE_MS = 30000, TOKEN = 7 };

static struct hfi_wait wait;
static struct hfi_wait_facts facts;

static struct hfi_wait_action step_at(int64_t ms)
{
    facts.now = AT(ms);
    return hfi_wait_step(&wait, &facts);
}

static void begin(int64_t wait_ms)
{
    wait = (struct hfi_wait){.started = AT(START_MS), .deadline = hfi_after(AT(START_MS), wait_ms)};
    facts =
        (struct hfi_wait_facts){.timeout_ms = TIMEOUT_MS, .lease_ms = LEASE_MS, .reached = true};
    hfi_wait_claimed(&wait, 1, AT(START_MS));
    assert_int_equal(step_at(START_MS).verb, HFI_DO_SEND);
}

static struct hfi_wait_action exchange(int64_t sent_ms, int64_t replied_ms, hf_status status)
{
    hfi_wait_sent(&wait, AT(sent_ms));
    struct hfi_step reply = {.status = status,
                             .answer = {.token = TOKEN,
                                        .lease_ms = status == HF_OK ? LEASE_MS : HFI_WAIT_LEASE_MS,
                                        .since = AT(sent_ms)}};
    facts.now = AT(replied_ms);
    hfi_wait_replied(&wait, &reply, false, &facts);
    return step_at(replied_ms);
}

TEST(a_lease_counts_from_the_send)
{
    begin(HF_FOREVER);
    struct hfi_wait_action action = exchange(1200, 4000, HF_OK);
    assert_int_equal(action.verb, HFI_DO_GRANT);
    assert_int_equal(action.lease.expiry, AT(1200 + LEASE_MS));
}

TEST(a_grant_that_arrives_after_its_lease_is_asked_for_again)
{
    begin(HF_FOREVER);
    struct hfi_wait_action action = exchange(1000, 1000 + LEASE_MS, HF_OK);
    assert_int_equal(action.verb, HFI_DO_SLEEP);
    assert_int_equal(step_at(action.until / HFI_MS).verb, HFI_DO_SEND);
}

TEST(a_claim_that_never_left_is_an_outage_and_not_busy)
{
    begin(2000);
    assert_int_equal(step_at(2999).verb, HFI_DO_SEND);
    assert_int_equal(step_at(3000).verb, HFI_DO_TIME_OUT);
}

TEST(a_short_wait_gives_its_request_the_grace_and_a_try_gives_it_the_timeout)
{
    begin(1);
    hfi_wait_sent(&wait, AT(START_MS));
    assert_int_equal(step_at(1002).until, AT(START_MS + HFI_GRACE_MS));
    begin(HF_TRY);
    hfi_wait_sent(&wait, AT(START_MS));
    assert_int_equal(step_at(1002).until, AT(START_MS + TIMEOUT_MS));
}

TEST(a_message_grants_only_with_the_right_token_and_within_half_the_waiting_lease)
{
    begin(HF_FOREVER);
    exchange(1000, 1001, HF_BUSY);
    hfi_wait_woken(&wait, HFI_WOKEN, TOKEN - 1);
    assert_int_equal(step_at(1100).verb, HFI_DO_SEND);
    exchange(1100, 1101, HF_BUSY);

    hfi_wait_woken(&wait, HFI_WOKEN, TOKEN);
    struct hfi_wait woken = wait;
    assert_int_equal(step_at(1100 + HFI_WAIT_LEASE_MS / 2).verb, HFI_DO_SEND);
    wait = woken;
    struct hfi_wait_action action = step_at(1200);
    assert_int_equal(action.verb, HFI_DO_GRANT);
    assert_int_equal(action.lease.expiry, AT(1100 + HFI_WAIT_LEASE_MS));
}

TEST(a_message_does_not_grant_on_a_lease_that_a_poll_found_half_spent)
{
    begin(HF_FOREVER);
    exchange(1000, 1001, HF_BUSY);
    assert_int_equal(step_at(3000).verb, HFI_DO_SEND);
    hfi_wait_sent(&wait, AT(3000));
    struct hfi_step poll = {.status = HF_BUSY, .answer = {.lease_ms = 3000, .since = AT(3000)}};
    hfi_wait_replied(&wait, &poll, true, &facts);

    hfi_wait_woken(&wait, HFI_WOKEN, TOKEN);
    struct hfi_wait woken = wait;
    assert_int_equal(step_at(3500).verb, HFI_DO_SEND);
    wait = woken;
    assert_int_equal(step_at(3499).verb, HFI_DO_GRANT);
}

TEST(a_wait_that_ends_in_an_outage_is_not_busy)
{
    begin(1500);
    exchange(1000, 1001, HF_BUSY);
    assert_int_equal(step_at(2001).verb, HFI_DO_SEND);
    assert_int_equal(exchange(2001, 2499, HF_UNAVAILABLE).verb, HFI_DO_SLEEP);
    assert_int_equal(step_at(2500).status, HF_UNAVAILABLE);
}

TEST(a_crowd_is_polled_at_shared_times_and_at_least_every_second)
{
    for (int64_t replied_ms = 1001; replied_ms < 1250; replied_ms += 31) {
        begin(HF_FOREVER);
        facts.crowd = true;
        assert_int_equal(exchange(1000, replied_ms, HF_BUSY).until, AT(2000));
        assert_true(step_at(2000).poll_will_do);
        hfi_wait_woken(&wait, HFI_WOKEN, 0);
        assert_false(step_at(2001).poll_will_do);
    }
}
