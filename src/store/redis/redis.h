/* The Redis store, in three layers: connections; requests, which find their server; and layouts,
 * which decide what a lock looks like there. */
#ifndef HOLDFAST_REDIS_H
#define HOLDFAST_REDIS_H

#include "store/store.h"

struct hfi_redis_login {
    const char *user; /* both may be NULL */
    const char *password;
};

/* The default of replicas=. */
enum { HFI_REDIS_ALL_ONLINE = -1 };

struct hfi_redis {
    struct hfi_store base;
    struct hfi_redis_login login;
    struct hfi_redis_login sentinel_login;
    int64_t database;
    int64_t replicas;
    int64_t restart_wait_ms;
    const struct hfi_tls *tls; /* NULL without TLS */
    struct hfi_tls_context *tls_context;

    atomic_bool replicated; /* some write has needed a replica's acknowledgement */
    atomic_bool uncounted;  /* the log has said that a server does not list its replicas */
    struct hfi_redis_topology *topology;
    struct hfi_redis_listener *listener;
};

static inline struct hfi_redis *hfi_redis_of(struct hfi_store *store)
{
    return (struct hfi_redis *)store;
}

/* Fits a key or channel made of a namespace, a name and a few words. */
enum { HFI_REDIS_KEY_SIZE = 384 };

/* The keys NAMESPACE:{BUCKET}:KIND:NAME and NAMESPACE:{BUCKET}:counter, which share a slot. */
void hfi_redis_key(char key[HFI_REDIS_KEY_SIZE], const struct hfi_store *store, const char *kind,
                   const char *name);
void hfi_redis_counter_key(char key[HFI_REDIS_KEY_SIZE], const struct hfi_store *store,
                           const char *name);

/* The operations that every layout shares. */
void hfi_redis_close(struct hfi_store *store);
hf_status hfi_redis_ping(struct hfi_store *store, const struct hfi_call *call);
hf_status hfi_redis_time(struct hfi_store *store, int64_t *unix_ms, const struct hfi_call *call);
hf_status hfi_redis_diagnose(struct hfi_store *store, hf_warning_fn warn, void *arg,
                             const struct hfi_call *call);
hf_status hfi_redis_record_get(struct hfi_store *store, const char *key, int64_t fence,
                               hf_record *record, const struct hfi_call *call);
hf_status hfi_redis_record_write(struct hfi_store *store, const struct hfi_record_write *write,
                                 int64_t *version, const struct hfi_call *call);
extern const struct hfi_collection_ops hfi_redis_collections;

#define HFI_REDIS_COMMON_OPS                                                                       \
    .close = hfi_redis_close, .ping = hfi_redis_ping, .time = hfi_redis_time,                      \
    .diagnose = hfi_redis_diagnose, .record_get = hfi_redis_record_get,                            \
    .record_write = hfi_redis_record_write, .collections = &hfi_redis_collections

/* Sets store->ops to the layout that compat= names. */
hf_status hfi_redis_choose_layout(struct hfi_store *store);

#endif
