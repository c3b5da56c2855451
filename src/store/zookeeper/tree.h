/* Changes to the tree that several operations share. */
#ifndef HOLDFAST_ZK_TREE_H
#define HOLDFAST_ZK_TREE_H

#include "store/zookeeper/zk.h"

/* Creates `path` and its missing ancestors. Those within its first `lasting` bytes are persistent;
 * the rest are containers, which the server removes once they have been emptied. */
hf_status hfi_zk_make_path(struct zk_store *zk, const char *path, size_t lasting,
                           const struct hfi_call *call);

/* Creates a child of `parent` and deletes it in one transaction, so that nobody sees it, and gives
 * the server's time of that. "" is the top of the tree. HF_NOT_FOUND if there is no such parent. */
hf_status hfi_zk_pass_under(struct zk_store *zk, const char *parent, int64_t *unix_ms,
                            const struct hfi_call *call);

#endif
