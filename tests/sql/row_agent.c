/* row_agent URL: as tests/agent, for hf_row_update(), hf_schema() and what hf_shutdown() does to
 * them. SIGUSR2 shuts the client down. A value is a number, text, null or {"hex": BYTES}. */
#include <holdfast/admin.h>
#include <holdfast/record.h>
#include <holdfast/row.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent_cancel.h"
#include "agent_io.h"

enum { KEY_MAX = 40 };

/* Decoded bytes are kept in `value`. */
static hf_column column_of(const char *name, json_t *value)
{
    if (json_is_integer(value))
        return hf_column_integer(name, json_integer_value(value));
    if (!json_is_object(value)) {
        hf_column column = hf_column_text(name, json_string_value(value));
        column.size = json_string_length(value);
        return column;
    }
    json_t *hex = json_object_get(value, "hex");
    size_t size = json_string_length(hex) / 2;
    char *bytes = malloc(size + 1);
    for (size_t i = 0; i < size; i++) {
        const char *pair = json_string_value(hex) + 2 * i;
        bytes[i] = (char)strtol((char[]){pair[0], pair[1], '\0'}, NULL, 16);
    }
    json_t *decoded = json_stringn_nocheck(bytes, size);
    free(bytes);
    json_object_set_new(value, "bytes", decoded);
    return hf_column_bytes(name, json_string_value(decoded), size);
}

static json_t *read_as_hex(hf_row *row, const char *name)
{
    const char *data;
    size_t size;
    if (hf_row_get(row, name, &data, &size) != HF_OK || !data)
        return json_null();
    char *hex = calloc(1, 2 * size + 1);
    for (size_t i = 0; i < size; i++)
        snprintf(hex + 2 * i, 3, "%02x", (unsigned char)data[i]);
    json_t *value = json_string(hex);
    free(hex);
    return value;
}

/* It ignores every failure, which the library must not. Any request ends a pause, and "shutdown"
 * first shuts the client down. */
static hf_status change_row(hf_row *row, void *arg)
{
    int *calls = arg;
    size_t index;
    const char *name;
    json_t *value;
    json_t *values = json_array();
    json_object_set_new(reply, "values", values);
    json_array_foreach(field("get"), index, value)
        json_array_append_new(values, read_as_hex(row, json_string_value(value)));
    json_object_foreach(field("set"), name, value) hf_row_set(row, column_of(name, value));
    json_object_foreach(field("add"), name, value)
    {
        int64_t number;
        hf_row_get_integer(row, name, &number);
        hf_row_set(row, hf_column_integer(name, number + json_integer_value(value)));
    }
    if (++*calls == 1 && json_is_true(field("pause"))) {
        print(json_pack("{ss}", "status", "PAUSED"));
        json_t *next = read_request();
        if (next && strcmp(json_string_value(json_object_get(next, "call")), "shutdown") == 0)
            hf_shutdown(client);
        json_decref(next);
    }
    return json_is_true(field("refuse")) ? HF_BUSY : HF_OK;
}

/* table, key, wait, the options; and for the callback get, set, add, pause, refuse -> values, calls
 */
static hf_status update(void)
{
    hf_row_options options = HF_ROW_OPTIONS_INIT;
    options.strategy = json_is_true(field("optimistic")) ? HF_ROW_OPTIMISTIC : HF_ROW_PESSIMISTIC;
    options.schema = json_string_value(field("schema"));
    options.version_column = json_string_value(field("version_column"));
    options.fence_column = json_string_value(field("fence_column"));
    options.fence = json_integer_value(field("fence"));
    options.cancel = cancel;

    hf_column key[KEY_MAX];
    size_t count = 0;
    const char *name;
    json_t *value;
    json_object_foreach(field("key"), name, value) key[count++] = column_of(name, value);
    int calls = 0;
    hf_status status =
        hf_row_update(client, json_string_value(field("table")), key, count,
                      json_integer_value(field("wait")), &options, change_row, &calls);
    json_object_set_new(reply, "calls", json_integer(calls));
    return status;
}

/* -> sql */
static hf_status schema(void)
{
    char *sql = NULL;
    hf_status status = hf_schema(client, &sql);
    json_object_set_new(reply, "sql", json_string(sql ? sql : ""));
    free(sql);
    return status;
}

/* One hold at a time: lock (name), renew and unlock. Also put (key). */
static hf_status serve(void)
{
    static hf_hold hold;
    if (is_call("lock"))
        return hf_lock(client, json_string_value(field("name")), HF_TRY, NULL, &hold);
    if (is_call("renew"))
        return hf_renew(hold);
    if (is_call("unlock"))
        return hf_unlock(hold);
    if (is_call("put"))
        return hf_record_put(client, json_string_value(field("key")), "v", 1, HF_VERSION_ANY, 0,
                             NULL);
    return is_call("schema") ? schema() : update();
}

static sigset_t just_sigusr2;

static void *shut_down_on_signal(void *arg)
{
    int number;
    sigwait(&just_sigusr2, &number);
    hf_shutdown(client);
    return arg;
}

int main(int argc, char **argv)
{
    reply = json_object();
    cancel_on_signal();
    sigemptyset(&just_sigusr2);
    sigaddset(&just_sigusr2, SIGUSR2);
    pthread_sigmask(SIG_BLOCK, &just_sigusr2, NULL);
    send_reply(hf_open(argc > 1 ? argv[1] : NULL, &client));
    pthread_t stopper;
    if (pthread_create(&stopper, NULL, shut_down_on_signal, NULL) != 0)
        abort();
    for (; (request = read_request()); json_decref(request))
        send_reply(serve());
    kill(getpid(), SIGUSR2);
    pthread_join(stopper, NULL);
    hf_close(client);
    return 0;
}
