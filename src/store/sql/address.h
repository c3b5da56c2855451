/* Following the URL when a failover leads it to another server, while connections to the old one
 * still work. None of this happens for a dialect that never calls hfi_sql_found_server(). */
#ifndef HOLDFAST_SQL_ADDRESS_H
#define HOLDFAST_SQL_ADDRESS_H

#include "store/sql/sql.h"

/* For dialects: a new connection has reached the writable server with this nonzero id. */
void hfi_sql_found_server(struct hfi_sql_connection *connection, int64_t server);

/* Whether new connections lead to another server than this one did. */
static inline bool hfi_sql_left_behind(const struct hfi_sql_connection *connection)
{
    return connection->server != connection->sql->address.server;
}

/* Before `pool` is used for a lease of `lease_ms`, makes a new connection to see where the URL
 * leads, unless one was made lately. If that fails, the open connections stay in use. A `renewal`
 * tries again after another request has failed, which may have had too little time. */
void hfi_sql_check_address(struct hfi_sql *sql, struct hfi_pool *pool, int64_t lease_ms,
                           bool renewal, const struct hfi_call *call);

#endif
