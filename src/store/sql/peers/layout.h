/* compat=shedlock and compat=spring: locks in the table of a Java library.
 *
 * They use plain statements on that table and nothing else, so the rights that Java has are enough.
 * Records, collections and tasks stay in holdfast's own tables. */
#ifndef HOLDFAST_SQL_PEERS_LAYOUT_H
#define HOLDFAST_SQL_PEERS_LAYOUT_H

#include "store/sql/sql.h"

/* Sets sql->peer, and replaces the operations on locks in sql->ops. */
hf_status hfi_sql_open_peer(struct hfi_sql *sql, struct hfi_url *url);

void hfi_sql_close_peer(struct hfi_sql *sql);

#endif
