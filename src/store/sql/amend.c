#include "store/sql/amend.h"

#include "store/sql/locks.h"

static const char amend_source[] =
#include "amend.sql.inc"
    ;

static const struct hfi_sql_routine routine = {HFI_SQL_AMEND, "holdfast_v1_amend", amend_source,
                                               NULL};

const struct hfi_sql_part hfi_sql_amend_part = {"", &routine, 1};

enum column { DETAIL = HFI_SQL_OUTCOME_COLUMN + 1, COLUMNS };

hf_status hfi_sql_amend(struct hfi_store *store, const struct hfi_claim *claim,
                        const struct hfi_amendment *amendment, const struct hfi_call *call)
{
    const struct hfi_sql_value values[] = {
        HFI_SQL_NAME(store, claim->name),
        hfi_sql_string(HFI_SQL_TEXT, claim->id),
        hfi_sql_number(claim->token),
        hfi_sql_number(amendment->lease_ms * 1000),
        hfi_sql_number(amendment->share),
        hfi_sql_number(amendment->limit),
        hfi_sql_number(amendment->label != NULL),
        hfi_sql_string(HFI_SQL_BYTES, amendment->label ? amendment->label : ""),
    };
    struct hfi_sql_request request = {.routine = &routine,
                                      .part = &hfi_sql_amend_part,
                                      HFI_SQL_VALUES(values),
                                      .columns = COLUMNS,
                                      .once = amendment->lease_ms != 0,
                                      .lease_ms = amendment->lease_ms};
    struct hfi_sql_result result;
    hf_status status = hfi_sql_run(store, &request, &result, call);
    if (status == HF_OK) {
        const struct hfi_sql_cell *row = hfi_sql_row(&result, 0);
        status = hfi_sql_outcome_with_limit(row, &row[DETAIL], claim->name, amendment->limit);
    } else if (status == HF_INVALID && amendment->share) {
        status = HF_IN_DOUBT; /* it may be what followed the commit that failed */
    }
    hfi_sql_result_free(&result);
    return status;
}
