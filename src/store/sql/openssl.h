/* The OpenSSL that a database's client library may use. */
#ifndef HOLDFAST_SQL_OPENSSL_H
#define HOLDFAST_SQL_OPENSSL_H

#include <stddef.h>
#include <stdint.h>

/* Weak, since that library may have been built with another TLS library, or none. */
extern int OPENSSL_init_crypto(uint64_t options, const void *settings)
    __attribute__((weak, visibility("default")));
extern void ERR_clear_error(void) __attribute__((weak, visibility("default")));

/* Stops OpenSSL from freeing its state in exit(), when our threads may still be renewing and a
 * static object may have yet to unlock. It works only before the process first uses OpenSSL. */
static inline void hfi_sql_keep_openssl_at_exit(void)
{
    enum { NO_ATEXIT = 0x80000 }; /* OPENSSL_INIT_NO_ATEXIT */
    if (OPENSSL_init_crypto)
        OPENSSL_init_crypto(NO_ATEXIT, NULL);
}

/* Empties the thread's queue of errors. While any is there, from whatever connection or from the
 * program itself, OpenSSL reports a read that only has to wait as a failure. */
static inline void hfi_sql_clear_openssl_errors(void)
{
    if (ERR_clear_error)
        ERR_clear_error();
}

#endif
