#include "store/sql/seats.h"

#include <inttypes.h>

static const char claim_source[] =
#include "claim_seats.sql.inc"
    ;
static const char release_source[] =
#include "release_seats.sql.inc"
    ;
static const char find_source[] =
#include "find_seats.sql.inc"
    ;

static const struct hfi_sql_macro pieces[] = {{"find_seats", find_source}, {NULL, NULL}};

enum { CLAIM, RELEASE };

static const struct hfi_sql_routine routines[] = {
    [CLAIM] = {HFI_SQL_CLAIM_SEATS, "holdfast_v1_claim_seats", claim_source, pieces},
    [RELEASE] = {HFI_SQL_RELEASE_SEATS, "holdfast_v1_release_seats", release_source, pieces},
};

const struct hfi_sql_part hfi_sql_seats_part = {"", routines, sizeof routines / sizeof *routines};

hf_status hfi_sql_claim_seats(struct hfi_store *store, const struct hfi_claim *claim,
                              struct hfi_sql_request request, struct hfi_sql_result *result,
                              const struct hfi_call *call)
{
    char ids[HF_PERMITS_MAX * HFI_CLAIM_ID_LENGTH + 1];
    char *end = ids;
    for (uint32_t index = claim->permits; index-- > 0;) {
        struct hfi_claim seat = hfi_claim_seat(claim, index);
        end = stpcpy(end, seat.id);
    }
    struct hfi_sql_value values[HFI_SQL_VARIABLES_MAX];
    memcpy(values, request.values, request.count * sizeof *values);
    values[request.count++] = hfi_sql_number(hfi_claim_is_keyed(claim));
    values[request.count++] = hfi_sql_string(HFI_SQL_TEXT, ids);
    request.values = values;
    request.routine = &routines[CLAIM];
    request.part = &hfi_sql_seats_part;
    hf_status status = hfi_sql_run(store, &request, result, call);
    if (status != HF_OK)
        return status;
    const struct hfi_sql_cell *row = hfi_sql_row(result, 0);
    const char *outcome = row[HFI_SQL_OUTCOME_COLUMN].data;
    if (outcome && strcmp(outcome, "permits") == 0)
        return hfi_fail(
            HF_INVALID, "this id holds '%s' already, with permits: %" PRId64 ", not %" PRIu32,
            claim->name, hfi_sql_cell_number(&row[request.columns - 1], 0), claim->permits);
    return HF_OK;
}

hf_status hfi_sql_release_seats(struct hfi_store *store, const struct hfi_claim *claim,
                                const struct hfi_call *call)
{
    const struct hfi_sql_value values[] = {
        HFI_SQL_NAME(store, claim->name), hfi_sql_string(HFI_SQL_TEXT, claim->id),
        hfi_sql_number(claim->permits), hfi_sql_number(hfi_seats_match(claim))};
    struct hfi_sql_request request = {
        .routine = &routines[RELEASE], .part = &hfi_sql_seats_part, HFI_SQL_VALUES(values)};
    return hfi_sql_run_for_outcome(store, request, call);
}
