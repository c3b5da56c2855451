/* MySQL and MariaDB, through MariaDB's client library. */
#ifndef HOLDFAST_MYSQL_H
#define HOLDFAST_MYSQL_H

#include <mysql.h>
#include <signal.h>

#include "base/atomic.h"
#include "store/sql/routine.h"
#include "store/sql/server.h"

/* Whether the server is a replica, which the server itself does not enforce on an administrator. */
#define HFI_MYSQL_READ_ONLY                                                                        \
    "CONCAT(@@global.read_only, @@global.innodb_read_only) NOT REGEXP '^(0|OFF)+$'"

/* How long the server lets a connection for locks wait for a row. It does not notice a client
 * leave meanwhile, so it should give up first; but later than it does on a table. */
static inline int hfi_mysql_row_wait_s(const struct hfi_sql_connection *connection)
{
    return (int)hfi_min(hfi_max(connection->sql->store.timeout_ms * 9 / 10000, 2), 10);
}

enum hfi_mysql_tls {
    HFI_MYSQL_DISABLED,
    HFI_MYSQL_PREFERRED,
    HFI_MYSQL_REQUIRED,
    HFI_MYSQL_VERIFY_CA,
    HFI_MYSQL_VERIFY_IDENTITY
};

/* The claim that the listener watches for: see watch.c. */
struct hfi_mysql_watched {
    char id[HFI_CLAIM_ID_LENGTH + 1]; /* empty if there is none */
    char name[HF_NAME_MAX + 1];
    int64_t token;
    bool waiting;  /* the listener is to block for it, and wakes it when it stops */
    bool released; /* on another connection, so its user lock is still to be given up */
    bool has_lock;
    unsigned misses; /* how often the claim ahead has had no user lock to wait for */
    int64_t ahead;   /* how many claims were ahead of it when it was last watched for */
};

struct hfi_mysql_watch {
    pthread_mutex_t mutex;
    struct hfi_parker *listener; /* NULL unless it is running */
    struct hfi_mysql_watched claim;
    struct hfi_sql_connection *connection;
    bool in_use;         /* a thread has the connection, with the mutex unlocked */
    hfi_time until;      /* when to drop the claim and the connection, unless the queue moves */
    hfi_time not_before; /* after a failure */
};

struct hfi_mysql {
    struct hfi_sql sql;
    const struct hfi_url *url;
    const char *socket;
    enum hfi_mysql_tls tls;
    const char *ca;
    const char *certificate;
    const char *key;
    hfi_atomic_int64 acknowledged; /* the server's counts of such commits, as last read */
    hfi_atomic_int64 unacknowledged;
    struct hfi_mysql_watch watch;
};

/* How many of the server's commits a semi-synchronous replica did, and did not, acknowledge. */
struct hfi_mysql_commits {
    int64_t acknowledged;
    int64_t unacknowledged;
};

struct hfi_mysql_connection {
    struct hfi_sql_connection base;
    MYSQL *db;
    bool for_user;
    bool connected;
    bool encrypted;
    bool semi_synchronous;
    struct hfi_mysql_commits before; /* the store's, when the latest statement was sent */
    hfi_time sent;
    bool met_table_lock; /* so the server gave up that statement, and undid it */
    struct {
        unsigned hash; /* of the latest tables that were found to have transactions */
        hfi_time until;
    } engines;
};

/* A stretch of calls into the client library, whose waits then keep to the call. */
struct hfi_mysql_io {
    struct hfi_mysql_connection *connection;
    const struct hfi_call *call;
    hf_status status; /* of the latest wait */
    bool opening;     /* between hfi_opening_begin() and hfi_opening_end() */
    int socket_error; /* from connecting, which the library would report only as a number */
    bool masked;
    sigset_t mask;
};

/* io.c */

/* A handle whose waits all go through the thread's hfi_mysql_io. NULL if memory ran out. */
MYSQL *hfi_mysql_new(void);
void hfi_mysql_enter(struct hfi_mysql_io *io, struct hfi_mysql_connection *connection,
                     const struct hfi_call *call);
void hfi_mysql_leave(struct hfi_mysql_io *io);

/* errors.c */

/* Fails with an error of the client library or the server. */
hf_status hfi_mysql_fail(const struct hfi_mysql_io *io, unsigned code, const char *message);

/* options.c */

hf_status hfi_mysql_configure(struct hfi_mysql *mysql, struct hfi_url *url);

/* connection.c */

hf_status hfi_mysql_connect(struct hfi_pool *pool, void **connection, const struct hfi_call *call);
bool hfi_mysql_alive(void *connection);
void hfi_mysql_close(void *connection);

/* borrow.c */

hf_status hfi_mysql_borrow(struct hfi_sql_connection *base, void *handle);
/* Runs a statement in the database of the caller's connection, but on a second one with the same
 * login, where it commits nothing of the caller's. */
hf_status hfi_mysql_run_beside(struct hfi_sql_connection *base, const char *statement);

/* peers.c */

extern const struct hfi_sql_peer_dialect hfi_mysql_peers;

/* rows.c */

extern const struct hfi_sql_row_dialect hfi_mysql_rows;

/* statement.c */

hf_status hfi_mysql_query(struct hfi_sql_connection *connection, const char *statement,
                          const struct hfi_sql_value *values, size_t count,
                          struct hfi_sql_result *result, const struct hfi_call *call);
/* Runs several statements, of which at most two give rows. Only a connection for locks can. */
hf_status hfi_mysql_query_two(struct hfi_sql_connection *connection, const char *statements,
                              struct hfi_sql_result *first, struct hfi_sql_result *second,
                              const struct hfi_call *call);
hf_status hfi_mysql_read_reply(struct hfi_sql_connection *base, struct hfi_sql_result *result,
                               const struct hfi_call *call);

/* replication.c */

hf_status hfi_mysql_count_commits(struct hfi_sql_connection *connection,
                                  struct hfi_mysql_commits *commits, const struct hfi_call *call);
hf_status hfi_mysql_confirm(struct hfi_sql_connection *connection, const struct hfi_call *call);
/* Runs the CALL in `text` and confirms it. */
hf_status hfi_mysql_call_confirmed(struct hfi_sql_connection *connection, struct hfi_sql_text *text,
                                   struct hfi_sql_result *result, const struct hfi_call *call);

/* watch.c */

/* The dialect's watch() and listen(), and the store's release(). */
bool hfi_mysql_watch(struct hfi_sql *sql, const struct hfi_claim *claim, int64_t token);
hf_status hfi_mysql_listen(struct hfi_sql *sql, const struct hfi_call *call);
hf_status hfi_mysql_release(struct hfi_store *store, const struct hfi_claim *claim,
                            const struct hfi_call *call);

/* health.c */

hf_status hfi_mysql_diagnose(struct hfi_sql_connection *connection, hf_warning_fn warn, void *arg,
                             const struct hfi_call *call);

#endif
