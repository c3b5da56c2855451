/* Waiting for a queue to have an element. */
#ifndef HOLDFAST_SQL_COLLECTIONS_AWAIT_H
#define HOLDFAST_SQL_COLLECTIONS_AWAIT_H

#include "store/sql/sql.h"

void hfi_sql_pop_watch_init(struct hfi_sql_pop_watch *watch);
void hfi_sql_pop_watch_destroy(struct hfi_sql_pop_watch *watch);

/* The store's await(). */
hf_status hfi_sql_await_element(struct hfi_store *store, const char *name, int64_t wait_ms,
                                const struct hfi_call *call);

/* This client has added an element, so one of its own pops need not wait to learn of that. */
void hfi_sql_note_push(struct hfi_sql *sql, const char *name);

/* It has popped one, so more may come soon. */
void hfi_sql_note_pop(struct hfi_sql *sql);

#endif
