#include "store/sql/peers/layout.h"

#include <stdlib.h>

#include "store/sql/peers/holds.h"
#include "store/sql/peers/operations.h"

hf_status hfi_sql_open_peer(struct hfi_sql *sql, struct hfi_url *url)
{
    if (!sql->dialect->peers)
        return hfi_fail(HF_INVALID, "compat=%s: SQLite has only holdfast's own layout",
                        sql->store.compat);
    struct hfi_peer_settings settings = {0};
    hf_status status = hfi_peer_configure(&settings, sql, url);
    if (status != HF_OK)
        return status;
    if (!(sql->peer = calloc(1, sizeof *sql->peer)))
        return hfi_no_memory();
    sql->peer->settings = settings;
    pthread_mutex_init(&sql->peer->mutex, NULL);

    struct hfi_store_ops *ops = &sql->ops;
    ops->has_permits = false;
    ops->claim = hfi_peer_claim;
    ops->release = hfi_peer_release;
    ops->renew = hfi_peer_renew;
    ops->amend = hfi_peer_amend;
    ops->revoke = hfi_peer_revoke;
    ops->inspect = hfi_peer_inspect;
    ops->inspect_many = hfi_peer_inspect_many;
    ops->list = hfi_peer_list;
    ops->time = hfi_peer_time;
    ops->diagnose = hfi_peer_diagnose;
    ops->withdraw = NULL;
    ops->batch = NULL;
    ops->keep_waiting = NULL;
    ops->find_schema = NULL;
    return HF_OK;
}

void hfi_sql_close_peer(struct hfi_sql *sql)
{
    if (sql->peer)
        pthread_mutex_destroy(&sql->peer->mutex);
    free(sql->peer);
}
