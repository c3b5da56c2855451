#include "store/sql/withdraw.h"

#include "store/sql/locks.h"

static const char withdraw_source[] =
#include "withdraw.sql.inc"
    ;

static const struct hfi_sql_routine routine = {HFI_SQL_WITHDRAW, "holdfast_v1_withdraw",
                                               withdraw_source, NULL};

const struct hfi_sql_part hfi_sql_withdraw_part = {"", &routine, 1};

hf_status hfi_sql_withdraw(struct hfi_store *store, const struct hfi_claim *claim,
                           const struct hfi_call *call)
{
    struct hfi_sql_value values[HFI_SQL_RELEASE_VALUES];
    hfi_sql_release_values(values, store, claim);
    struct hfi_sql_request request = {
        .routine = &routine, .part = &hfi_sql_withdraw_part, HFI_SQL_VALUES(values)};
    return hfi_sql_run_for_outcome(store, request, call);
}
