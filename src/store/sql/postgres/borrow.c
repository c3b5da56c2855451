/* The caller's own PGconn. */
#include "store/sql/borrow.h"

#include "store/sql/postgres/postgres.h"

hf_status hfi_postgres_borrow(struct hfi_sql_connection *connection, void *handle)
{
    PGconn *pg = ((struct hfi_postgres_connection *)connection)->pg = handle;
#ifdef LIBPQ_HAS_PIPELINING
    if (PQpipelineStatus(pg) != PQ_PIPELINE_OFF)
        return hfi_fail(HF_INVALID, "your connection is in pipeline mode; leave that first");
#endif
    switch (PQtransactionStatus(pg)) {
    case PQTRANS_UNKNOWN:
        return hfi_sql_refuse_closed();
    case PQTRANS_ACTIVE:
        return hfi_sql_refuse_busy();
    case PQTRANS_INERROR:
        return hfi_fail(HF_ABORTED, "your transaction has already failed; roll it back");
    default:
        return HF_OK;
    }
}
