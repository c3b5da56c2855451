/* Reading the rows of a peer's table, and picking out those of holdfast's claims. */
#ifndef HOLDFAST_SQL_PEERS_ROWS_H
#define HOLDFAST_SQL_PEERS_ROWS_H

#include "store/sql/peers/exchange.h"
#include "store/sql/peers/owner.h"

enum { HFI_PEER_PAGE_ROWS = 500 }; /* as in peer_look.sql */

/* Its strings point into the result that it was read from. */
struct hfi_peer_row {
    const char *key; /* NULL if there is no row */
    struct hfi_owner owner;
    const char *java_owner; /* NULL if the row is holdfast's */
    int64_t utc_us;         /* when it was read */
    int64_t left_us;        /* until holdfast may take it; 0 if it is free */
    int64_t age_us;         /* of locked_at or CREATED_DATE; negative if that lies ahead */
    int64_t span_us;        /* from that time until holdfast may take it */
};

/* The key that a name is stored under. It is written even if its column is too short,
 * which is HF_INVALID. */
hf_status hfi_peer_key(const struct hfi_peer_exchange *exchange, const char *name,
                       char key[HF_NAME_MAX + 1]);

/* Replaces `page`, which the caller frees. On success it has a row, if only one without a key. */
hf_status hfi_peer_read_page(struct hfi_peer_exchange *exchange,
                             const struct hfi_peer_values *values, struct hfi_sql_result *page);

/* Only once for each row. */
struct hfi_peer_row hfi_peer_row(const struct hfi_sql_result *page, size_t index);

/* The two together, for one key. */
hf_status hfi_peer_look(struct hfi_peer_exchange *exchange, const char *key,
                        struct hfi_sql_result *page, struct hfi_peer_row *row);

/* Adds the condition that the row of `key` has this owner's id, token and state. */
void hfi_peer_add_match(struct hfi_sql_text *which, const struct hfi_peer_exchange *exchange,
                        const char *key, const struct hfi_owner *owner);

#endif
