/* Prepared calls of the routines that every task needs, which the server then need not parse or
 * plan.
 *
 * The settings that go with each plain call are then the session's. So this is only for a
 * connection that leads straight to the server, and that has shown itself to be busy. */
#include <inttypes.h>
#include <stdlib.h>

#include "store/sql/postgres/postgres.h"

enum { BUSY_CALLS = 32 };

/* A prepared call is several messages, and between two of them its transaction is open. So they
 * must fit one write and one packet, which a client that freezes cannot leave half sent. */
enum { VALUES_SIZE_MAX = 1000, SIZE_OF_A_NUMBER = 24 };

static bool is_frequent(const struct hfi_sql_routine *routine)
{
    return routine->id == HFI_SQL_TASK_ADD || routine->id == HFI_SQL_TASK_TAKE ||
           routine->id == HFI_SQL_TASK_RELEASE;
}

static bool fits(const struct hfi_sql_value *values, size_t count)
{
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += values[i].size + SIZE_OF_A_NUMBER;
    return size <= VALUES_SIZE_MAX;
}

static hf_status prepare(struct hfi_sql_connection *connection,
                         const struct hfi_sql_routine *routine, size_t count,
                         const struct hfi_call *call)
{
    struct hfi_sql_text text = {0};
    hfi_sql_add(&text,
                "SET default_transaction_isolation = 'read committed';SET synchronous_commit = on;"
                "SET client_min_messages = warning;SET statement_timeout = %" PRId64 ";"
                "PREPARE %s AS SELECT %s",
                hfi_postgres_routine_ms(connection), routine->name, routine->name);
    for (size_t i = 0; i < count; i++)
        hfi_sql_add(&text, "%c$%zu", i ? ',' : '(', i + 1);
    hfi_sql_add(&text, ")");
    hf_status status = hfi_sql_text_status(&text);
    if (status == HF_OK)
        status = hfi_sql_query(connection, text.data, NULL, 0, NULL, call);
    free(text.data);
    return status;
}

hf_status hfi_postgres_prepare(struct hfi_sql_connection *connection,
                               const struct hfi_sql_routine *routine,
                               const struct hfi_sql_value *values, size_t count, bool *prepared,
                               const struct hfi_call *call)
{
    struct hfi_postgres_connection *own = (struct hfi_postgres_connection *)connection;
    *prepared = false;
    if (own->prepared.never || !is_frequent(routine) || !fits(values, count) ||
        (own->prepared.calls < BUSY_CALLS && ++own->prepared.calls < BUSY_CALLS))
        return HF_OK;
    hf_status status = HF_OK;
    if (!own->prepared.routines[routine->id]) {
        bool pooled;
        status = hfi_postgres_is_pooled(connection, &pooled, call);
        if (status == HF_OK && !pooled)
            status = prepare(connection, routine, count, call);
        own->prepared.never = status != HF_OK || pooled;
        own->prepared.routines[routine->id] = true;
    }
    *prepared = !own->prepared.never;
    return status;
}
