/* What all polling of a SQL store shares: the connection in `watch_pool`. */
#ifndef HOLDFAST_SQL_WATCHED_H
#define HOLDFAST_SQL_WATCHED_H

#include "store/sql/sql.h"

/* If the server is short of connections, closes that one and returns the milliseconds until the
 * next poll. Otherwise returns 0. */
int64_t hfi_sql_rest_from_polling(struct hfi_sql *sql);

#endif
