/* What all polling of a SQL store shares: the connection in `watch_pool`. */
#ifndef HOLDFAST_SQL_WATCHED_H
#define HOLDFAST_SQL_WATCHED_H

#include "store/sql/sql.h"

/* If the server is short of connections, closes that one and returns the milliseconds until the
 * next poll. Otherwise returns 0. */
int64_t hfi_sql_rest_from_polling(struct hfi_sql *sql);

/* Sets the pause before the next look at watched names. `took` is how long the latest did. */
void hfi_sql_plan_poll(struct hfi_sql *sql, hfi_time took, int64_t *poll_ms);

#endif
