/* The SQL layer, and what it asks of a dialect: the code for one kind of database.
 *
 * The logic is written once, in routines/. A dialect supplies connections, the words in which its
 * SQL differs, and a way to run a routine as one transaction. */
#ifndef HOLDFAST_SQL_H
#define HOLDFAST_SQL_H

#include <holdfast/connection.h>

#include "base/atomic.h"
#include "store/sql/tasks/cursor.h"
#include "store/sql/value.h"
#include "store/store.h"

/* The stored format, which is also in tables.sql and in the names of the routines. */
enum { HFI_SQL_FORMAT = 1 };

/* Why a statement failed, and the status that goes with it. */
enum hfi_sql_fault {
    HFI_SQL_NO_FAULT,
    HFI_SQL_RETRY,        /* HF_UNAVAILABLE: a deadlock or serialization failure; start again */
    HFI_SQL_LOCK_TIMEOUT, /* HF_UNAVAILABLE: a row or the file stayed locked, NOWAIT included */
    HFI_SQL_NO_TABLE,     /* HF_INVALID: or no such routine */
    HFI_SQL_NO_COLUMN,    /* HF_INVALID */
    HFI_SQL_REFUSED,      /* HF_INVALID: anything else that is wrong with the statement or data */
    HFI_SQL_DENIED,       /* HF_DENIED */
    HFI_SQL_NO_MEMORY,    /* HF_NO_MEMORY */
    HFI_SQL_AILING,       /* HF_UNAVAILABLE: the database is full, or short of something else */
    HFI_SQL_NO_ROOM,      /* HF_UNAVAILABLE: the server takes no more connections */
    HFI_SQL_UNCONFIRMED,  /* HF_UNAVAILABLE: it committed, but a replica may not have it */
    /* After these the connection is of no more use. */
    HFI_SQL_READ_ONLY, /* HF_UNAVAILABLE: a replica */
    HFI_SQL_UNSENT,    /* HF_UNAVAILABLE: the connection failed before the statement left */
    HFI_SQL_LOST       /* any status: there was no answer, so the statement may have applied */
};

/* The start of every dialect's own connection. */
struct hfi_sql_connection {
    struct hfi_sql *sql;
    struct hfi_pool *pool;
    const struct hfi_credentials *credentials; /* only while it is dialled: see server.h */
    enum hfi_sql_fault fault;                  /* of the latest statement */
    hfi_time routine_sent;                     /* 0 unless a routine is running */
    struct {
        hfi_time until; /* 0 unless a routine's caller has left before the server was overdue */
        int fd;         /* where the reply will come, or -1 if the dialect can no longer read it */
    } abandoned;
    bool confirm_reads; /* as in the running routine's request */
    int64_t server;     /* see address.h */
    int64_t session;    /* the id that it was given at login; 0 if the database has none */
    bool borrowed;      /* it is the caller's own: see borrow.h */
    uint64_t savepoint; /* the number of the one that is open on such a connection, or 0 */
};

struct hfi_sql_macro {
    const char *name;
    const char *text;
};

struct hfi_sql_routine;
struct hfi_sql_row_dialect;
struct hfi_sql_peer_dialect;

/* Calls of one routine, each about one name, to be made in order. */
struct hfi_sql_calls {
    const struct hfi_sql_routine *routine;
    const struct hfi_sql_value *values; /* `width` for each call */
    size_t width;
    size_t count;
    size_t columns;   /* of the result */
    bool first_waits; /* for its bucket */
    bool test_claims; /* it is worth the cost to skip the names whose claims are locked, too */
};

/* A routine about one name starts with these values. */
enum { HFI_SQL_SPACE_VALUE, HFI_SQL_NAME_VALUE, HFI_SQL_BUCKET_VALUE };

/* And every routine's result starts with these columns. */
enum { HFI_SQL_FORMAT_COLUMN, HFI_SQL_OUTCOME_COLUMN };

/* The outcome of a call that call_many() did not make. */
#define HFI_SQL_SKIPPED "skipped"

