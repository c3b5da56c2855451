#include "store/sql/collections/write.h"

#include <inttypes.h>

#include "base/process.h"
#include "store/sql/request.h"

/* A call of a routine, whose own inputs follow those that all three have. */
struct change {
    enum hfi_sql_kind kind;
    const char *action;
    bool creates; /* it succeeds on a collection that is absent */
    struct hfi_sql_value inputs[3];
};

static struct change to_list(const char *action, bool creates, struct hfi_bytes value,
                             int64_t index)
{
    return (struct change){
        HFI_SQL_A_LIST,
        action,
        creates,
        {hfi_sql_bytes_value(value), hfi_sql_number(hfi_sql_digest(value)), hfi_sql_number(index)}};
}

static struct change to_entry(enum hfi_sql_kind kind, const char *action, struct hfi_bytes key,
                              struct hfi_bytes value)
{
    return (struct change){kind,
                           action,
                           strcmp(action, "remove") != 0,
                           {hfi_sql_bytes_value(key), hfi_sql_number(hfi_sql_digest(key)),
                            hfi_sql_bytes_value(value)}};
}

static struct change to_counter(const char *action, int64_t operand, int64_t lowest,
                                int64_t highest)
{
    return (struct change){
        HFI_SQL_A_COUNTER,
        action,
        lowest <= 0 && highest >= 0,
        {hfi_sql_number(operand), hfi_sql_number(lowest), hfi_sql_number(highest)}};
}

static struct change change_for(const struct hfi_collection_request *asked)
{
    const struct hfi_bytes nothing = {"", 0};
    int64_t number = asked->number;
    switch (asked->action) {
    case HFI_LIST_PUSH_FRONT:
        return to_list("insert", true, asked->value, 0);
    case HFI_LIST_PUSH_BACK:
        return to_list("append", true, asked->value, 0);
    case HFI_LIST_POP_FRONT:
        return to_list("pop", false, nothing, 0);
    case HFI_LIST_POP_BACK:
        return to_list("pop", false, nothing, -1);
    case HFI_LIST_INSERT:
        return to_list("insert", number == 0, asked->value, number);
    case HFI_LIST_SET:
        return to_list("set", false, asked->value, number);
    case HFI_LIST_REMOVE:
        return to_list("remove", false, asked->value, 0);
    case HFI_LIST_REMOVE_AT:
        return to_list("remove_at", false, nothing, number);
    case HFI_SET_ADD:
        return to_entry(HFI_SQL_A_SET, "put", asked->value, nothing);
    case HFI_SET_REMOVE:
        return to_entry(HFI_SQL_A_SET, "remove", asked->value, nothing);
    case HFI_MAP_PUT:
        return to_entry(HFI_SQL_A_MAP, "put", asked->key, asked->value);
    case HFI_MAP_PUT_IF_ABSENT:
        return to_entry(HFI_SQL_A_MAP, "put_new", asked->key, asked->value);
    case HFI_MAP_REMOVE:
        return to_entry(HFI_SQL_A_MAP, "remove", asked->key, nothing);
    case HFI_COUNTER_ADD: /* to any value for which the sum fits */
        return to_counter("add", number, INT64_MIN - hfi_min(number, 0),
                          INT64_MAX - hfi_max(number, 0));
    case HFI_COUNTER_SET:
        return to_counter("set", number, INT64_MIN, INT64_MAX);
    default:
        return to_counter("set", number, asked->expected, asked->expected);
    }
}

enum { FORMAT, OUTCOME, KIND, RESULT, ELEMENT, COLUMNS };

static hf_status read_reply(const struct hfi_collection_request *asked, enum hfi_sql_kind kind,
                            struct hfi_sql_cell *row, struct hfi_collection_result *result)
{
    hf_status status = hfi_sql_check_kind(asked->name, &row[KIND], kind);
    if (status == HF_OK)
        status = hfi_sql_outcome(row);
    result->number = hfi_sql_cell_number(&row[RESULT], 0);
    if (status == HF_OK)
        result->element = hfi_sql_take_element(&row[ELEMENT]);
    if (status == HF_CONFLICT && asked->action == HFI_COUNTER_ADD)
        return hfi_fail(HF_INVALID,
                        "the counter '%s' holds %" PRId64 ", so adding %" PRId64
                        " would overflow 64 bits",
                        asked->name, result->number, asked->number);
    /* A counter that is absent is 0. */
    return status == HF_NOT_FOUND && kind == HFI_SQL_A_COUNTER ? HF_CONFLICT : status;
}

hf_status hfi_sql_change_collection(struct hfi_sql *sql, const struct hfi_collection_request *asked,
                                    struct hfi_collection_result *result,
                                    const struct hfi_call *call)
{
    struct change change = change_for(asked);
    const uint64_t new_id[] = {hfi_random(), hfi_random()};
    const struct hfi_sql_value values[] = {
        HFI_SQL_NAME(&sql->store, asked->name),
        hfi_sql_bytes_value((struct hfi_bytes){new_id, change.creates ? sizeof new_id : 0}),
        hfi_sql_string(HFI_SQL_TEXT, hfi_sql_kind_word(change.kind)),
        hfi_sql_string(HFI_SQL_TEXT, change.action),
        change.inputs[0],
        change.inputs[1],
        change.inputs[2],
    };
    struct hfi_sql_request request = {.routine = hfi_sql_routine_for(change.kind),
                                      .part = &hfi_sql_collections_part,
                                      .pool = &sql->collection_pool,
                                      HFI_SQL_VALUES(values),
                                      .columns = COLUMNS,
                                      .once = true,
                                      .heard_out = true,
                                      .takes = strcmp(change.action, "pop") == 0};
    struct hfi_sql_result reply;
    hf_status status = hfi_sql_run(&sql->store, &request, &reply, call);
    if (status == HF_OK)
        status = read_reply(asked, change.kind, hfi_sql_row(&reply, 0), result);
    hfi_sql_result_free(&reply);
    return status == HF_OK && request.takes && !result->element.data ? hfi_sql_malformed() : status;
}
