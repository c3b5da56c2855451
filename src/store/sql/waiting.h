/* How a waiter hears of its turn: from the driver's listener, or else by polling. */
#ifndef HOLDFAST_SQL_WAITING_H
#define HOLDFAST_SQL_WAITING_H

#include "store/sql/sql.h"

/* The longest that a claim with `ahead` others before it should wait to ask again, or 0 for as long
 * as the core likes. The first call starts the listener. */
int64_t hfi_sql_poll_ms(struct hfi_sql *sql, struct hfi_claim *claim, int64_t ahead);

void hfi_sql_stop_listening(struct hfi_sql *sql);

#endif
