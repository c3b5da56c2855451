#include "store/sql/peers/exchange.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "store/sql/address.h"
#include "store/sql/checkout.h"
#include "store/sql/peers/dialect.h"
#include "store/sql/peers/owner.h"
#include "store/sql/routine.h"

/* A table can change under a running client, as it does from Spring 6 to 7. */
enum { SHAPE_LIFE_MS = 2000 };

enum { LONGEST_PAUSE_MS = 50, MACROS_MAX = 80, MILLISECOND_US = 1000 };

static const struct hfi_peer_zone utc = {.text = "+00:00"};

/* Java compares the times in its table as a wall clock shows them, so these do too. */
static const struct hfi_sql_macro common[] = {
    {"now", "{local}{utc}{end_local}"},
    /* Where the zone's clocks are about to change, only the later of the two is safe. */
    {"deadline", "(GREATEST({now} + {span}, {local}{utc} + {span}{end_local}) + {tick} - 1)"
                 " {div} {tick} * {tick}"},
    {"this_tick", "{time}{now} {div} {tick} * {tick}{end_time}"},
    {"new_deadline", "{time}{deadline}{end_time}"},
    {"later_deadline", "{time}GREATEST({own_end}, {deadline}){end_time}"},
    {"until_us", "COALESCE({micros}{until_column}{end_micros}, 0)"},
    {"since_us", "COALESCE({micros}{since_column}{end_micros}, 0)"},
    {"ours", "COALESCE(SUBSTR({owner_column}, 1, 4), '') = '" HFI_OWNER_MARK "'"},
    {"ends", "CASE WHEN {ours} THEN {own_end} ELSE {java_end} + {allowance} END"},
    {"live", "{ends} > {now}"},
    {"this_key", "{key_column} = {key} AND {in_region}"},
    {NULL, NULL},
};

/* MySQL may set a TIMESTAMP column to the present unless an UPDATE names it, so all name both. */
static const struct hfi_sql_macro shedlock[] = {
    {"in_region", "1 = 1"},
    {"unique_columns", "{key_column}"},
    {"own_end", "{until_us}"},
    {"java_end", "{until_us}"},
    {"more_columns", "{until_column}, {since_column}"},
    {"more_values", "{new_deadline}, {this_tick}"},
    {"start", "{until_column} = {new_deadline}, {since_column} = {this_tick}"},
    {"extend", "{until_column} = {later_deadline}, {since_column} = {since_column}"},
    {"set_deadline", "{until_column} = {new_deadline}, {since_column} = {since_column}"},
    {NULL, NULL},
};

/* Spring 6 takes any row whose CREATED_DATE is older than its own time to live. So holdfast writes
 * the end of its lease there, which keeps its holds safe whatever that time is. */
static const struct hfi_sql_macro spring[] = {
    {"in_region", "{region_column} = {region}"},
    {"unique_columns", "{key_column}, {region_column}"},
    {"own_end", "{since_us}"},
    {"start", "{set_deadline}"},
    {NULL, NULL},
};

static const struct hfi_sql_macro spring_6[] = {
    {"java_end", "{since_us} + {ttl}"},
    {"more_columns", "{region_column}, {since_column}"},
    {"more_values", "{region}, {new_deadline}"},
    {"extend", "{since_column} = {later_deadline}"},
    {"set_deadline", "{since_column} = {new_deadline}"},
    {NULL, NULL},
};

/* With ttl=, JVMs of both versions may be using the table. */
static const struct hfi_sql_macro spring_7[] = {
    {"java_end", "GREATEST({until_us}, CASE WHEN {ttl} > 0 THEN {since_us} + {ttl} ELSE 0 END)"},
    {"more_columns", "{region_column}, {since_column}, {until_column}"},
    {"more_values", "{region}, {new_deadline}, {new_deadline}"},
    {"extend", "{until_column} = {later_deadline}, {since_column} = {later_deadline}"},
    {"set_deadline", "{until_column} = {new_deadline}, {since_column} = {new_deadline}"},
    {NULL, NULL},
};

/* The macros of one statement. The first of a name counts. */
struct vocabulary {
    struct hfi_sql_macro macros[MACROS_MAX];
    struct hfi_sql_text texts[MACROS_MAX];
    size_t count;
};

static void define(struct vocabulary *words, const char *name, const char *text)
{
    words->macros[words->count++] = (struct hfi_sql_macro){name, text};
}

static void define_all(struct vocabulary *words, const struct hfi_sql_macro *macros)
{
    for (; macros->name; macros++)
        define(words, macros->name, macros->text);
}

/* Gives the place for the text of a macro, which expand() frees. */
static struct hfi_sql_text *compose(struct vocabulary *words, const char *name)
{
    define(words, name, NULL);
    return &words->texts[words->count - 1];
}

static void define_number(struct vocabulary *words, const char *name, int64_t number)
{
    hfi_sql_add(compose(words, name), "%" PRId64, number);
}

