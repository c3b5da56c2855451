#include "store/zookeeper/renew.h"

#include <stdlib.h>
#include <string.h>

#include "store/zookeeper/claim.h"
#include "store/zookeeper/request.h"
#include "store/zookeeper/seats.h"
#include "store/zookeeper/waiters.h"

enum { NAMES = 2 }; /* that a claim's node may have: see hfi_zk_rename_as_reader() */

/* One write shows that the session lives, and a read after it finds out about each node. */
static hf_status check_nodes(struct zk_store *zk, struct hfi_renewal *renewals, size_t count,
                             struct zk_request *requests, char (*paths)[ZK_PATH_SIZE],
                             const struct hfi_call *call)
{
    hfi_time start = hfi_now();
    requests[0].verb = ZK_CONFIRM;
    for (size_t i = 0; i < count; i++) {
        const struct zk_claim *state = renewals[i].claim->state;
        char lock[ZK_PATH_SIZE];
        if (!state || hfi_zk_lock_path(zk, renewals[i].claim->name, lock) != HF_OK)
            return hfi_fail(HF_UNSUPPORTED, "only the session that took a lock can renew it");
        struct zk_request *reads = &requests[1 + NAMES * i];
        char *own = paths[NAMES * i];
        char *reader = paths[NAMES * i + 1];
        char room[ZK_OWN_NODE_SIZE];
        const char *node = hfi_zk_seat_node(renewals[i].claim, room);
        reads[0] = (struct zk_request){ZK_EXISTS, .path = hfi_zk_join(own, lock, node)};
        stpcpy(reader, own);
        if (hfi_zk_rename_as_reader(reader))
            reads[1] = (struct zk_request){ZK_EXISTS, .path = reader};
    }
    struct zk_round_trip trip;
    hf_status status = hfi_zk_run(zk, requests, 1 + NAMES * count, &trip, call);
    if (status != HF_OK)
        return status;

    int64_t left_ms = (hfi_after(trip.since, trip.lease_ms) - start) / HFI_MS;
    for (size_t i = 0; i < count; i++) {
        const struct zk_request *read = &requests[1 + NAMES * i];
        if (read[0].reply.rc == ZNONODE && read[1].verb != ZK_SKIP)
            read++;
        const struct zk_reply *reply = &read->reply;
        if (reply->rc == ZNOAUTH) { /* which says nothing of the node */
            status = hfi_zk_refused(zk, read);
        } else if (reply->rc != ZOK || reply->stat.ephemeralOwner != trip.session) {
            renewals[i].result = HFI_RENEWAL_GONE;
        } else if (left_ms > 0) {
            renewals[i].result = HFI_RENEWAL_EXTENDED;
            renewals[i].lease_ms = hfi_min(renewals[i].lease_ms, left_ms);
        }
    }
    return status;
}

hf_status hfi_zk_renew(struct hfi_store *store, struct hfi_renewal *renewals, size_t count,
                       const struct hfi_call *call)
{
    struct zk_request *requests = calloc(1 + NAMES * count, sizeof *requests);
    char(*paths)[ZK_PATH_SIZE] = malloc(NAMES * count * sizeof *paths);
    hf_status status = requests && paths ? check_nodes((struct zk_store *)store, renewals, count,
                                                       requests, paths, call)
                                         : hfi_no_memory();
    free(paths);
    free(requests);
    return status;
}

/* One request serves any number of waiters. The server reports a change before it answers a later
 * request, so a watch that has not fired by the reply shows that its claim is still waiting.
 *
 * Nothing here looks at a claim's own node, which an operator may have deleted. So its watch can no
 * longer stand for the grant. Watching that node too would double the list of watches, which
 * libzookeeper sends in one packet when it reconnects. */
hf_status hfi_zk_keep_waiting(struct hfi_store *store, struct hfi_step *steps, size_t count,
                              const struct hfi_call *call)
{
    struct zk_store *zk = (struct zk_store *)store;
    struct zk_request request = {hfi_zk_needs_confirming(zk) ? ZK_CONFIRM : ZK_EXISTS, .path = "/"};
    struct zk_round_trip trip;
    hf_status status = hfi_zk_run(zk, &request, 1, &trip, call);
    for (struct hfi_step *step = steps; step < steps + count && status == HF_OK; step++) {
        const struct zk_claim *state = step->claim->state;
        step->look_again = !state || !state->watch_set || state->session != trip.session ||
                           !hfi_zk_waiter_watch_without_grant(zk, step->claim->id);
        if (!step->look_again)
            hfi_zk_claim_answer(zk, step, &trip);
        hfi_step_end(step, HF_BUSY);
    }
    return status;
}
