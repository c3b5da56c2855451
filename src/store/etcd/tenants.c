#include "store/etcd/tenants.h"

#include <stdlib.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

#include "store/etcd/leases.h"

struct tenant {
    UT_hash_handle hh;
    hfi_time expiry; /* 0 once its removal has begun */
    bool asking;     /* claim() is running for it */
    char id[HFI_CLAIM_ID_LENGTH + 1];
    char key[];
};

struct etcd_tenants {
    pthread_mutex_t mutex;
    struct tenant *table;
    bool tidying; /* the core goes on calling tidy() */

    unsigned reconnections; /* at the last search for strays; only tidy() uses it */
};

struct etcd_tenants *hfi_etcd_tenants_new(void)
{
    struct etcd_tenants *tenants = calloc(1, sizeof *tenants);
    if (tenants)
        pthread_mutex_init(&tenants->mutex, NULL);
    return tenants;
}

void hfi_etcd_tenants_free(struct etcd_tenants *tenants)
{
    if (!tenants)
        return;
    struct tenant *it = tenants->table;
    HASH_CLEAR(hh, tenants->table);
    while (it) {
        struct tenant *next = it->hh.next;
        free(it);
        it = next;
    }
    pthread_mutex_destroy(&tenants->mutex);
    free(tenants);
}

/* These two need the mutex. */

static struct tenant *find(struct etcd_tenants *tenants, const char *id)
{
    struct tenant *tenant;
    HASH_FIND(hh, tenants->table, id, HFI_CLAIM_ID_LENGTH, tenant);
    return tenant;
}

static void start_tidying(struct etcd_store *etcd)
{
    if (!etcd->tenants->tidying)
        hfi_tidy_soon(&etcd->base);
    etcd->tenants->tidying = true;
}

hf_status hfi_etcd_tenant_add(struct etcd_store *etcd, const char *id, const char *key,
                              hfi_time expiry)
{
    struct tenant *tenant = calloc(1, sizeof *tenant + strlen(key) + 1);
    if (!tenant)
        return hfi_no_memory();
    tenant->expiry = expiry;
    memcpy(tenant->id, id, sizeof tenant->id);
    stpcpy(tenant->key, key);

    struct etcd_tenants *tenants = etcd->tenants;
    pthread_mutex_lock(&tenants->mutex);
    if (tenants->table) /* a claim that is alone ends with its lease */
        start_tidying(etcd);
    HASH_ADD(hh, tenants->table, id, HFI_CLAIM_ID_LENGTH, tenant);
    bool added = tenant->hh.tbl;
    pthread_mutex_unlock(&tenants->mutex);
    if (added)
        return HF_OK;
    free(tenant);
    return hfi_no_memory();
}

void hfi_etcd_tenant_remove(struct etcd_store *etcd, const char *id)
{
    struct etcd_tenants *tenants = etcd->tenants;
    pthread_mutex_lock(&tenants->mutex);
    struct tenant *tenant = find(tenants, id);
    if (tenant)
        HASH_DEL(tenants->table, tenant);
    pthread_mutex_unlock(&tenants->mutex);
    free(tenant);
}

hfi_time hfi_etcd_tenant_extend(struct etcd_store *etcd, const char *id, hfi_time expiry)
{
    pthread_mutex_lock(&etcd->tenants->mutex);
    struct tenant *tenant = find(etcd->tenants, id);
    hfi_time before = tenant ? tenant->expiry : 0;
    if (before)
        tenant->expiry = hfi_max(before, expiry);
    pthread_mutex_unlock(&etcd->tenants->mutex);
    return before;
}

void hfi_etcd_tenant_set_asking(struct etcd_store *etcd, const char *id, bool asking)
{
    pthread_mutex_lock(&etcd->tenants->mutex);
    struct tenant *tenant = find(etcd->tenants, id);
    if (tenant)
        tenant->asking = asking;
    pthread_mutex_unlock(&etcd->tenants->mutex);
}

void hfi_etcd_tenant_expire(struct etcd_store *etcd, const char *id, hfi_time expiry)
{
    pthread_mutex_lock(&etcd->tenants->mutex);
    struct tenant *tenant = find(etcd->tenants, id);
    if (tenant && tenant->expiry) {
        tenant->expiry = expiry;
        start_tidying(etcd);
    }
    pthread_mutex_unlock(&etcd->tenants->mutex);
}

enum { EVICTIONS_AT_ONCE = 64 };

struct eviction {
    char id[HFI_CLAIM_ID_LENGTH + 1];
    char key[ETCD_KEY_SIZE];
    struct etcd_txn txn;
    Hfi__DeleteRangeRequest removal;
};

/* Copies up to `most` tenants that have expired, and returns how many there are. */
static size_t choose(struct etcd_tenants *tenants, struct eviction *evictions, size_t most)
{
    hfi_time now = hfi_now();
    size_t count = 0;
    pthread_mutex_lock(&tenants->mutex);
    for (struct tenant *it = tenants->table; it; it = it->hh.next) {
        if (it->expiry > now || (it->asking && it->expiry) || count++ >= most)
            continue;
        it->expiry = 0;
        memcpy(evictions[count - 1].id, it->id, sizeof it->id);
        stpcpy(evictions[count - 1].key, it->key);
    }
    pthread_mutex_unlock(&tenants->mutex);
    return count;
}

