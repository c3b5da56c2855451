/* Calling routines. Each request is one message, which the server runs as one transaction. */
#include <inttypes.h>
#include <stdlib.h>

#include "store/sql/postgres/postgres.h"
#include "store/sql/request.h"

/* The routines need each statement to see what was committed while they waited for their bucket.
 * Whatever the role's settings, the commit waits for a synchronous standby unless the routine says
 * otherwise, and the warning that it stopped waiting is sent. */
#define BEGIN_CALL                                                                                 \
    "SET TRANSACTION ISOLATION LEVEL READ COMMITTED;SET LOCAL synchronous_commit = on;"            \
    "SET LOCAL client_min_messages = warning;"

/* How long many calls may take, waits for row locks included. A limit on the waits alone is not to
 * be had, because the routines set their own. This one does not cover the commit. */
enum { MANY_CALLS_MS = 200 };

static size_t count_fields(const char *record)
{
    size_t count = 1;
    for (const char *comma = record; (comma = strchr(comma, ',')); comma++)
        count++;
    return count;
}

/* An OUT variable is a number or a word, or else bytes, which come as "\\x00ff" with the quotes. */
static bool add_field(struct hfi_sql_result *result, char *field, size_t size)
{
    if (size < strlen("\"\\\\x\"") || *field != '"')
        return hfi_sql_result_add(result, size ? HFI_SQL_TEXT : HFI_SQL_NULL, field, size);
    field[size - 1] = '\0';
    unsigned char *bytes = PQunescapeBytea((unsigned char *)field + strlen("\"\\"), &size);
    bool added = bytes && hfi_sql_result_add(result, HFI_SQL_BYTES, bytes, size);
    PQfreemem(bytes);
    return added;
}

/* Reads rows that each came as one value, such as "(1,ok,,5)", which the server makes with much
 * less work than columns. */
static hf_status split_records(const struct hfi_sql_result *whole, struct hfi_sql_result *result)
{
    if (whole->rows == 0 || whole->columns != 1)
        return hfi_sql_malformed();
    bool added = true;
    for (size_t row = 0; row < whole->rows && added; row++) {
        char *record = hfi_sql_row(whole, row)->data;
        if (!record || *record != '(' || (row > 0 && count_fields(record) != result->columns))
            return hfi_sql_malformed();
        result->columns = count_fields(record);
        for (size_t i = 0; row == 0 && i < result->columns && added; i++)
            added = hfi_sql_result_add(result, HFI_SQL_NULL, NULL, 0); /* nobody reads the names */
        for (size_t i = 0; i < result->columns && added; i++) {
            size_t size = strcspn(++record, ",)");
            added = add_field(result, record, size);
            record += size;
        }
    }
    return added ? HF_OK : hfi_no_memory();
}

/* Frees `whole`, which a request has given with that status. */
static hf_status split(struct hfi_sql_connection *connection, hf_status status,
                       struct hfi_sql_result *whole, struct hfi_sql_result *result)
{
    if (status == HF_OK && (status = split_records(whole, result)) != HF_OK)
        connection->fault = HFI_SQL_LOST;
    hfi_sql_result_free(whole);
    return status;
}

/* Frees the text. */
static hf_status run(struct hfi_sql_connection *connection, struct hfi_sql_text *text,
                     struct hfi_sql_result *result, const struct hfi_call *call)
{
    hf_status status = hfi_sql_text_status(text);
    struct hfi_sql_result whole = {0};
    if (status == HF_OK)
        status = hfi_postgres_query(connection, text->data, NULL, 0, &whole, call);
    free(text->data);
    return split(connection, status, &whole, result);
}

hf_status hfi_postgres_call(struct hfi_sql_connection *connection,
                            const struct hfi_sql_routine *routine,
                            const struct hfi_sql_value *values, size_t count,
                            struct hfi_sql_result *result, const struct hfi_call *call)
{
    bool prepared;
    hf_status status = hfi_postgres_prepare(connection, routine, values, count, &prepared, call);
    if (status != HF_OK)
        return status;
    if (prepared) {
        struct hfi_sql_result whole = {0};
        status = hfi_postgres_execute(connection, routine->name, values, count, &whole, call);
        return split(connection, status, &whole, result);
    }
    struct hfi_sql_text text = {0};
    hfi_sql_add(&text, BEGIN_CALL "SET LOCAL statement_timeout = %" PRId64 ";SELECT %s",
                hfi_postgres_routine_ms(connection), routine->name);
    hfi_sql_add_arguments(&text, connection->sql, values, count);
    if (connection->confirm_reads) /* locking the bucket has given the commit something to log */
        hfi_sql_add(&text, ";SELECT set_config('synchronous_commit', 'on', true)"
                           " WHERE current_setting('synchronous_standby_names') <> ''");
    return run(connection, &text, result, call);
}

static const struct hfi_sql_value *value_at(const struct hfi_sql_calls *calls, size_t row,
                                            size_t column)
{
    return &calls->values[row * calls->width + column];
}

/* The server parses a value that all the calls share only once. What the tests of locks use is
 * always listed. */
