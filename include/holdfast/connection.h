/* Your own connection to a SQL database, for the calls that can work inside your transaction.
 *
 * Such a call never commits, never rolls back past its own work, and leaves every setting as it
 * was. No other thread may use the connection meanwhile. */
#ifndef HOLDFAST_CONNECTION_H
#define HOLDFAST_CONNECTION_H

#include <holdfast.h>

#ifdef __cplusplus
extern "C" {
#endif

struct pg_conn; /* PGconn */
struct sqlite3;

typedef enum hf_driver {
    HF_DRIVER_NONE,
    HF_DRIVER_POSTGRES,
    HF_DRIVER_MYSQL,
    HF_DRIVER_SQLITE
} hf_driver;

/* A value to copy freely; there is nothing to free. Make one with an hf_connection_* function. */
typedef struct hf_connection {
    hf_driver driver;
    void *handle;
} hf_connection;

/* Names your own PostgreSQL connection. `handle` is a PGconn * from libpq. */
static inline hf_connection hf_connection_postgres(struct pg_conn *handle)
{
    hf_connection connection = {HF_DRIVER_POSTGRES, handle};
    return connection;
}

/* Names your own MySQL or MariaDB connection. `handle` is a MYSQL * from libmariadb. */
static inline hf_connection hf_connection_mysql(void *handle)
{
    hf_connection connection = {HF_DRIVER_MYSQL, handle};
    return connection;
}

/* Names your own SQLite connection. */
static inline hf_connection hf_connection_sqlite(struct sqlite3 *handle)
{
    hf_connection connection = {HF_DRIVER_SQLITE, handle};
    return connection;
}

#ifdef __cplusplus
}
#endif

#endif