/* How a dialect writes bytes in hex. */
struct hfi_sql_hex {
    const char *before;
    const char *after;
};

struct hfi_sql_dialect {
    hf_driver driver;
    size_t connection_size;
    struct hfi_pool_ops pool;
    size_t pool_limit;
    unsigned batches_at_once;
    bool locks_rows; /* a transaction locks the rows that it writes, not the whole database */
    bool keeps_dead_entries; /* in an index, long after their rows have gone */
    struct hfi_sql_hex hex;
    char quote;                         /* around an identifier */
    const struct hfi_sql_macro *macros; /* ended by a NULL name */

    /* A row for each session that runs a statement and may be this client's: its id as in
     * `session`, and 1 if it waits for a replica. NULL if the database has no sessions. */
    const char *running_sessions;
    /* One row: this session's id on the server, and how many of the connections that it allows are
     * in use, and are holdfast's and stuck, both in percent. NULL as above. */
    const char *load;
    const char *why_locked; /* said of a request that times out soon after sql->met_lock */

    /* As hfi_sql_query(). The result is the caller's to free, even after a failure. */
    hf_status (*query)(struct hfi_sql_connection *connection, const char *statement,
                       const struct hfi_sql_value *values, size_t count,
                       struct hfi_sql_result *result, const struct hfi_call *call);
    /* Runs a routine as a transaction of its own, and gives its OUT variables as one row. */
    hf_status (*call)(struct hfi_sql_connection *connection, const struct hfi_sql_routine *routine,
                      const struct hfi_sql_value *values, size_t count,
                      struct hfi_sql_result *result, const struct hfi_call *call);
    /* Makes the calls in one transaction, with a row of the result for each. It may skip all the
     * calls whose bucket another transaction has locked, and may give up on any row lock early,
     * with HFI_SQL_LOCK_TIMEOUT. NULL if the dialect has no batches. */
    hf_status (*call_many)(struct hfi_sql_connection *connection, const struct hfi_sql_calls *calls,
                           struct hfi_sql_result *result, const struct hfi_call *call);
    /* Reads the reply to an abandoned routine. NULL unless the dialect uses hfi_sql_wait(). */
    hf_status (*read_reply)(struct hfi_sql_connection *connection, struct hfi_sql_result *result,
                            const struct hfi_call *call);
    /* After a statement that committed a change, fails if a synchronous replica may lack it. NULL
     * if query() itself would have failed, as call() always must. */
    hf_status (*confirm)(struct hfi_sql_connection *connection, const struct hfi_call *call);
    bool (*in_transaction)(struct hfi_sql_connection *connection);
    /* Puts the caller's handle in a zeroed connection, or fails as hfi_sql_borrow() does. */
    hf_status (*borrow)(struct hfi_sql_connection *connection, void *handle);
    const struct hfi_sql_row_dialect *rows;
    const struct hfi_sql_peer_dialect *peers; /* NULL if it has no compat= layouts */
    /* These two are NULL for a server. Whether a borrowed connection has the store's file open. */
    bool (*is_own_file)(struct hfi_sql_connection *connection);
    int64_t (*lease_clock)(void); /* what the macro of that name gives */

    /* Adds the statement that creates a routine. NULL if the database does not store routines. */
    void (*define)(const struct hfi_sql_routine *routine, struct hfi_sql_text *script);
    /* Runs what hf_schema() gives. Many clients may do so at once. */
    hf_status (*install)(struct hfi_sql_connection *connection, const char *script,
                         const struct hfi_call *call);
    hf_status (*diagnose)(struct hfi_sql_connection *connection, hf_warning_fn warn, void *arg,
                          const struct hfi_call *call);

