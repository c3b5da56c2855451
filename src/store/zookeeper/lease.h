/* From when the ensemble's leader certainly counts the session's timeout. No I/O, and no clock.
 *
 * A reply to a read proves nothing, since a server that is cut off goes on answering reads. Nor is
 * a write enough: the leader commits it without restarting the timeout, and learns of a follower's
 * clients only when it pings that follower, twice a tick. A write does prove that the follower was
 * still linked to the leader, and so had reported whatever it heard half a tick before. */
#ifndef HOLDFAST_ZK_LEASE_H
#define HOLDFAST_ZK_LEASE_H

#include <stdbool.h>

#include "base/clock.h"

enum { ZK_EXCHANGES = 16 };

struct zk_lease {
    int64_t length_ms;  /* the session's timeout */
    bool standalone;    /* there are no followers */
    hfi_time dialled;   /* no later than the latest handshake, which the leader itself sees */
    hfi_time committed; /* when the latest write that succeeded was sent */
    hfi_time since;     /* the result */
    struct zk_exchange {
        hfi_time sent, answered;
    } exchanges[ZK_EXCHANGES];
    unsigned latest;
};

/* Takes note of a reply. `committed` says that it came through the quorum. */
void hfi_zk_lease_add(struct zk_lease *lease, struct zk_exchange exchange, bool committed);

/* How often a client of an ensemble must be heard, for `since` to keep close behind its writes. */
int64_t hfi_zk_lease_heartbeat_ms(const struct zk_lease *lease);

#endif