static void define_names(struct vocabulary *words, const struct hfi_peer_exchange *exchange)
{
    static const char *const columns[] = {"key_column", "until_column", "since_column",
                                          "owner_column", "region_column"};
    const struct hfi_peer_settings *settings = exchange->settings;
    for (size_t i = 0; i < HFI_PEER_COLUMNS; i++)
        hfi_sql_add_identifier(compose(words, columns[i]), exchange->sql, settings->columns[i]);
    struct hfi_sql_text *table = compose(words, "table");
    if (*settings->schema) {
        hfi_sql_add_identifier(table, exchange->sql, settings->schema);
        hfi_sql_add(table, ".");
    }
    hfi_sql_add_identifier(table, exchange->sql, settings->table);
    define(words, "schema_name", settings->schema);
    define(words, "table_name", settings->table);
}

const struct hfi_peer_zone *hfi_peer_zone(const struct hfi_peer_exchange *exchange)
{
    return exchange->shape.has_instants ? &utc : &exchange->settings->zone;
}

static void define_times(struct vocabulary *words, const struct hfi_peer_exchange *exchange)
{
    const struct hfi_peer_settings *settings = exchange->settings;
    const struct hfi_peer_zone *zone = hfi_peer_zone(exchange);
    define(words, "zone", zone->text);
    define(words, "local", zone->named ? "{in_zone}" : "(");
    define(words, "end_local", zone->named ? "{end_in_zone}" : " + {offset})");
    define_number(words, "offset", zone->offset_us);

    const struct hfi_peer_zone *session =
        exchange->shape.has_instants ? &utc : &settings->session_zone;
    define(words, "session_zone", session->text);
    if (*session->text)
        define(words, "set_zone", session->named ? "{set_named_zone}" : "{set_offset}");

    /* A coarse column may have cut most of a tick off the end of Java's lease. */
    int64_t tick_us = hfi_max(exchange->shape.tick_us, 1);
    define_number(words, "tick", tick_us);
    define_number(words, "allowance",
                  settings->skew_ms * MILLISECOND_US + (tick_us > MILLISECOND_US ? tick_us : 0));
    define_number(words, "ttl", settings->ttl_ms * MILLISECOND_US);
    /* A statement that waits for a row does not notice its client leave, so it gives up first. */
    define_number(words, "patience_ms", exchange->sql->store.timeout_ms * 9 / 10 + 1);
}

static void expand(struct hfi_sql_text *statement, const struct hfi_peer_exchange *exchange,
                   const char *before, const char *source, const struct hfi_peer_values *values)
{
    const struct hfi_sql_peer_dialect *dialect = exchange->sql->dialect->peers;
    const struct hfi_peer_settings *settings = exchange->settings;
    struct vocabulary words = {0};
    define_names(&words, exchange);
    define_times(&words, exchange);
    define(&words, "which", values->which ? values->which : "{this_key}");
    define(&words, "locking", values->skip_locked ? "FOR UPDATE SKIP LOCKED" : "");
    define_number(&words, "span", values->span_ms * MILLISECOND_US);
    dialect->add_text(compose(&words, "key"), values->key ? values->key : "");
    dialect->add_text(compose(&words, "owner"), values->owner ? values->owner : "");
    if (settings->library == HFI_SPRING) {
        dialect->add_text(compose(&words, "region"), settings->region);
        define_all(&words, exchange->shape.has_until ? spring_7 : spring_6);
    }
    define_all(&words, settings->library == HFI_SPRING ? spring : shedlock);
    define_all(&words, common);
    define_all(&words, dialect->macros);

    for (size_t i = 0; i < words.count; i++) {
        statement->failed |= words.texts[i].failed;
        if (words.texts[i].data)
            words.macros[i].text = words.texts[i].data;
    }
    const char *parts[] = {before, "{set_zone}", source};
    for (size_t i = 0; i < sizeof parts / sizeof *parts && !statement->failed; i++)
        hfi_sql_expand(statement, words.macros, parts[i]);
    for (size_t i = 0; i < words.count; i++)
        free(words.texts[i].data);
}

static hf_status explain(const struct hfi_peer_exchange *exchange, hf_status status)
{
    const char *table = exchange->settings->table;
    bool is_spring = exchange->settings->library == HFI_SPRING;
    switch (exchange->connection->fault) {
    case HFI_SQL_NO_TABLE:
        return hfi_fail(
            status, "%s; holdfast does not create %s's table, so check the database and %s",
            hf_last_error(), is_spring ? "Spring" : "ShedLock", is_spring ? "prefix=" : "table=");
    case HFI_SQL_DENIED:
        return hfi_fail(status, "%s; the user needs SELECT, INSERT%s on %s", hf_last_error(),
                        is_spring ? ", UPDATE and DELETE" : " and UPDATE", table);
    case HFI_SQL_LOCK_TIMEOUT:
        return hfi_fail(status, "another transaction may have locked %s or its row: %s", table,
                        hf_last_error());
    case HFI_SQL_REFUSED:
        return strstr(hf_last_error(), "collations")
                   ? hfi_fail(status, "%s cannot store a character of this name: %s", table,
                              hf_last_error())
                   : status;
    default:
        return status;
    }
}