/* A full server may refuse any transaction, but then nobody can move a claim either. */
static hf_status evict_when_full(struct etcd_op *op, const struct eviction *eviction)
{
    Hfi__RangeRequest get = hfi_etcd_get(eviction->removal.key);
    hf_status status;
    Hfi__RangeResponse *reply = hfi_etcd_send(op, &get, &status);
    if (reply && reply->n_kvs > 0 && reply->kvs[0]->lease < ETCD_FIRST_OWN_LEASE)
        hfi_etcd_free(hfi_etcd_send(op, &eviction->removal, &status));
    hfi_etcd_free(reply);
    return status;
}

/* A claim that a handle has moved to a lease of its own stays. False if any request failed. */
static bool evict(struct etcd_op *op, struct eviction *evictions, struct hfi_etcd_request *requests,
                  size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct eviction *it = &evictions[i];
        it->removal = hfi_etcd_delete(hfi_etcd_bytes(it->key));
        hfi_etcd_txn_init(&it->txn);
        hfi_etcd_if_lease_below(&it->txn, it->removal.key, ETCD_FIRST_OWN_LEASE);
        hfi_etcd_then(&it->txn, &it->removal);
        requests[i] = (struct hfi_etcd_request){.message = &it->txn.request, .repeatable = true};
    }
    hfi_etcd_call_all(op->etcd->wire, requests, count, op->call);
    bool all = true;
    for (size_t i = 0; i < count; i++) {
        hfi_etcd_free(requests[i].reply);
        bool full = requests[i].error == HFI_ETCD_NO_SPACE;
        if ((full ? evict_when_full(op, &evictions[i]) : requests[i].status) == HF_OK)
            hfi_etcd_tenant_remove(op->etcd, evictions[i].id);
        else
            all = false;
    }
    return all;
}

/* Makes a tenant that has expired of a key on a shared lease, if it is a claim of this client's
 * that is no longer a tenant. */
static hf_status adopt(struct etcd_store *etcd, ProtobufCBinaryData stored)
{
    char key[ETCD_KEY_SIZE] = "";
    if (stored.len <= HFI_CLAIM_ID_LENGTH || stored.len >= sizeof key)
        return HF_OK;
    memcpy(key, stored.data, stored.len);
    const char *id = key + stored.len - HFI_CLAIM_ID_LENGTH;
    if (strlen(key) != stored.len || memcmp(id, etcd->base.client_id, HFI_CLIENT_ID_LENGTH) != 0)
        return HF_OK;
    pthread_mutex_lock(&etcd->tenants->mutex);
    bool known = find(etcd->tenants, id);
    pthread_mutex_unlock(&etcd->tenants->mutex);
    return known ? HF_OK : hfi_etcd_tenant_add(etcd, id, key, 0);
}

/* A server that has gone back to a snapshot has released claims on the shared leases again, where
 * the keep-alives for other claims would keep them for good. */
static hf_status adopt_strays(struct etcd_op *op)
{
    Hfi__LeaseTimeToLiveRequest ask = HFI__LEASE_TIME_TO_LIVE_REQUEST__INIT;
    ask.keys = true;
    hf_status status = HF_OK;
    while (status == HF_OK && (ask.id = hfi_etcd_lease_next(op->etcd, ask.id))) {
        Hfi__LeaseTimeToLiveResponse *reply = hfi_etcd_send(op, &ask, &status);
        for (size_t i = 0; reply && i < reply->n_keys && status == HF_OK; i++)
            status = adopt(op->etcd, reply->keys[i]);
        hfi_etcd_free(reply);
    }
    return status;
}

bool hfi_etcd_tidy(struct hfi_store *store, const struct hfi_call *call)
{
    struct etcd_op op = hfi_etcd_op(store, call);
    struct etcd_tenants *tenants = op.etcd->tenants;
    unsigned reconnections = hfi_etcd_reconnections(op.etcd->wire);
    if (tenants->reconnections != reconnections && adopt_strays(&op) != HF_UNAVAILABLE)
        tenants->reconnections = reconnections;
    if (choose(tenants, NULL, 0) > 0) {
        struct eviction *evictions = calloc(EVICTIONS_AT_ONCE, sizeof *evictions);
        struct hfi_etcd_request *requests = calloc(EVICTIONS_AT_ONCE, sizeof *requests);
        for (bool more = evictions && requests; more;) {
            size_t due = choose(tenants, evictions, EVICTIONS_AT_ONCE);
            size_t count = due < EVICTIONS_AT_ONCE ? due : EVICTIONS_AT_ONCE;
            more = count > 0 && evict(&op, evictions, requests, count) && due > count;
        }
        free(evictions);
        free(requests);
    }
    pthread_mutex_lock(&tenants->mutex);
    bool again = tenants->tidying = tenants->table || tenants->reconnections != reconnections;
    pthread_mutex_unlock(&tenants->mutex);
    return again;
}
