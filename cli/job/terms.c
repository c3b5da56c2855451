#include "job/terms.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "client.h"
#include "clock.h"
#include "report.h"
#include "text.h"

enum { LONGEST_MARGIN_MS = 1000, SHORTEST_NAP_MS = 5, ROUNDING_MS = 1, RENEW_AGAIN_MS = 50 };

/* An acquired lease is long, and after a release from elsewhere the next holder is at work. */
enum { LONGEST_STEP_GRACE_MS = 20000 };

/* A renewal is due after a third of the lease, and needs time to arrive before TERM. */
int terms_choose(struct terms *terms, const struct args *args, int64_t lease_ms)
{
    terms->max_hold_ms = args->number[OPT_MAX_HOLD];
    int64_t grace_ms = lease_ms / 6;
    if (given(args, OPT_HANDLE))
        grace_ms = MIN(grace_ms, LONGEST_STEP_GRACE_MS);
    terms->grace_ms = number_or(args, OPT_GRACE, grace_ms);
    if (terms->grace_ms <= lease_ms / 2)
        return 0;
    return fail(EX_USAGE,
                "--grace %s does not fit in the lease of %s: it may be half of it at most",
                args->text[OPT_GRACE], duration(lease_ms).text);
}

/* KILL goes out a little before the deadline, since finding and killing a tree takes time. */
static int64_t ms_until_kill(hf_hold hold)
{
    return hf_remaining_ms(hold) - MIN(hf_lease_ms(hold) / 20, LONGEST_MARGIN_MS);
}

/* A hold that was waited for starts with a short lease, perhaps shorter than the grace. */
int terms_secure(const struct terms *terms, hf_client *client, int (*give_up)(void))
{
    hf_hold hold = *terms->hold;
    int64_t lease_ms = hf_lease_ms(hold);
    while (hf_remaining_ms(hold) < lease_ms * 2 / 3 && !give_up()) {
        hf_status status = hf_renew(hold);
        if (status == HF_OK)
            break;
        if (status != HF_UNAVAILABLE)
            return report(status);
        poll(NULL, 0, RENEW_AGAIN_MS);
    }
    if (give_up() || ms_until_kill(hold) > terms->grace_ms)
        return give_up();
    return fail(EX_UNAVAILABLE, "%s answers too slowly for a lease of %s; give a longer --lease",
                client_info(client).store, duration(lease_ms).text);
}

int terms_plan(const struct terms *terms, struct message *plan, int *news)
{
    if (terms->holder) {
        *plan = terms->holder->plan;
        *news = terms->holder->socket;
        return 0;
    }
    *plan = (struct message){.kind = MSG_PLAN, .value = (int)terms->grace_ms};
    plan->at = terms->max_hold_ms ? time_in(terms->max_hold_ms) : NEVER;
    *news = terms->hold ? hf_lost_fd(*terms->hold) : -1;
    if (terms->hold && (*news < 0 || hf_handle_of(*terms->hold, plan->text) != HF_OK))
        return fail(EX_OSERR, "cannot watch the lock: %s", hf_last_error());
    return 0;
}

bool terms_hear(const struct terms *terms)
{
    struct holder *holder = terms->holder;
    if (!holder)
        return false;
    struct message message;
    enum received received;
    while ((received = wire_receive(holder->socket, &message, MSG_DONTWAIT)) == RECEIVED_MESSAGE)
        holder->lease = message;
    if (received == RECEIVED_END)
        _exit(0);
    return true;
}

static struct message lease_of(hf_hold hold)
{
    int64_t now = now_ms(); /* first, so that a pause here can only make the result earlier */
    struct message lease = {.kind = MSG_LEASE, .at = now + ms_until_kill(hold)};
    /* A lost hold has no time left, but its job may use what the guard was last told. */
    return hf_check(hold) == HF_OK ? lease : (struct message){.kind = MSG_LOST};
}

bool terms_send(const struct terms *terms, int socket, int64_t *kill_at)
{
    if (!(terms->hold || terms->holder) || *kill_at == 0)
        return true;
    struct message message = terms->hold ? lease_of(*terms->hold) : terms->holder->lease;
    if (llabs(message.at - *kill_at) <= ROUNDING_MS)
        return true;
    if (!wire_send(socket, &message))
        return false;
    *kill_at = message.at;
    return true;
}

/* The library does not announce a renewal, so look more often as TERM comes nearer. */
int terms_nap_ms(const struct terms *terms, int64_t kill_at)
{
    int64_t left = kill_at - terms->grace_ms - now_ms();
    if (!terms->hold || left < 0)
        return -1;
    return (int)MAX(MIN(left / 2, hf_lease_ms(*terms->hold) / 12), SHORTEST_NAP_MS);
}
