/* Queues, lists, sets, maps and counters, in the tables of collection_tables.sql. */
#ifndef HOLDFAST_SQL_COLLECTIONS_H
#define HOLDFAST_SQL_COLLECTIONS_H

#include "store/collection.h"

extern const struct hfi_collection_ops hfi_sql_collections;

#endif
