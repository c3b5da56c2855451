/* What holdfast writes in ShedLock's locked_by and Spring's CLIENT_ID, which Java only compares
 * with its own. It is ASCII, and its head fits Spring's 36 characters:
 *
 *     hf1:  ID (22)  TOKEN (9)  STATE (1)      and for ShedLock:  AT_LEAST_MS PID HOST USER LABEL
 *
 * ID and TOKEN are in base 64. The rest is cut to fit the column. */
#ifndef HOLDFAST_SQL_PEERS_OWNER_H
#define HOLDFAST_SQL_PEERS_OWNER_H

#include "store/store.h"

#define HFI_OWNER_MARK "hf1:"

enum {
    HFI_OWNER_ID_END = 26,
    HFI_OWNER_TOKEN_END = 35,
    HFI_OWNER_HEAD_LENGTH = 36,
    HFI_OWNER_LEAST_LENGTH = 45, /* with AT_LEAST_MS */
    HFI_OWNER_SIZE = 1024
};

/* A stored hold's state is '0' or '1', and changes with each renewal: see peer_renew.sql. */
enum hfi_owner_state {
    HFI_OWNER_JAVA = 0,
    HFI_OWNER_PENDING = 'p', /* it has the row, and TOKEN is the least that it will get */
    HFI_OWNER_HELD = '0',
    HFI_OWNER_RELEASED = 'r'
};

struct hfi_owner {
    enum hfi_owner_state state;
    char id[HFI_CLAIM_ID_LENGTH + 1];
    int64_t token;
    int64_t at_least_ms;
    int64_t pid;
    const char *host;
    const char *user;
    const char *label;
};

/* Writes up to `length` characters, which is the head's length or more. */
void hfi_owner_write(char text[HFI_OWNER_SIZE], const struct hfi_owner *owner, size_t length);

/* The owner points into `text`, which is changed unless it is Java's. */
void hfi_owner_read(struct hfi_owner *owner, char *text);

#endif
