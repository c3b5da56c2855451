/* Who broke a hold, and why. */
#include <string.h>

#include "loop.h"

TEST_NEEDING("shared records", a_broken_holder_is_told_of_its_own_break_and_no_other)
{
    hf_client *client = open_client(LONG_LEASE_MS);
    hf_client *operator= open_client(LONG_LEASE_MS);
    hf_events *events = open_events(client);
    hf_hold first = granted(events, "n", shared(0), 1);
    hf_hold second = granted(events, "n", shared(0), 2);
    hf_hold third = granted(events, "n", shared(0), 3);
    int noted;
    assert_status(
        hf_break_with_reason(operator, "n", hf_token(first), HF_BREAK_NOW, "a\nb", &noted),
        HF_INVALID);
    assert_ok(hf_break_with_reason(operator, "n", hf_token(first), HF_BREAK_NOW, "one", &noted));
    assert_true(noted);
    assert_ok(hf_break_with_reason(operator, "n", 0, HF_BREAK_ALL | HF_BREAK_NOW, "rest", NULL));
    hf_hold later = take(client, "n", exclusive());
    if (has_sessions())
        assert_status(hf_break_with_reason(operator, "n", hf_token(later), 0, "failed", NULL),
                      HF_UNSUPPORTED);
    assert_ok(hf_break(operator, "n", hf_token(later), HF_BREAK_NOW));

    assert_status(hf_renew(first), HF_LOST);
    expect(events, HF_EVENT_LOST, HF_LOST, 1);
    wait_until(hf_check(first) == HF_LOST && strstr(hf_last_error(), ", saying 'one'"));
    assert_ok(hf_unlock_start(events, second, tag(2)));
    assert_text_has(expect(events, HF_EVENT_UNLOCK, HF_LOST, 2)->message, ", saying 'rest'");
    assert_status(hf_unlock(third), HF_LOST);
    assert_error_has(", saying 'rest'");
    assert_status(hf_unlock(later), HF_LOST);
    assert_error_has("broken on the store by ");
    assert_null(strstr(hf_last_error(), "saying"));
}
