/* teller_agent URL: as row_agent, for several rows and for a connection of its own. A value is a
 * number, text or null. */
#include <holdfast/admin.h>
#include <holdfast/record.h>
#include <holdfast/row.h>
#include <stdlib.h>

#include "agent_cancel.h"
#include "agent_io.h"
#include "exceptions.h"
#include "own_connection.h"

enum { COLUMNS_MAX = 4 };

static hf_connection own;
static int calls;

static const char *text_of(json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static size_t columns_of(json_t *object, hf_column columns[COLUMNS_MAX])
{
    size_t count = 0;
    const char *name;
    json_t *value;
    json_object_foreach(object, name, value)
    {
        columns[count++] = json_is_integer(value)
                               ? hf_column_integer(name, json_integer_value(value))
                               : hf_column_text(name, json_string_value(value));
    }
    return count;
}

static void add_to(hf_row *row, json_t *amounts)
{
    hf_column columns[COLUMNS_MAX];
    for (size_t i = columns_of(amounts, columns); i-- > 0;) {
        int64_t number = 0;
        hf_row_get_integer(row, columns[i].name, &number);
        hf_row_set(row, hf_column_integer(columns[i].name, number + columns[i].integer));
    }
}

/* It ignores every failure, which the library must not. Any request ends a pause. */
static hf_status change_rows(hf_rows *rows, void *arg)
{
    (void)arg;
    size_t index;
    json_t *value;
    json_array_foreach(field("rows"), index, value)
        add_to(hf_rows_get(rows, index), json_object_get(value, "add"));
    json_array_foreach(field("insert"), index, value)
    {
        hf_column columns[COLUMNS_MAX];
        size_t count = columns_of(json_object_get(value, "values"), columns);
        hf_rows_insert(rows, text_of(value, "table"), columns, count);
    }
    if (field("get"))
        hf_rows_get(rows, (size_t)json_integer_value(field("get")));
    if (field("run"))
        json_object_set_new(reply, "rows", own_run(own, json_string_value(field("run"))));
    if (++calls == 1 && json_is_true(field("pause"))) {
        print(json_pack("{ss}", "status", "PAUSED"));
        json_decref(read_request());
    }
    if (json_is_true(field("throws")))
        throw_exception();
    return json_is_true(field("refuse")) ? HF_NOT_OWNER : HF_OK;
}

/* The agent's connection, unless the request asks for a bad one. */
static hf_connection connection(void)
{
    static void *state[256];
    static void *oracles[256] = {state}; /* its first field does not lead back to it */
    const char *bad = field("bad") ? json_string_value(field("bad")) : "";
    if (strcmp(bad, "null") == 0)
        return (hf_connection){own.driver, NULL};
    if (strcmp(bad, "driver") == 0)
        return (hf_connection){HF_DRIVER_NONE, own.handle};
    return strcmp(bad, "oracle") == 0 ? hf_connection_mysql((void *)oracles) : own;
}

/* rows, inside, wait, the options; and for the callback insert, get, run, pause, throws, refuse.
 * Each of the rows has the fields of a ref, and `add`. */
static hf_status update(void)
{
    static hf_column keys[HF_ROWS_MAX + 1][COLUMNS_MAX];
    static hf_row_ref refs[HF_ROWS_MAX + 1];
    size_t i;
    json_t *row;
    json_array_foreach(field("rows"), i, row)
    {
        refs[i] = hf_row_at(text_of(row, "table"), keys[i],
                            columns_of(json_object_get(row, "key"), keys[i]));
        refs[i].schema = text_of(row, "schema");
        refs[i].version_column = text_of(row, "version_column");
        refs[i].fence_column = text_of(row, "fence_column");
        refs[i].fence = json_integer_value(json_object_get(row, "fence"));
    }
    hf_row_options options = HF_ROW_OPTIONS_INIT;
    options.strategy = json_is_true(field("optimistic")) ? HF_ROW_OPTIMISTIC : HF_ROW_PESSIMISTIC;
    options.version_column = json_string_value(field("version_column"));
    options.cancel = json_is_true(field("cancellable")) ? cancel : NULL;
    size_t count = json_array_size(field("rows"));
    int64_t wait = json_integer_value(field("wait"));
    return json_is_true(field("inside"))
               ? hf_rows_update_in(connection(), refs, count, wait, &options, change_rows, NULL)
               : hf_rows_update(client, refs, count, wait, &options, change_rows, NULL);
}

static hf_status throw_at_row(hf_row *row, void *arg)
{
    (void)arg;
    hf_row_set(row, hf_column_integer("balance", 0));
    throw_exception();
    return HF_OK;
}

static void throw_at_warning(const char *problem, const char *mend, void *arg)
{
    (void)problem;
    (void)mend;
    (void)arg;
    throw_exception();
}

static hf_status throw_at_record(const hf_record *current, const void **value, size_t *size,
                                 void *arg)
{
    (void)arg;
    *value = current->value;
    *size = 0;
    throw_exception();
    return HF_OK;
}

static hf_status serve(void)
{
    hf_column first = hf_column_integer("id", 1);
    if (is_call("update"))
        return update();
    if (is_call("fence"))
        return hf_fence_check(connection(), json_string_value(field("name")),
                              json_integer_value(field("token")),
                              json_integer_value(field("wait")));
    if (is_call("throw_at_row"))
        return hf_row_update(client, json_string_value(field("table")), &first, 1, HF_FOREVER, NULL,
                             throw_at_row, NULL);
    if (is_call("throw_at_warning"))
        return hf_diagnose(client, throw_at_warning, NULL);
    if (is_call("throw_at_record"))
        return hf_record_update(client, "k", 0, 0, throw_at_record, NULL, NULL);
    if (is_call("put"))
        return hf_record_put(client, "k", "v", 1, HF_VERSION_ANY, 0, NULL);
    own_serve(&own);
    return HF_OK;
}

/* Every reply says whether the call `threw`, and how many `calls` of change_rows() it made. */
int main(int argc, char **argv)
{
    reply = json_object();
    if (argc != 2)
        abort();
    cancel_on_signal();
    send_reply(hf_open(argv[1], &client));
    for (; (request = read_request()); json_decref(request)) {
        hf_status status = HF_OK;
        calls = 0;
        json_object_set_new(reply, "threw", json_boolean(!returns(serve, &status)));
        json_object_set_new(reply, "calls", json_integer(calls));
        send_reply(status);
    }
    own_close(own);
    hf_close(client);
    return 0;
}
