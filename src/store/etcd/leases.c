#include "store/etcd/leases.h"

#include <stdlib.h>
#include <utlist.h>

#include "base/process.h"

enum {
    FRESH_MS = 250,     /* the longest that one keep-alive serves the requests that follow it */
    LONGEST_S = 1 << 30 /* keeps a faulty server's figure from overflowing */
};

struct shared_lease {
    struct etcd_lease lease;
    struct shared_lease *next;
};

struct etcd_leases {
    pthread_mutex_t mutex;
    struct shared_lease *list;
};

struct etcd_leases *hfi_etcd_leases_new(void)
{
    struct etcd_leases *leases = calloc(1, sizeof *leases);
    if (leases)
        pthread_mutex_init(&leases->mutex, NULL);
    return leases;
}

void hfi_etcd_leases_free(struct etcd_leases *leases)
{
    if (!leases)
        return;
    for (struct shared_lease *it; (it = leases->list); free(it))
        leases->list = it->next;
    pthread_mutex_destroy(&leases->mutex);
    free(leases);
}

/* Forgets the leases that have run out on the way. Needs the mutex. */
static struct etcd_lease find(struct etcd_leases *leases, int64_t seconds)
{
    hfi_time now = hfi_now();
    for (struct shared_lease **link = &leases->list, *it; (it = *link);) {
        if (hfi_etcd_lease_left_ms(&it->lease, now) <= 0) {
            *link = it->next;
            free(it);
        } else if (it->lease.asked_s == seconds) {
            return it->lease;
        } else {
            link = &it->next;
        }
    }
    return (struct etcd_lease){0};
}

struct etcd_lease hfi_etcd_lease_find(struct etcd_store *etcd, int64_t seconds)
{
    pthread_mutex_lock(&etcd->leases->mutex);
    struct etcd_lease lease = find(etcd->leases, seconds);
    pthread_mutex_unlock(&etcd->leases->mutex);
    return lease;
}

static hf_status grant(struct etcd_op *op, int64_t first_id, int64_t seconds,
                       struct etcd_lease *lease)
{
    Hfi__LeaseGrantRequest request = HFI__LEASE_GRANT_REQUEST__INIT;
    request.id = first_id + (int64_t)(hfi_random() >> 2 | 1);
    request.ttl = seconds;
    hfi_time sent = hfi_now();
    hf_status status;
    Hfi__LeaseGrantResponse *reply = hfi_etcd_send(op, &request, &status);
    *lease = (struct etcd_lease){0};
    if (reply && (reply->id != request.id || reply->ttl < seconds))
        status = hfi_fail(HF_UNAVAILABLE, "the server granted another lease than was asked for");
    else if (reply)
        *lease = (struct etcd_lease){request.id, seconds, hfi_min(reply->ttl, LONGEST_S), sent};
    hfi_etcd_free(reply);
    return status;
}

hf_status hfi_etcd_lease_share(struct etcd_op *op, int64_t seconds, struct etcd_lease *lease)
{
    *lease = hfi_etcd_lease_find(op->etcd, seconds);
    if (lease->id)
        return HF_OK;
    struct shared_lease *fresh = malloc(sizeof *fresh);
    hf_status status = fresh ? grant(op, 0, seconds, &fresh->lease) : hfi_no_memory();
    if (status == HF_OK) {
        struct etcd_leases *leases = op->etcd->leases;
        pthread_mutex_lock(&leases->mutex);
        *lease = find(leases, seconds); /* another thread may have been quicker */
        if (!lease->id) {
            *lease = fresh->lease;
            LL_PREPEND(leases->list, fresh);
            fresh = NULL;
        }
        pthread_mutex_unlock(&leases->mutex);
    }
    free(fresh);
    return status;
}

/* `renewed` is 0 for a lease that is to be forgotten. */
static void note_renewal(struct etcd_leases *leases, int64_t id, hfi_time renewed)
{
    pthread_mutex_lock(&leases->mutex);
    for (struct shared_lease *it = leases->list; it; it = it->next)
        if (it->lease.id == id && it->lease.renewed)
            it->lease.renewed = renewed ? hfi_max(it->lease.renewed, renewed) : 0;
    pthread_mutex_unlock(&leases->mutex);
}

void hfi_etcd_lease_retire(struct etcd_store *etcd, int64_t id)
{
    note_renewal(etcd->leases, id, 0);
}

