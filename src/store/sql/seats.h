/* Claims with several permits: see store/seats.h. Their routines are a part of the schema of their
 * own, with no tables. */
#ifndef HOLDFAST_SQL_SEATS_H
#define HOLDFAST_SQL_SEATS_H

#include "store/seats.h"
#include "store/sql/request.h"

extern const struct hfi_sql_part hfi_sql_seats_part;

/* Runs the request of an ordinary claim for all the claim's seats. The result is alike too. */
hf_status hfi_sql_claim_seats(struct hfi_store *store, const struct hfi_claim *claim,
                              struct hfi_sql_request request, struct hfi_sql_result *result,
                              const struct hfi_call *call);

hf_status hfi_sql_release_seats(struct hfi_store *store, const struct hfi_claim *claim,
                                const struct hfi_call *call);

#endif
