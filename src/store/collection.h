/* What a store with collections gives the core. The rules of store.h apply. */
#ifndef HOLDFAST_STORE_COLLECTION_H
#define HOLDFAST_STORE_COLLECTION_H

#include <holdfast/collection.h>

#include "store/store.h"

/* With what each one uses of the request, and after the arrow, what it sets in the result. */
enum hfi_collection_action {
    HFI_LIST_PUSH_FRONT,   /* value */
    HFI_LIST_PUSH_BACK,    /* value */
    HFI_LIST_POP_FRONT,    /* -> element */
    HFI_LIST_POP_BACK,     /* -> element */
    HFI_LIST_INSERT,       /* number, value */
    HFI_LIST_GET,          /* number -> element */
    HFI_LIST_SET,          /* number, value */
    HFI_LIST_REMOVE,       /* value */
    HFI_LIST_REMOVE_AT,    /* number */
    HFI_LIST_LENGTH,       /* -> number */
    HFI_SET_ADD,           /* value -> number, 1 if it is new */
    HFI_SET_REMOVE,        /* value */
    HFI_SET_CONTAINS,      /* value */
    HFI_SET_SIZE,          /* -> number */
    HFI_MAP_PUT,           /* key, value */
    HFI_MAP_PUT_IF_ABSENT, /* key, value */
    HFI_MAP_GET,           /* key -> element */
    HFI_MAP_REMOVE,        /* key */
    HFI_MAP_SIZE,          /* -> number */
    HFI_COUNTER_ADD,       /* number -> number */
    HFI_COUNTER_GET,       /* -> number */
    HFI_COUNTER_SET,       /* number */
    HFI_COUNTER_SWAP       /* number, expected -> number, what it was, with HF_CONFLICT too */
};

struct hfi_bytes {
    const void *data;
    size_t size;
};

struct hfi_collection_request {
    enum hfi_collection_action action;
    const char *name;
    struct hfi_bytes key;
    struct hfi_bytes value;
    int64_t number;
    int64_t expected;
};

struct hfi_collection_result {
    int64_t number;
    hf_element element;
};

struct hfi_collection_visit {
    enum { HFI_VISIT_LIST, HFI_VISIT_SET, HFI_VISIT_MAP } type;
    const char *name;
    int64_t first, last;   /* of a list, from its start; empty if last < first */
    hf_element_fn element; /* for a list or a set */
    hf_entry_fn entry;
    void *arg;
};

struct hfi_collection_ops {
    /* The core words HF_NOT_FOUND and HF_CONFLICT. A write that fails is HF_UNAVAILABLE only if it
     * certainly did not apply, and otherwise HF_IN_DOUBT. No cancel ends a write that has been
     * sent, and a pop that has been sent gets a whole timeout=, whatever the call's deadline. */
    hf_status (*run)(struct hfi_store *store, const struct hfi_collection_request *request,
                     struct hfi_collection_result *result, const struct hfi_call *call);
    /* Returns HF_OK once the list has an element, or HF_NOT_FOUND once wait_ms is over. It takes
     * nothing, so it may be cut off at any moment, and it holds up no other request. */
    hf_status (*await)(struct hfi_store *store, const char *name, int64_t wait_ms,
                       const struct hfi_call *call);
    /* Gives every page its own hfi_store_call(). */
    hf_status (*visit)(struct hfi_store *store, const struct hfi_collection_visit *visit);

    /* A store whose await() would wake all of a list's pops makes them take turns at it. Otherwise
     * these two are NULL.
     *
     * await_turn() is HF_OK once the pop has a turn, or wait_ms is over. Even if it fails, it sets
     * *turn_end to when the turn ends, or to 0 for none. A pop that leaves passes its turn on. If
     * it cannot, the others find out when their own waits are over. */
    hf_status (*await_turn)(struct hfi_store *store, const char *name, int64_t wait_ms,
                            hfi_time *turn_end, const struct hfi_call *call);
    void (*pass_turn)(struct hfi_store *store, const char *name, hfi_time turn_end,
                      const struct hfi_call *call);
};

#endif