    /* Passes on wake-ups until the call is cancelled, on a thread of its own. After HF_UNAVAILABLE
     * it is run again. It gives HF_BUSY once hfi_sql_is_crowded(), if it needs a connection.
     * Waiters poll while it is not listening, and always if this is NULL. */
    hf_status (*listen)(struct hfi_sql *sql, const struct hfi_call *call);
    int64_t listening_retry_ms; /* if positive, waiters poll this often even while it listens */
    /* For a listener that hears only of the claims that it is given: this one must wait. True if
     * the listener will wake it, so that it need not poll. May be NULL. */
    bool (*watch)(struct hfi_sql *sql, const struct hfi_claim *claim, int64_t token);
    int64_t quick_poll_ms; /* if positive, watched names are polled this often: see watched.c */
    /* Frees the dialect's own part of the store. May be NULL. */
    void (*close)(struct hfi_sql *sql);
};

/* A client's waiting pops: see collections/await.c. */
struct hfi_sql_pop_watch {
    pthread_mutex_t mutex;
    struct hfi_sql_popper *line; /* the longest wait first */
    hfi_time looked;             /* when the latest look at their queues ended */
    hfi_time popped;             /* when the client last took an element */
    int64_t pause_ms;            /* between that look and the next; 0 if it is yet to be planned */
    bool looking;
    bool resting; /* it has closed its connections for this pause */
};

/* The start of every dialect's own store. */
struct hfi_sql {
    struct hfi_store store;
    struct hfi_store_ops ops;
    const struct hfi_sql_dialect *dialect;
    struct hfi_sql_peer *peer; /* NULL without compat= */
    struct hfi_login *login;   /* NULL for SQLite */
    struct hfi_pool_ops pool_ops;
    struct hfi_pool pool; /* for locks and records */
    /* For the user's own tables, so that a long transaction never delays a lock. These connections
     * commit each statement unless told otherwise, and keep the server's other defaults. */
    struct hfi_pool user_pool;
    struct hfi_pool collection_pool; /* so that heavy use of a collection delays no lock */
    struct hfi_pool task_pool;       /* likewise: see hfi_sql_task_pool() */
    struct hfi_pool watch_pool;      /* likewise, for the names that the client watches */
    struct hfi_sql_pop_watch pop_watch;
    atomic_size_t claims_sent;
    hfi_atomic_time met_lock; /* when the server last gave up waiting for holdfast's tables, or 0 */
    atomic_size_t host;       /* the one to try first */
    struct {
        hfi_atomic_int64 server; /* of the newest connection */
        hfi_atomic_time
            checked;            /* when one was last made from the first host, or a renewal tried */
        hfi_atomic_time failed; /* when any request last tried in vain */
        atomic_bool checking;
    } address;
    struct {
        atomic_bool starting; /* guards `thread` and `stop` */
        atomic_bool listening;
        atomic_bool gave_way; /* the thread has ended to leave room, and may be started again */
        pthread_t thread;
        hf_cancel *stop; /* NULL unless the thread is running */
    } listener;
    struct {
        hfi_atomic_time asked;   /* when the server was last asked for its load */
        hfi_atomic_time learnt;  /* when the next two were */
        atomic_int used_percent; /* as in the dialect's `load` */
        atomic_int stuck_percent;
        atomic_bool hidden;            /* by a pooler, or from this user */
        atomic_uint refusals;          /* of connections */
        atomic_uint old_refusals;      /* how many came before a caller last got one */
        hfi_atomic_int64 back_off_ms;  /* a lone waiter's rest after its latest failure */
        hfi_atomic_time out_until;     /* having lost its place, it takes no other before then */
        hfi_atomic_time sparing_until; /* see hfi_sql_is_crowded() */
    } room;
    /* How many claims were found waiting in this period of time, and in the one before. */
    struct {
        hfi_atomic_int64 period;
        hfi_atomic_int64 current;
        hfi_atomic_int64 previous;
    } waiters;
    struct {
        atomic_size_t requests; /* that may sweep */
        hfi_atomic_uint64 home; /* a hash of where the tables are, or 0: see tasks/add_in.c */
        struct hfi_sql_task_cursors cursors;
    } tasks;
};

#endif
