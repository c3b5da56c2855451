/* Reads locks a page at a time, in two round trips: one lists their claims, and one reads them. */
#ifndef HOLDFAST_ZK_PAGE_H
#define HOLDFAST_ZK_PAGE_H

#include "store/zookeeper/path.h"
#include "store/zookeeper/queue.h"
#include "store/zookeeper/request.h"

struct zk_lock {
    char name[HF_NAME_MAX + 1];
    char path[ZK_PATH_SIZE];
    struct zk_queue queue;
    struct zk_request *reads; /* one for each place */
};

struct zk_page {
    struct zk_store *zk;
    size_t count;
    struct zk_lock *locks;
    struct zk_request *listings; /* one for each lock, after a first that may confirm */
    struct zk_request *reads;
    size_t read_count;
    char *read_paths;
    bool visitor_done; /* it has seen enough */
    bool asked_time;
    int64_t epoch_ms; /* the store's time less ours, if it is known; otherwise 0 */
};

/* The page needs freeing even if this fails. */
hf_status hfi_zk_page_init(struct zk_page *page, struct hfi_store *store, size_t capacity);
void hfi_zk_page_clear(struct zk_page *page);
void hfi_zk_page_free(struct zk_page *page);

hf_status hfi_zk_page_add(struct zk_page *page, const char *name);

/* With `strict`, a lock that cannot be read is an error; without, it looks free. */
hf_status hfi_zk_page_read(struct zk_page *page, bool strict, const struct hfi_call *call);

/* Visits a lock if it has claims. */
hf_status hfi_zk_page_show(struct zk_page *page, const struct zk_lock *lock,
                           struct hfi_visitor *visitor, const struct hfi_call *call);

#endif
