/* What the peer's table is like. Applications create it themselves, so its types vary. */
#ifndef HOLDFAST_SQL_PEERS_SHAPE_H
#define HOLDFAST_SQL_PEERS_SHAPE_H

#include "store/sql/peers/settings.h"

struct hfi_peer_shape {
    size_t key_length; /* in characters */
    size_t owner_length;
    int64_t tick_us;   /* what the coarsest column of time can tell apart */
    bool has_until;    /* Spring 6 has not */
    bool has_instants; /* the times are true ones, whatever the zone that they were written in */
};

/* From the answer to {describe}. HF_INVALID for a table in which a lock would not be safe. */
hf_status hfi_peer_read_shape(struct hfi_peer_shape *shape,
                              const struct hfi_peer_settings *settings, const struct hfi_sql *sql,
                              const struct hfi_sql_result *columns);

/* HF_INVALID if the text has more characters than its column. MySQL would cut it short. */
hf_status hfi_peer_check_length(const char *what, const char *text, size_t length);

#endif