static hf_status run(struct hfi_peer_exchange *exchange, const char *before, const char *source,
                     const struct hfi_peer_values *values, struct hfi_sql_result *result)
{
    *result = (struct hfi_sql_result){0};
    struct hfi_sql_text statement = {0};
    expand(&statement, exchange, before, source, values);
    hf_status status = hfi_sql_text_status(&statement);
    for (unsigned conflicts = 0; status == HF_OK; conflicts++) {
        status = hfi_sql_ask_server(exchange->connection, statement.data, result, exchange->call);
        if (exchange->connection->fault != HFI_SQL_RETRY)
            break;
        status = hfi_back_off(conflicts, LONGEST_PAUSE_MS, exchange->call);
    }
    free(statement.data);
    return status == HF_OK ? HF_OK : explain(exchange, status);
}

static hf_status read_shape(struct hfi_peer_exchange *exchange)
{
    struct hfi_sql_peer *peer = exchange->sql->peer;
    struct hfi_sql_result columns;
    hf_status status =
        run(exchange, "{begin_lazy}", "{describe}", &(struct hfi_peer_values){0}, &columns);
    if (status == HF_OK)
        status = hfi_peer_read_shape(&exchange->shape, exchange->settings, exchange->sql, &columns);
    hfi_sql_result_free(&columns);
    if (status != HF_OK)
        return status;
    exchange->shape_is_fresh = true;
    pthread_mutex_lock(&peer->mutex);
    peer->shape = exchange->shape;
    peer->shape_expires = hfi_after(hfi_now(), SHAPE_LIFE_MS);
    pthread_mutex_unlock(&peer->mutex);
    return HF_OK;
}

static hf_status learn_shape(struct hfi_peer_exchange *exchange)
{
    struct hfi_sql_peer *peer = exchange->sql->peer;
    pthread_mutex_lock(&peer->mutex);
    exchange->shape = peer->shape;
    bool known = hfi_now() < peer->shape_expires;
    pthread_mutex_unlock(&peer->mutex);
    return known ? HF_OK : read_shape(exchange);
}

/* A column may have been dropped since the shape was read, as when an upgrade is undone. */
static hf_status run_in_shape(struct hfi_peer_exchange *exchange, const char *before,
                              const char *source, const struct hfi_peer_values *values,
                              struct hfi_sql_result *result)
{
    hf_status status = run(exchange, before, source, values, result);
    if (exchange->connection->fault != HFI_SQL_NO_COLUMN || exchange->shape_is_fresh)
        return status;
    status = read_shape(exchange);
    return status == HF_OK ? run(exchange, before, source, values, result) : status;
}

hf_status hfi_peer_read(struct hfi_peer_exchange *exchange, const char *source,
                        const struct hfi_peer_values *values, struct hfi_sql_result *result)
{
    return run_in_shape(exchange, "{begin_lazy}", source, values, result);
}

hf_status hfi_peer_write(struct hfi_peer_exchange *exchange, const char *source,
                         const struct hfi_peer_values *values, bool durable, int64_t *matched)
{
    const struct hfi_sql_dialect *dialect = exchange->sql->dialect;
    /* Spring 7 reads only the column that it adds, so no lease may be written without that. */
    bool may_be_upgraded =
        !exchange->shape.has_until && !exchange->shape_is_fresh && values->span_ms > 0;
    hf_status status = may_be_upgraded ? read_shape(exchange) : HF_OK;
    struct hfi_sql_result result = {0};
    if (status == HF_OK)
        status = run_in_shape(exchange, durable ? "{begin_durable}" : "{begin_lazy}", source,
                              values, &result);
    *matched = result.affected;
    hfi_sql_result_free(&result);
    if (status == HF_OK && durable && *matched > 0 && dialect->confirm)
        status = dialect->confirm(exchange->connection, exchange->call);
    return status;
}

hf_status hfi_peer_begin(struct hfi_peer_exchange *exchange)
{
    struct hfi_sql *sql = exchange->sql;
    struct hfi_pool *pool = exchange->pool ? exchange->pool : &sql->pool;
    exchange->settings = &sql->peer->settings;
    hfi_sql_check_address(sql, pool, exchange->lease_ms ? exchange->lease_ms : sql->store.lease_ms,
                          exchange->renews_holds, exchange->call);
    hf_status status =
        hfi_sql_take(pool, exchange->needs_replica, &exchange->connection, exchange->call);
    return status == HF_OK ? learn_shape(exchange) : status;
}

hf_status hfi_peer_end(struct hfi_peer_exchange *exchange, hf_status status)
{
    if (exchange->connection)
        hfi_sql_give(exchange->connection);
    exchange->connection = NULL;
    return status;
}
