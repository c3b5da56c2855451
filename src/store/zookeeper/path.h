/* Where things are in the tree. No I/O. */
#ifndef HOLDFAST_ZK_PATH_H
#define HOLDFAST_ZK_PATH_H

#include "store/zookeeper/zk.h"

/* The longest name of a claim's node, and room for the path of a lock, a claim or a record. */
enum { ZK_NODE_MAX = 255, ZK_PATH_SIZE = ZK_BASE_SIZE + 3 * HF_NAME_MAX + ZK_NODE_MAX + 16 };

/* Accepts what ZooKeeper does as the path of a node below "/". `what` is for the message. */
hf_status hfi_zk_check_path(const char *what, const char *path);

/* The parent of the name's claims. It fails only in a layout whose names are paths. */
hf_status hfi_zk_lock_path(const struct zk_store *zk, const char *name, char path[ZK_PATH_SIZE]);

/* Writes the path of the records' folder, and returns it. */
char *hfi_zk_records_path(const struct zk_store *zk, char path[ZK_PATH_SIZE]);

/* Writes parent/node to `out`, and returns it. */
char *hfi_zk_join(char out[ZK_PATH_SIZE], const char *parent, const char *node);

#endif
