/* Where a Java library keeps its locks and how it tells the time, as the URL says. */
#ifndef HOLDFAST_SQL_PEERS_SETTINGS_H
#define HOLDFAST_SQL_PEERS_SETTINGS_H

#include "store/sql/sql.h"

enum hfi_peer_library { HFI_SHEDLOCK, HFI_SPRING };

enum hfi_peer_column {
    HFI_PEER_KEY,
    HFI_PEER_UNTIL,
    HFI_PEER_SINCE,
    HFI_PEER_OWNER,
    HFI_PEER_REGION, /* Spring's alone */
    HFI_PEER_COLUMNS
};

enum { HFI_PEER_WORD_SIZE = 65 };

struct hfi_peer_zone {
    char text[HFI_PEER_WORD_SIZE]; /* Area/City or +HH:MM; empty if none was given */
    bool named;
    int64_t offset_us; /* unless it is named */
};

struct hfi_peer_settings {
    enum hfi_peer_library library;
    char schema[HFI_PEER_WORD_SIZE]; /* may be empty */
    char table[HFI_PEER_WORD_SIZE];
    char columns[HFI_PEER_COLUMNS][HFI_PEER_WORD_SIZE];
    const char *region;
    bool db_time;                      /* ShedLock's usingDbTime() */
    struct hfi_peer_zone zone;         /* of the times that Java writes */
    struct hfi_peer_zone session_zone; /* of Java's sessions */
    int64_t skew_ms;                   /* how far a JVM's clock may be from the server's */
    int64_t ttl_ms;                    /* Spring 6's; 0 if it was not given */
};

/* For a store with compat=. No name that it gives has a quote, a backslash or a brace. */
hf_status hfi_peer_configure(struct hfi_peer_settings *settings, const struct hfi_sql *sql,
                             struct hfi_url *url);

#endif
