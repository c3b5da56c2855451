/* How holdfast and other libraries spell a store's URL: a table of schemes, and one of parameters.
 * A list in them has its words joined by '|'. */
#ifndef HOLDFAST_URL_SPELLINGS_H
#define HOLDFAST_URL_SPELLINGS_H

#include <stdbool.h>
#include <stddef.h>

/* The kinds of URL in which one parameter can mean different things. */
enum hfi_url_kind {
    HFI_URL_REDIS = 1 << 0,
    HFI_URL_REDIS_TLS = 1 << 1,
    HFI_URL_ZOOKEEPER = 1 << 2,
    HFI_URL_LIBPQ = 1 << 3,
    HFI_URL_POSTGRES_JDBC = 1 << 4,
    HFI_URL_MYSQL = 1 << 5,
    HFI_URL_MYSQL_RAILS = 1 << 6,
    HFI_URL_MYSQL_JDBC = 1 << 7,
    HFI_URL_MARIADB_JDBC = 1 << 8,
    HFI_URL_SQLITE = 1 << 9,
    HFI_URL_SQLITE_RAILS = 1 << 10,
    HFI_URL_SQLITE_ALCHEMY = 1 << 11,
    HFI_URL_KUBERNETES = 1 << 12,
    HFI_URL_ETCD = 1 << 13
};

/* Those of a parameter's value. With the second, '+' is a space. */
enum hfi_url_escapes { HFI_PERCENT, HFI_PERCENT_AND_PLUS, HFI_NO_ESCAPES };

struct hfi_scheme {
    const char *names;
    const char *plain; /* holdfast's scheme for them; NULL if they are its own */
    const char *store; /* the module's name */
    enum hfi_url_kind kind;
    enum hfi_url_escapes escapes;
};

/* What becomes of a parameter. They are applied in this order. */
enum hfi_url_rule {
    HFI_MEANS,      /* it is `key`; another value for that is an error */
    HFI_IMPLIES,    /* it sets `key`, unless something else or an earlier row has */
    HFI_WITHOUT_CA, /* the same, unless there is an ssl-ca=, which asks for more */
    HFI_NEEDS,      /* it adds nothing if `key` is `value`, and otherwise cannot be honoured */
    HFI_IGNORED,    /* it tunes only the application's own client */
    HFI_REFUSED     /* it cannot be honoured; `value` says what to do instead */
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): a row reads best in this order */
struct hfi_spelling {
    unsigned kinds;
    const char *keys;
    const char *values; /* NULL for any; "#" is any number */
    enum hfi_url_rule rule;
    const char *key;
    const char *value; /* NULL to keep the parameter's own */
};

/* The longest scheme with which `text` starts, and its length without the colon; or NULL. */
const struct hfi_scheme *hfi_find_scheme(const char *text, size_t *length);

/* The module's name, or "" for an unknown scheme. */
const char *hfi_store_of_scheme(const char *scheme);

/* The first row that fits, or NULL. A `value` of NULL fits any row. Case does not count, nor do '-'
 * and '_' in a value. */
const struct hfi_spelling *hfi_find_spelling(enum hfi_url_kind kind, const char *key,
                                             const char *value);

#endif
