/* The etcd store's URL, and its table of operations. */
#include "store/etcd/amend.h"
#include "store/etcd/claim.h"
#include "store/etcd/clock.h"
#include "store/etcd/doctor.h"
#include "store/etcd/extend.h"
#include "store/etcd/leases.h"
#include "store/etcd/listener.h"
#include "store/etcd/listing.h"
#include "store/etcd/record.h"
#include "store/etcd/release.h"
#include "store/etcd/tenants.h"

/* The shared leases are left to expire: revoking them would cost each `holdfast run` a write. */
static void close_store(struct hfi_store *store)
{
    struct etcd_store *etcd = (struct etcd_store *)store;
    hfi_etcd_listener_free(etcd->listener);
    hfi_etcd_wire_close(etcd->wire);
    hfi_etcd_clock_free(etcd->clock);
    hfi_etcd_tenants_free(etcd->tenants);
    hfi_etcd_leases_free(etcd->leases);
}

static const struct hfi_store_ops ops = {
    .has_permits = true,
    /* They share one connection, and etcd commits those that arrive together in one write. */
    .batches_at_once = 8,
    .close = close_store,
    .tidy = hfi_etcd_tidy,
    .ping = hfi_etcd_ping,
    .claim = hfi_etcd_claim,
    .release = hfi_etcd_release,
    .withdraw = hfi_etcd_withdraw,
    .renew = hfi_etcd_renew,
    .keep_waiting = hfi_etcd_keep_waiting,
    .amend = hfi_etcd_amend,
    .watch = hfi_etcd_watch,
    .unwatch = hfi_etcd_unwatch,
    .inspect = hfi_etcd_inspect,
    .list = hfi_etcd_list,
    .revoke = hfi_etcd_revoke,
    .time = hfi_etcd_time,
    .diagnose = hfi_etcd_diagnose,
    .record_get = hfi_etcd_record_get,
    .record_write = hfi_etcd_record_write,
    .record_keys = hfi_etcd_record_keys,
};

static hf_status open_store(struct hfi_store *store, struct hfi_url *url)
{
    struct etcd_store *etcd = (struct etcd_store *)store;
    if (store->compat && strcmp(store->compat, "etcd") != 0)
        return hfi_fail(HF_INVALID, "etcd has no compat=%.32s; it has etcd", store->compat);
    etcd->compat = store->compat;
    hf_status status = hfi_etcd_choose_keys(etcd, url->path);
    if (status == HF_OK)
        status = hfi_etcd_wire_open(store, url, &etcd->wire);
    if (status != HF_OK)
        return status;
    etcd->leases = hfi_etcd_leases_new();
    etcd->tenants = hfi_etcd_tenants_new();
    etcd->listener = hfi_etcd_listener_new(etcd);
    etcd->clock = hfi_etcd_clock_new(url);
    if (!etcd->leases || !etcd->tenants || !etcd->listener || !etcd->clock) {
        close_store(store);
        return hfi_no_memory();
    }
    store->ops = &ops;
    return HF_OK;
}

HFI_API const struct hfi_driver hfi_driver_etcd = {HF_VERSION, sizeof(struct etcd_store),
                                                   open_store};
