#include "store/zookeeper/lease.h"

/* Half a tick at least. A session lasts two ticks or more, and a tick is taken to be 4 s or less;
 * the usual one is 2 s. */
static hfi_time report_lag(const struct zk_lease *lease)
{
    return hfi_min(lease->length_ms * HFI_MS / 4, 2000 * HFI_MS);
}

void hfi_zk_lease_add(struct zk_lease *lease, struct zk_exchange exchange, bool committed)
{
    hfi_time lag = report_lag(lease);
    /* Spaced so that the ring reaches back twice the lag, however busy the client is. */
    if (exchange.answered - lease->exchanges[lease->latest].answered >= 2 * lag / ZK_EXCHANGES) {
        lease->latest = (lease->latest + 1) % ZK_EXCHANGES;
        lease->exchanges[lease->latest] = exchange;
    }
    if (!committed)
        return;
    lease->committed = hfi_max(lease->committed, exchange.sent);
    lease->since = hfi_max(lease->since, lease->standalone ? exchange.sent : lease->dialled);
    for (unsigned i = 0; i < ZK_EXCHANGES; i++)
        if (lease->exchanges[i].answered <= exchange.sent - lag)
            lease->since = hfi_max(lease->since, lease->exchanges[i].sent);
}

int64_t hfi_zk_lease_heartbeat_ms(const struct zk_lease *lease)
{
    return hfi_min(lease->length_ms / 12, 2000);
}
