#include "store/sql/connection.h"

#include <inttypes.h>
#include <poll.h>

#include "net/net.h"

/* Only a routine may stay connected after its caller has left, since it ends its own transaction.
 * One that is killed on Oracle's MySQL does not, so hfi_pool_tidy() closes it. */
hf_status hfi_sql_wait(struct hfi_sql_connection *connection, int fd, short events,
                       const struct hfi_call *call)
{
    hf_status status = hfi_wait_fd(fd, events, call);
    if (status == HF_OK || !connection->routine_sent || events != POLLIN)
        return status;
    /* After a wait of most of a timeout, it is the connection that is suspect. */
    int64_t timeout_ms = connection->sql->store.timeout_ms;
    if (hfi_now() < hfi_after(connection->routine_sent, timeout_ms / 2)) {
        connection->abandoned.until = hfi_after(connection->routine_sent, timeout_ms);
        connection->abandoned.fd = fd;
    }
    return status;
}

bool hfi_sql_drain(void *taken, const struct hfi_call *call)
{
    struct hfi_sql_connection *connection = taken;
    if (!hfi_readable(connection->abandoned.fd))
        return false;
    connection->abandoned.until = 0;
    connection->fault = HFI_SQL_NO_FAULT;
    struct hfi_sql_result reply = {0};
    hf_status status = connection->sql->dialect->read_reply(connection, &reply, call);
    hfi_sql_result_free(&reply);
    return status == HF_OK;
}

hf_status hfi_sql_query(struct hfi_sql_connection *connection, const char *statement,
                        const struct hfi_sql_value *values, size_t count,
                        struct hfi_sql_result *result, const struct hfi_call *call)
{
    struct hfi_sql_result rows = {0};
    hf_status status;
    static const struct hfi_call endless = {.deadline = HFI_NEVER};
    if (connection->borrowed) /* to abandon a statement would ruin it for its owner */
        call = &endless;
    if (connection->fault >= HFI_SQL_READ_ONLY && !connection->borrowed) {
        status = hfi_sql_fail(connection, HFI_SQL_UNSENT, "the connection was lost");
    } else {
        connection->fault = HFI_SQL_NO_FAULT;
        hfi_count_round_trip(&connection->sql->store);
        status = connection->sql->dialect->query(connection, statement, values, count, &rows, call);
    }
    if (status != HF_OK || !result)
        hfi_sql_result_free(&rows);
    if (result)
        *result = rows;
    return status;
}

hf_status hfi_sql_ask_server(struct hfi_sql_connection *connection, const char *query,
                             struct hfi_sql_result *result, const struct hfi_call *call)
{
    connection->routine_sent = hfi_now();
    hf_status status = hfi_sql_query(connection, query, NULL, 0, result, call);
    connection->routine_sent = 0;
    return status;
}

static void tidy(struct hfi_sql_connection *connection, const char *statement, struct hfi_call call)
{
    enum hfi_sql_fault fault = connection->fault;
    if (fault >= HFI_SQL_READ_ONLY)
        return;
    char message[HFI_MESSAGE_SIZE];
    hfi_save_error(message);
    bool done = hfi_sql_query(connection, statement, NULL, 0, NULL, &call) == HF_OK;
    connection->fault = done ? fault : HFI_SQL_UNSENT;
    hfi_set_error("%s", message);
}

void hfi_sql_tidy(struct hfi_sql_connection *connection, const char *statement)
{
    tidy(connection, statement, hfi_store_own_call(&connection->sql->store, NULL));
}

void hfi_sql_roll_back(struct hfi_sql_connection *connection)
{
    if (connection->sql->dialect->in_transaction(connection))
        tidy(connection, "ROLLBACK", hfi_store_call(&connection->sql->store));
}

hf_status hfi_sql_fail(struct hfi_sql_connection *connection, enum hfi_sql_fault fault,
                       const char *message)
{
    connection->fault = fault;
    hfi_set_error("%s", message);
    switch (fault) {
    case HFI_SQL_NO_TABLE:
    case HFI_SQL_NO_COLUMN:
    case HFI_SQL_REFUSED:
        return HF_INVALID;
    case HFI_SQL_DENIED:
        return HF_DENIED;
    case HFI_SQL_NO_MEMORY:
        return hfi_no_memory();
    case HFI_SQL_UNSENT:
    case HFI_SQL_LOST:
        return HF_UNAVAILABLE;
    case HFI_SQL_NO_ROOM:
        connection->sql->room.used_percent = 100;
        connection->sql->room.learnt = hfi_now();
        connection->sql->room.refusals++;
        break;
    default:
        break;
    }
    hfi_reached(&connection->sql->store); /* the database has answered */
    return HF_UNAVAILABLE;
}

hf_status hfi_sql_lose_reply(struct hfi_sql_connection *connection)
{
    connection->fault = HFI_SQL_LOST;
    return hfi_no_memory();
}

void hfi_sql_add_identifier(struct hfi_sql_text *text, const struct hfi_sql *sql, const char *name)
{
    const char *quote = &sql->dialect->quote;
    hfi_sql_add_bytes(text, quote, 1);
    for (; *name; name++) {
        if (*name == *quote)
            hfi_sql_add_bytes(text, quote, 1);
        hfi_sql_add_bytes(text, name, 1);
    }
    hfi_sql_add_bytes(text, quote, 1);
}

void hfi_sql_add_binary(struct hfi_sql_text *text, const struct hfi_sql *sql, const void *bytes,
                        size_t size)
{
    const struct hfi_sql_hex *hex = &sql->dialect->hex;
    hfi_sql_add_bytes(text, hex->before, strlen(hex->before));
    hfi_sql_add_hex(text, bytes, size);
    hfi_sql_add_bytes(text, hex->after, strlen(hex->after));
}

void hfi_sql_fill_in(struct hfi_sql_text *query, const struct hfi_sql *sql, const char *source,
                     const struct hfi_sql_value *values)
{
    for (const char *mark; (mark = strchr(source, '$')); source = mark + 2) {
        const struct hfi_sql_value *value = &values[mark[1] - '1'];
        hfi_sql_add_bytes(query, source, (size_t)(mark - source));
        if (value->type == HFI_SQL_NUMBER)
            hfi_sql_add(query, "%" PRId64, value->number);
        else if (value->type == HFI_SQL_BYTES)
            hfi_sql_add_binary(query, sql, value->data, value->size);
        else
            hfi_sql_add_bytes(query, value->data, value->size);
    }
    hfi_sql_add_bytes(query, source, strlen(source));
}
