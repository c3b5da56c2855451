/* Starting and ending the session. A session that has expired, or has been cut off for a whole
 * lease, ends; the next call starts another. */
#ifndef HOLDFAST_ZK_CONNECT_H
#define HOLDFAST_ZK_CONNECT_H

#include "store/zookeeper/zk.h"

/* These need the store's mutex, which they may unlock meanwhile. */

/* Returns once zk->session is connected. */
hf_status hfi_zk_connect(struct zk_store *zk, const struct hfi_call *call);

/* Ends the session, if any, without waiting long for the server. */
void hfi_zk_disconnect(struct zk_store *zk);

#endif
