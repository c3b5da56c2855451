#include "store/zookeeper/proof.h"

/* Half a tick at least. A session lasts two ticks or more, and a tick is taken to be 4 s or less;
 * the usual one is 2 s. */
static hfi_time report_lag(const struct zk_proof *proof)
{
    return hfi_min(proof->lease_ms * HFI_MS / 4, 2000 * HFI_MS);
}

void hfi_zk_proof_add(struct zk_proof *proof, struct zk_exchange exchange, bool committed)
{
    hfi_time lag = report_lag(proof);
    /* Spaced so that the ring reaches back twice the lag, however busy the client is. */
    if (exchange.answered - proof->exchanges[proof->latest].answered >= 2 * lag / ZK_EXCHANGES) {
        proof->latest = (proof->latest + 1) % ZK_EXCHANGES;
        proof->exchanges[proof->latest] = exchange;
    }
    if (!committed)
        return;
    proof->committed = hfi_max(proof->committed, exchange.sent);
    proof->since = hfi_max(proof->since, proof->standalone ? exchange.sent : proof->dialled);
    for (unsigned i = 0; i < ZK_EXCHANGES; i++)
        if (proof->exchanges[i].answered <= exchange.sent - lag)
            proof->since = hfi_max(proof->since, proof->exchanges[i].sent);
}

int64_t hfi_zk_proof_beat_ms(const struct zk_proof *proof)
{
    return hfi_min(proof->lease_ms / 12, 2000);
}