static bool is_listed(const struct hfi_sql_calls *calls, size_t column)
{
    const struct hfi_sql_value *first = value_at(calls, 0, column);
    for (size_t row = 1; row < calls->count; row++) {
        const struct hfi_sql_value *value = value_at(calls, row, column);
        if (value->number != first->number || value->size != first->size ||
            (value->size > 0 && memcmp(value->data, first->data, value->size) != 0))
            return true;
    }
    return column == HFI_SQL_BUCKET_VALUE || (column == HFI_SQL_NAME_VALUE && calls->test_claims);
}

/* Adds "VALUES (...), ...". The first row gives the columns their types. */
static void add_rows(struct hfi_sql_text *text, const struct hfi_sql *sql,
                     const struct hfi_sql_calls *calls, const bool *listed)
{
    for (size_t row = 0; row < calls->count; row++) {
        const char *before = row ? "),(" : "VALUES (";
        for (size_t column = 0; column < calls->width; column++) {
            if (!listed[column])
                continue;
            const struct hfi_sql_value *value = value_at(calls, row, column);
            hfi_sql_add_bytes(text, before, strlen(before));
            hfi_sql_add_argument(text, sql, value);
            if (row == 0)
                hfi_sql_add(text, "::%s", hfi_postgres_type(value->type));
            before = ",";
        }
    }
    hfi_sql_add(text, ")");
}

/* Adds the condition that the row's bucket is free. The subquery runs once, when it is first
 * needed, which is after any wait for the first call's bucket. */
static void add_bucket_test(struct hfi_sql_text *text, const struct hfi_sql_calls *calls)
{
    if (calls->first_waits)
        hfi_sql_add(text, "v%d = %" PRId64 " OR ", HFI_SQL_BUCKET_VALUE,
                    value_at(calls, 0, HFI_SQL_BUCKET_VALUE)->number);
    hfi_sql_add(text, "v%d = ANY (ARRAY(SELECT bucket FROM holdfast_buckets WHERE bucket = ANY ('",
                HFI_SQL_BUCKET_VALUE);
    for (size_t row = 0; row < calls->count; row++)
        hfi_sql_add(text, "%c%" PRId64, row ? ',' : '{',
                    value_at(calls, row, HFI_SQL_BUCKET_VALUE)->number);
    hfi_sql_add(text, "}') FOR UPDATE SKIP LOCKED))");
}

/* Adds "AND nobody else has locked a claim of the row's name". This subquery too runs once. */
static void add_claims_test(struct hfi_sql_text *text, const struct hfi_sql *sql,
                            const struct hfi_sql_calls *calls)
{
    hfi_sql_add(text, " AND v%d <> ALL (ARRAY(SELECT name FROM holdfast_claims AS c WHERE space = ",
                HFI_SQL_NAME_VALUE);
    hfi_sql_add_argument(text, sql, value_at(calls, 0, HFI_SQL_SPACE_VALUE));
    for (size_t row = 0; row < calls->count; row++) {
        hfi_sql_add(text, "%s", row ? "," : " AND name IN (");
        hfi_sql_add_argument(text, sql, value_at(calls, row, HFI_SQL_NAME_VALUE));
    }
    hfi_sql_add(text, ") AND NOT EXISTS (SELECT FROM holdfast_claims WHERE (space, name, token) = "
                      "(c.space, c.name, c.token) FOR UPDATE SKIP LOCKED)))");
}

/* SELECT CASE WHEN the bucket is free THEN routine(v1, ...) ELSE skipped END FROM (VALUES ...) */
hf_status hfi_postgres_call_many(struct hfi_sql_connection *connection,
                                 const struct hfi_sql_calls *calls, struct hfi_sql_result *result,
                                 const struct hfi_call *call)
{
    struct hfi_sql_text text = {0};
    hfi_sql_add(&text, BEGIN_CALL "SET LOCAL statement_timeout = %d;SELECT CASE WHEN ",
                MANY_CALLS_MS);
    add_bucket_test(&text, calls);
    if (calls->test_claims)
        add_claims_test(&text, connection->sql, calls);
    hfi_sql_add(&text, " THEN %s", calls->routine->name);
    bool listed[HFI_SQL_VARIABLES_MAX];
    for (size_t column = 0; column < calls->width; column++) {
        listed[column] = is_listed(calls, column);
        hfi_sql_add(&text, "%c", column ? ',' : '(');
        if (listed[column])
            hfi_sql_add(&text, "v%zu", column);
        else
            hfi_sql_add_argument(&text, connection->sql, value_at(calls, 0, column));
    }
    hfi_sql_add(&text, ")::TEXT ELSE '(," HFI_SQL_SKIPPED);
    for (size_t i = HFI_SQL_OUTCOME_COLUMN + 1; i < calls->columns; i++)
        hfi_sql_add(&text, ",");
    hfi_sql_add(&text, ")' END FROM (");
    add_rows(&text, connection->sql, calls, listed);
    const char *before = ") AS calls (";
    for (size_t column = 0; column < calls->width; column++) {
        if (listed[column]) {
            hfi_sql_add(&text, "%sv%zu", before, column);
            before = ",";
        }
    }
    /* A claim that changes nothing turns the wait off, and must not do so for the grants. */
    bool durable = calls->routine->id != HFI_SQL_RELEASE;
    hfi_sql_add(&text, ");SET LOCAL statement_timeout = 0%s",
                durable ? ";SET LOCAL synchronous_commit = on" : "");
    return run(connection, &text, result, call);
}
