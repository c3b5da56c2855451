"""Deliberately broken cores: a change to the source, and the failure that it must cause."""

from typing import NamedTuple

from torture.workshop import Edit


class Breakage(NamedTuple):
    failure: str  # a regular expression
    edits: list


def edit(file, sound, broken):
    return Edit(f"src/lock/{file}", sound, broken)


def breakage(failure, *arguments):
    return Breakage(failure, [edit(*arguments)])


OUTLIVES_ITS_LEASE = r"P2: r\d+ (counts as held until|is reported as held)"

BREAKAGES = {
    "release-of-a-claim-in-flight": Breakage(
        "P5: a claim on .* was released while it was still in flight",
        [
            edit("release.c", "claim->in_flight && claim->state != HFI_CLAIM_RELEASING", "false"),
            edit("batch.c", "HFI_CHECK(!claim->in_flight);", ""),
            edit("registry.c", "HFI_CHECK(may_follow[claim->state] & HFI_BIT(state));", ""),
        ],
    ),
    "lease-counted-from-the-reply": breakage(
        OUTLIVES_ITS_LEASE,
        "wait.c",
        "answer->since, answer->lease_ms);",
        "facts->now, answer->lease_ms);",
    ),
    "renewal-counted-from-the-reply": breakage(
        OUTLIVES_ITS_LEASE, "watchdog.c", "(&extended, sent,", "(&extended, hfi_now(),"
    ),
    "expired-grant-read-as-held": breakage(
        "P2: .* is reported as held",
        "events.c",
        "claim && hfi_still_held(claim, now)",
        "claim && !claim->lost",
    ),
    "downgrade-in-doubt-counted-as-refused": breakage(
        "P1: .* counts as exclusive", "amend.c", "if (status == HF_UNSUPPORTED)", "if (status)"
    ),
    "downgraded-claim-passed-along": breakage(
        "P1: .* is exclusive, on a shared claim", "amend.c", "hfi_cohort_disband(claim);", ""
    ),
    "no-margin-for-drift": breakage(
        OUTLIVES_ITS_LEASE, "lease.c", "granted_ms * HFI_MS / 100 + ", ""
    ),
    "one-bad-name-fails-its-batch": breakage(
        'P5: .* ended with "access denied" for no reason',
        "batch.c",
        "    batch->resends = choose_resends(batch);",
        "for (size_t i = 1; i < batch->count; i++)"
        "    if (batch->steps[i - 1].status == HF_DENIED) batch->steps[i].status = HF_DENIED;"
        "batch->resends = choose_resends(batch);",
    ),
    "one-short-wait-cuts-off-its-batch": breakage(
        "P5: .* found a healthy store unavailable",
        "batch.c",
        "        hfi_wait_sent(wait, now);",
        "hfi_wait_sent(wait, now);"
        "if (wait->queues)"
        "    batch->call.deadline = hfi_min(batch->call.deadline, wait->deadline);",
    ),
    "backlog-reported-as-busy": breakage(
        "P5: .* is busy, though nothing showed",
        "wait.c",
        "facts->now >= wait->deadline && facts->now < wait->busy_until",
        "facts->now >= wait->deadline && wait->queues",
    ),
    "try-overtakes-a-release": breakage(
        "P5: .* busy with its own client's earlier claim",
        "release.c",
        "return oldest && oldest->leaving_number <= waiter->releases_before;",
        "return false;",
    ),
    "waiters-resent-too-seldom": breakage(
        "P6: .* to notice its turn", "wait.c", "RESEND_MS = 1000", "RESEND_MS = 3000"
    ),
    "stale-wake-up-taken-as-a-grant": breakage(
        "P1: .* which the store did not grant",
        "wait.c",
        "wait->heard_token != answer->token",
        "!wait->heard_token",
    ),
    "lost-resend-costs-the-place": breakage(
        "P6: .* its waiting claim on .* expire", "batch.c", "patience != HFI_NEVER &&", "false &&"
    ),
    "watchdog-spins-on-a-short-promise": breakage(
        "spin: the watchdog renewed",
        "lease.c",
        "    if (expiry >= lease->expiry) {",
        "if (expiry < lease->expiry) return; {",
    ),
    "silent-shard-delays-the-others": breakage(
        "P5: .* (found a healthy store unavailable|after its deadline)",
        "lane.c",
        "store->ops->shard_of ?",
        "false ?",
    ),
    "descriptor-relies-on-a-thread": breakage(
        "P2: .* hf_events_fd is not readable",
        "events.c",
        "hfi_events_arm(events, hfi_heap_least(&events->deadlines));",
        "hfi_events_arm(events, HFI_NEVER);",
    ),
    "cohort-shares-a-token": breakage(
        "P3: .* have one token",
        "cohort.c",
        "next, claim->token + 1, now",
        "next, claim->token, now",
    ),
    "cohort-counts-down": Breakage(
        "P3: .* with a lower token",
        [
            edit(
                "acquire.c",
                "waiter, claim->stored.token,",
                "waiter, claim->stored.token + waiter->wait.answer.tokens - 1,",
            ),
            edit("cohort.c", "next, claim->token + 1, now", "next, claim->token - 1, now"),
        ],
    ),
    "cohort-passes-a-lock-that-is-still-held": breakage(
        "P1: .* were both valid",
        "unlock.c",
        "    if (!hfi_hold_leave(",
        "if (hold->depth > 1) hfi_cohort_pass(claim); if (!hfi_hold_leave(",
    ),
    "exited-thread-still-renewed": breakage(
        "P4: .* though its thread has exited",
        "watchdog.c",
        "!hfi_thread_exited(hfi_hold_thread(claim->hold))",
        "true",
    ),
    "unread-grant-kept-by-free": breakage(
        "P5: .* which nobody there has wanted|P6: deadlock|monitoring: an idle client",
        "events.c",
        "notice->hold && !notice->read",
        "false",
    ),
    "loss-without-an-event": breakage(
        "events: .* has no HF_EVENT_LOST",
        "loss.c",
        "hfi_notice_post(notice);",
        "hfi_heap_remove(&notice->node);",
    ),
    "short-wait-loses-its-turn": breakage(
        "order: ", "acquire.c", "        keep_turn(waiter);", "block(waiter, now);"
    ),
    "re-entry-beats-a-cancel": breakage(
        'P5: .* was cancelled, and ended with "ok"',
        "acquire.c",
        "if (hfi_waiter_is_cancelled(waiter)) {",
        "if (hfi_waiter_is_cancelled(waiter) && !hfi_hold_of_owner(waiter)) {",
    ),
    "message-leaked": breakage(
        "leak: .* never freed", "result.c", "    free(notice->result.message);", ""
    ),
}