int64_t hfi_etcd_lease_next(struct etcd_store *etcd, int64_t after)
{
    hfi_time now = hfi_now();
    int64_t next = 0;
    pthread_mutex_lock(&etcd->leases->mutex);
    for (const struct shared_lease *it = etcd->leases->list; it; it = it->next)
        if (it->lease.id > after && (!next || it->lease.id < next) &&
            hfi_etcd_lease_left_ms(&it->lease, now) > 0)
            next = it->lease.id;
    pthread_mutex_unlock(&etcd->leases->mutex);
    return next;
}

hf_status hfi_etcd_lease_grant_own(struct etcd_op *op, int64_t seconds, struct etcd_lease *lease)
{
    return grant(op, ETCD_FIRST_OWN_LEASE, seconds, lease);
}

hf_status hfi_etcd_lease_revoke_own(struct etcd_op *op, int64_t id)
{
    if (id < ETCD_FIRST_OWN_LEASE)
        return HF_OK;
    Hfi__LeaseRevokeRequest request = HFI__LEASE_REVOKE_REQUEST__INIT;
    request.id = id;
    hf_status status;
    hfi_etcd_free(hfi_etcd_send(op, &request, &status));
    return status;
}

void hfi_etcd_lease_discard(const struct etcd_op *op, int64_t id)
{
    if (id < ETCD_FIRST_OWN_LEASE)
        return;
    char message[HFI_MESSAGE_SIZE];
    hfi_save_error(message);
    struct etcd_op aside = *op;
    hfi_etcd_lease_revoke_own(&aside, id);
    hfi_set_error("%s", message);
}

static bool is_stale(const struct etcd_lease *lease, hfi_time now)
{
    return lease->id &&
           now >= hfi_after(lease->renewed, hfi_min(lease->asked_s * 1000 / 30, FRESH_MS));
}

static hf_status first_failure(struct etcd_op *op, const struct hfi_etcd_request *requests,
                               size_t count)
{
    hf_status status = HF_OK;
    for (size_t i = 0; i < count && status == HF_OK; i++)
        status = hfi_etcd_note(op, &requests[i]);
    return status;
}

static void apply_keep_alive(struct etcd_store *etcd, struct etcd_lease *lease,
                             const Hfi__LeaseKeepAliveResponse *reply, hfi_time sent)
{
    if (!reply)
        return;
    lease->renewed = reply->ttl > 0 ? sent : 0;
    lease->granted_s = hfi_min(reply->ttl, LONGEST_S);
    note_renewal(etcd->leases, lease->id, lease->renewed);
}

hf_status hfi_etcd_send_renewing(struct etcd_op *op, struct hfi_etcd_request *requests,
                                 size_t count, struct etcd_lease *leases, size_t lease_count)
{
    hfi_time sent = hfi_now();
    size_t stale = 0;
    for (size_t i = 0; i < lease_count; i++)
        stale += is_stale(&leases[i], sent);
    if (stale == 0) {
        hfi_etcd_call_all(op->etcd->wire, requests, count, op->call);
        return first_failure(op, requests, count);
    }

    Hfi__LeaseKeepAliveRequest *keep_alives = calloc(stale, sizeof *keep_alives);
    struct hfi_etcd_request *all = keep_alives ? calloc(stale + count, sizeof *all) : NULL;
    if (!all) {
        free(keep_alives);
        op->error = HFI_ETCD_OTHER;
        op->in_doubt = false;
        return hfi_no_memory();
    }
    for (size_t i = 0, at = 0; i < lease_count; i++) {
        if (!is_stale(&leases[i], sent))
            continue;
        hfi__lease_keep_alive_request__init(&keep_alives[at]);
        keep_alives[at].id = leases[i].id;
        all[at].message = &keep_alives[at];
        at++;
    }
    memcpy(all + stale, requests, count * sizeof *all);
    hfi_etcd_keep_alive(op->etcd->wire, all, stale + count, op->call);
    memcpy(requests, all + stale, count * sizeof *all);
    for (size_t i = 0, at = 0; i < lease_count; i++)
        if (is_stale(&leases[i], sent))
            apply_keep_alive(op->etcd, &leases[i], all[at++].reply, sent);
    hfi_etcd_free_requests(all, stale);
    free(keep_alives);
    return first_failure(op, requests, count);
}
