/* The operations that change a queue. Their logic is in routines/. */
#ifndef HOLDFAST_SQL_LOCKS_H
#define HOLDFAST_SQL_LOCKS_H

#include "store/sql/request.h"

hf_status hfi_sql_claim(struct hfi_store *store, struct hfi_claim *claim, const struct hfi_ask *ask,
                        struct hfi_answer *answer, const struct hfi_call *call);
hf_status hfi_sql_release(struct hfi_store *store, const struct hfi_claim *claim,
                          const struct hfi_call *call);
hf_status hfi_sql_revoke(struct hfi_store *store, const char *name, int64_t token, bool now,
                         const struct hfi_call *call);

/* As hfi_sql_outcome(), for a routine that asks for `limit` and may find that in `detail`. */
hf_status hfi_sql_outcome_with_limit(const struct hfi_sql_cell *row,
                                     const struct hfi_sql_cell *detail, const char *name,
                                     uint32_t limit);

/* The parts of the first two, for batches. */

enum { HFI_SQL_CLAIM_VALUES = 14, HFI_SQL_CLAIM_COLUMNS = 6 };
enum { HFI_SQL_RELEASE_VALUES = 4, HFI_SQL_RELEASE_COLUMNS = 2 };

/* Gives a claim that may queue its state. */
hf_status hfi_sql_prepare_claim(struct hfi_claim *claim, const struct hfi_ask *ask);

/* Counts claims that are about to be sent, and says how many expired rows they should delete. */
int64_t hfi_sql_rows_to_sweep(struct hfi_sql *sql, size_t claims);

void hfi_sql_claim_values(struct hfi_sql_value *values, const struct hfi_store *store,
                          const struct hfi_claim *claim, const struct hfi_ask *ask, int64_t sweep);
void hfi_sql_release_values(struct hfi_sql_value *values, const struct hfi_store *store,
                            const struct hfi_claim *claim);

/* The status and answer for the row that the claim routine gave. */
hf_status hfi_sql_read_claim(struct hfi_sql *sql, const struct hfi_sql_cell *row,
                             const struct hfi_claim *claim, const struct hfi_ask *ask,
                             struct hfi_answer *answer);

#endif
