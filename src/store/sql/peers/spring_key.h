/* The LOCK_KEY that Spring's JdbcLockRegistry gives a name. */
#ifndef HOLDFAST_SQL_PEERS_SPRING_KEY_H
#define HOLDFAST_SQL_PEERS_SPRING_KEY_H

#include <stdbool.h>

enum { HFI_SPRING_KEY_SIZE = 37 };

bool hfi_is_uuid(const char *name);

/* A UUID is its own key, in lower case. Any other name, of up to HF_NAME_MAX bytes, gets the
 * version 3 UUID of its bytes alone. */
void hfi_spring_key(char key[HFI_SPRING_KEY_SIZE], const char *name);

#endif
