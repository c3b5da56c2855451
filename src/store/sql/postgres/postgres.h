/* PostgreSQL, through libpq. Only the listener and prepared.c keep state in a session, and neither
 * does through a pooler. */
#ifndef HOLDFAST_POSTGRES_H
#define HOLDFAST_POSTGRES_H

#include <libpq-fe.h>

#include "store/sql/routine.h"
#include "store/sql/server.h"

enum { HFI_POSTGRES_OPTIONS_MAX = HFI_URL_MAX_PARAMS + 16 };

/* libpq's settings, of which a later one overrides an earlier. */
struct hfi_postgres_options {
    const char *keys[HFI_POSTGRES_OPTIONS_MAX];
    const char *values[HFI_POSTGRES_OPTIONS_MAX];
    size_t count;
};

struct hfi_postgres_search_path {
    const char *asked; /* as the URL has it; NULL if it has none */
    char setting[2 * HF_NAME_MAX + 3];
    char options[HFI_URL_MAX + 2 * HF_NAME_MAX + 32]; /* libpq's, with the setting added */
    atomic_bool refused;                              /* by a pooler */
};

struct hfi_postgres {
    struct hfi_sql sql;
    struct hfi_postgres_options options;
    struct hfi_postgres_search_path search_path;
    struct hfi_host hosts[HFI_URL_MAX_HOSTS];
    size_t host_count; /* 0 if libpq finds the server by itself */
    bool checks_name;  /* sslmode=verify-full */
    bool has_address;  /* hostaddr= is set, so a host is only a name for TLS to check */
    char host_list[HFI_URL_MAX + 1];
    atomic_bool catalog_hidden; /* from this role */
    atomic_bool replicated;     /* some session has found a server with synchronous standbys */
};

struct hfi_postgres_connection {
    struct hfi_sql_connection base;
    PGconn *pg;
    bool unconfirmed; /* the latest statement stopped waiting for a synchronous standby */
    struct {
        unsigned calls; /* that might have been prepared */
        bool never;     /* it leads to a pooler, or its state is not known */
        bool routines[HFI_SQL_ROUTINES];
    } prepared;
};

static inline PGconn *hfi_postgres_of(struct hfi_sql_connection *connection)
{
    return ((struct hfi_postgres_connection *)connection)->pg;
}

static inline const char *hfi_postgres_type(enum hfi_sql_type type)
{
    return type == HFI_SQL_NUMBER ? "BIGINT" : type == HFI_SQL_TEXT ? "TEXT" : "BYTEA";
}

/* options.c */

hf_status hfi_postgres_configure(struct hfi_postgres *postgres, struct hfi_url *url);
/* A NULL value is left out. */
void hfi_postgres_set(struct hfi_postgres_options *options, const char *key, const char *value);

/* connection.c */

hf_status hfi_postgres_connect(struct hfi_pool *pool, void **connection,
                               const struct hfi_call *call);
bool hfi_postgres_alive(void *connection);
void hfi_postgres_close(void *connection);

/* borrow.c */

hf_status hfi_postgres_borrow(struct hfi_sql_connection *connection, void *handle);

/* peers.c */

extern const struct hfi_sql_peer_dialect hfi_postgres_peers;

/* rows.c */

extern const struct hfi_sql_row_dialect hfi_postgres_rows;

/* search_path.c */

/* `options` are libpq's so far, or NULL. */
hf_status hfi_postgres_take_search_path(struct hfi_postgres_search_path *path, struct hfi_url *url,
                                        const char *options);
/* HF_UNSUPPORTED if the session has other schemas than the URL asks for. */
hf_status hfi_postgres_check_search_path(struct hfi_sql_connection *connection,
                                         const struct hfi_call *call);

/* session.c */

/* HF_DENIED if the session would not find its peers' tables. A new one also notes its server. */
hf_status hfi_postgres_check_session(struct hfi_sql_connection *connection, bool is_new,
                                     const struct hfi_call *call);

/* statement.c */

hf_status hfi_postgres_query(struct hfi_sql_connection *connection, const char *statement,
                             const struct hfi_sql_value *values, size_t count,
                             struct hfi_sql_result *result, const struct hfi_call *call);
/* The same for the prepared statement of that name. */
hf_status hfi_postgres_execute(struct hfi_sql_connection *connection, const char *name,
                               const struct hfi_sql_value *values, size_t count,
                               struct hfi_sql_result *result, const struct hfi_call *call);
/* Reads up to the server's word that it is ready, which follows the commit. */
hf_status hfi_postgres_read_reply(struct hfi_sql_connection *connection,
                                  struct hfi_sql_result *result, const struct hfi_call *call);
/* Waits for input and reads it. */
hf_status hfi_postgres_receive(struct hfi_sql_connection *connection, short events,
                               const struct hfi_call *call);

/* prepared.c */

/* Says whether this call should execute the statement that is named after its routine, and prepares
 * that if it has become worth it. */
hf_status hfi_postgres_prepare(struct hfi_sql_connection *connection,
                               const struct hfi_sql_routine *routine,
                               const struct hfi_sql_value *values, size_t count, bool *prepared,
                               const struct hfi_call *call);

/* How long the server may work on a routine. One that waits for a lock does not notice its client
 * leave, so it gives up first. */
static inline int64_t hfi_postgres_routine_ms(const struct hfi_sql_connection *connection)
{
    return connection->sql->store.timeout_ms * 9 / 10 + 1;
}

/* calls.c */

hf_status hfi_postgres_call(struct hfi_sql_connection *connection,
                            const struct hfi_sql_routine *routine,
                            const struct hfi_sql_value *values, size_t count,
                            struct hfi_sql_result *result, const struct hfi_call *call);
hf_status hfi_postgres_call_many(struct hfi_sql_connection *connection,
                                 const struct hfi_sql_calls *calls, struct hfi_sql_result *result,
                                 const struct hfi_call *call);

/* listener.c */

hf_status hfi_postgres_is_pooled(struct hfi_sql_connection *connection, bool *pooled,
                                 const struct hfi_call *call);
hf_status hfi_postgres_listen(struct hfi_sql *sql, const struct hfi_call *call);

/* health.c */

hf_status hfi_postgres_diagnose(struct hfi_sql_connection *connection, hf_warning_fn warn,
                                void *arg, const struct hfi_call *call);

#endif
