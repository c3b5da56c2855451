#ifndef HOLDFAST_LOCK_ADMIN_H
#define HOLDFAST_LOCK_ADMIN_H

#include "lock/client.h"

/* hf_inspect() with arguments that have been checked, showing just what the store has. */
hf_status hfi_inspect_store(hf_client *client, const char *name, hf_lock_info_fn visit, void *arg);

/* The same through the store's inspect_many(). It is no failure that a name is free. */
hf_status hfi_inspect_many(hf_client *client, const char *const *names, size_t count,
                           bool with_waiters, int64_t *poll_ms, hf_lock_info_fn visit, void *arg);

/* hf_list() with arguments that have been checked. For `unreadable`, see struct hfi_visitor. */
hf_status hfi_list(hf_client *client, const char *prefix, int64_t *unreadable,
                   hf_lock_info_fn visit, void *arg);

#endif
