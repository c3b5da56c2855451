/* What a layout of locks provides: the script for each step, and the meaning of its reply. steps.h
 * sends them. */
#ifndef HOLDFAST_REDIS_LAYOUT_H
#define HOLDFAST_REDIS_LAYOUT_H

#include "store/redis/layouts/keys.h"
#include "store/redis/topology/request.h"

/* Fits a key behind the longest prefix, which is a namespace and a word. */
enum { HFI_REDIS_DERIVED_SIZE = HFI_REDIS_KEY_SIZE + 96 };

enum { HFI_REDIS_HOLDER_SIZE = 2 * HF_NAME_MAX };

/* Writes "PID HOST LABEL", and returns its size. HOST has a NUL in it, and then the user. */
static inline size_t hfi_redis_describe(char *text, const struct hfi_claim *claim)
{
    char *end = stpcpy(hfi_redis_print_int(text, claim->pid), " ");
    end = stpcpy(mempcpy(end, claim->host, claim->host_size), " ");
    end = mempcpy(end, claim->label, strnlen(claim->label, HF_NAME_MAX));
    return (size_t)(end - text);
}

/* A request about one lock or task queue, with room for the words that it points at. */
struct hfi_redis_lock_request {
    struct hfi_redis_request *request;
    char key[HFI_REDIS_KEY_SIZE];
    char index[HFI_REDIS_KEY_SIZE];
    char counter[HFI_REDIS_DERIVED_SIZE];
    char channel[HFI_REDIS_DERIVED_SIZE];
    char holder[HFI_REDIS_HOLDER_SIZE];
    char fair_queue[3][HFI_REDIS_DERIVED_SIZE];
};

struct hfi_redis_layout {
    struct hfi_store_ops ops; /* first, so that store->ops leads here */
    /* It fails for a claim that the layout cannot hold. */
    hf_status (*write_claim)(struct hfi_store *store, struct hfi_redis_lock_request *lock,
                             const struct hfi_claim *claim, const struct hfi_ask *ask);
    /* Returns what claim() does. The reply is no error. */
    hf_status (*read_claim)(struct hfi_store *store, const redisReply *reply,
                            struct hfi_claim *claim, const struct hfi_ask *ask,
                            struct hfi_answer *answer);
    /* Its reply is 1, or another integer if the claim was gone or revoked. */
    void (*write_release)(struct hfi_store *store, struct hfi_redis_lock_request *lock,
                          const struct hfi_claim *claim);
    /* Its reply is 1 if extended, 0 if gone, -1 if revoked. */
    void (*write_renewal)(struct hfi_store *store, struct hfi_redis_lock_request *lock,
                          struct hfi_renewal *renewal);
    /* Has those four for the claims that are deliveries of tasks. */
    const struct hfi_redis_layout *deliveries;
};

static inline const struct hfi_redis_layout *hfi_redis_layout_of(const struct hfi_store *store)
{
    return (const struct hfi_redis_layout *)store->ops;
}

#endif
