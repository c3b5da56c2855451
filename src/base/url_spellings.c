#include "base/url_spellings.h"

#include <string.h>

static const struct hfi_scheme schemes[] = {
    {"sqlite", NULL, "sqlite", HFI_URL_SQLITE, HFI_PERCENT},
    {"jdbc:sqlite", "sqlite", "sqlite", HFI_URL_SQLITE, HFI_PERCENT},
    {"sqlite3", "sqlite", "sqlite", HFI_URL_SQLITE_RAILS, HFI_PERCENT},
    {"sqlite+pysqlite|sqlite+aiosqlite", "sqlite", "sqlite", HFI_URL_SQLITE_ALCHEMY, HFI_PERCENT},

    {"redis|valkey|redis+unix|redis+sentinel", NULL, "redis", HFI_URL_REDIS, HFI_PERCENT},
    {"rediss|valkeys|rediss+sentinel", NULL, "redis", HFI_URL_REDIS_TLS, HFI_PERCENT},
    {"unix|redis+socket", "redis+unix", "redis", HFI_URL_REDIS, HFI_PERCENT_AND_PLUS},

    {"zk|zookeeper", NULL, "zookeeper", HFI_URL_ZOOKEEPER, HFI_PERCENT},

    {"etcd|etcds", NULL, "etcd", HFI_URL_ETCD, HFI_PERCENT},

    {"kubernetes|k8s", NULL, "kubernetes", HFI_URL_KUBERNETES, HFI_PERCENT},

    {"postgres|postgresql", NULL, "postgres", HFI_URL_LIBPQ, HFI_PERCENT},
    {"postgis|pgsql", "postgresql", "postgres", HFI_URL_LIBPQ, HFI_PERCENT},
    {"postgresql+psycopg2|postgresql+psycopg|postgresql+psycopg_async|postgresql+psycopg2cffi|"
     "postgresql+asyncpg|postgresql+pg8000",
     "postgresql", "postgres", HFI_URL_LIBPQ, HFI_PERCENT_AND_PLUS},
    {"postgres+psycopg2|postgres+psycopg|postgres+asyncpg|postgres+pg8000", "postgres", "postgres",
     HFI_URL_LIBPQ, HFI_PERCENT_AND_PLUS},
    {"jdbc:postgresql", "postgresql", "postgres", HFI_URL_POSTGRES_JDBC, HFI_PERCENT_AND_PLUS},

    {"mysql|mariadb", NULL, "mysql", HFI_URL_MYSQL, HFI_PERCENT},
    {"mysql2|trilogy", "mysql", "mysql", HFI_URL_MYSQL_RAILS, HFI_PERCENT},
    {"mysql+pymysql|mysql+mysqldb|mysql+mysqlconnector|mysql+mariadbconnector|mysql+aiomysql|"
     "mysql+asyncmy|mysql+cymysql",
     "mysql", "mysql", HFI_URL_MYSQL, HFI_PERCENT_AND_PLUS},
    {"mariadb+pymysql|mariadb+mysqldb|mariadb+mysqlconnector|mariadb+mariadbconnector|"
     "mariadb+aiomysql|mariadb+asyncmy|mariadb+cymysql",
     "mariadb", "mysql", HFI_URL_MYSQL, HFI_PERCENT_AND_PLUS},
    {"jdbc:mysql|jdbc:mysql:replication", "mysql", "mysql", HFI_URL_MYSQL_JDBC,
     HFI_PERCENT_AND_PLUS},
    {"jdbc:mariadb|jdbc:mariadb:replication|jdbc:mariadb:sequential", "mariadb", "mysql",
     HFI_URL_MARIADB_JDBC, HFI_NO_ESCAPES},
};

enum {
    REDIS = HFI_URL_REDIS | HFI_URL_REDIS_TLS,
    POSTGRES = HFI_URL_LIBPQ | HFI_URL_POSTGRES_JDBC,
    MYSQL = HFI_URL_MYSQL | HFI_URL_MYSQL_RAILS | HFI_URL_MYSQL_JDBC | HFI_URL_MARIADB_JDBC,
    SQLITE = HFI_URL_SQLITE | HFI_URL_SQLITE_RAILS | HFI_URL_SQLITE_ALCHEMY,
    SERVERS = REDIS | HFI_URL_ZOOKEEPER | HFI_URL_ETCD | POSTGRES | MYSQL
};

#define YES "true|1|yes|on"
#define NO "false|0|no|off"
#define SSL_MODE "ssl-mode|ssl_mode|sslMode"
#define IGNORED HFI_IGNORED, NULL, NULL
#define REFUSED(mend) HFI_REFUSED, NULL, mend

/* A key that is listed here only with other values is refused. Any other is left to the store. */
static const struct hfi_spelling spellings[] = {
    {SERVERS, "user|username", NULL, HFI_MEANS, "user", NULL},
    {SERVERS, "password", NULL, HFI_MEANS, "password", NULL},

    /* etcdctl's other options for TLS have the same names as holdfast's. */
    {HFI_URL_ETCD, "insecure-skip-tls-verify", YES, HFI_MEANS, "verify", "none"},
    {HFI_URL_ETCD, "insecure-skip-tls-verify", NO, IGNORED},

    {HFI_URL_KUBERNETES, "token_file|tokenFile", NULL, HFI_MEANS, "password_file", NULL},
    {HFI_URL_KUBERNETES, "ca|cacert|certificate-authority", NULL, HFI_MEANS, "ca", NULL},
    {HFI_URL_KUBERNETES, "cert|client-certificate", NULL, HFI_MEANS, "cert", NULL},
    {HFI_URL_KUBERNETES, "key|client-key", NULL, HFI_MEANS, "key", NULL},
    {HFI_URL_KUBERNETES, "token", NULL, REFUSED("put the token in a file, and give token_file=")},
    {HFI_URL_KUBERNETES, "insecure-skip-tls-verify", NULL, REFUSED("give the cluster's CA as ca=")},
    {REDIS | POSTGRES | MYSQL, "db|database", NULL, HFI_MEANS, "db", NULL},
    /* Text is always UTF-8. */
    {REDIS | POSTGRES | MYSQL, "charset|encoding|characterEncoding|useUnicode|use_unicode", NULL,
     IGNORED},
    /* Pools, and the limits whose place timeout= takes. */
    {POSTGRES | MYSQL | SQLITE,
     "pool|pool_size|pool_timeout|connection_limit|checkout_timeout|reaping_frequency|"
     "connectTimeout|loginTimeout|socketTimeout|socket_timeout|tcpKeepAlive|serverVersion",
     NULL, IGNORED},
    /* Rails counts it in milliseconds. */
    {HFI_URL_MYSQL_RAILS | HFI_URL_SQLITE_RAILS, "timeout", "#", IGNORED},
    {HFI_URL_MYSQL_RAILS | HFI_URL_SQLITE_RAILS, "timeout", NULL, HFI_MEANS, "timeout", NULL},
    {SQLITE, "check_same_thread", NULL, IGNORED},

    /* redis-py and Celery */
    {REDIS, "virtual_host", NULL, HFI_MEANS, "db", NULL},
    {HFI_URL_REDIS_TLS, "ssl_cert_reqs", "none|CERT_NONE", HFI_MEANS, "verify", "none"},
    /* To a client, an optional certificate is a required one. */
    {HFI_URL_REDIS_TLS, "ssl_cert_reqs", "required|CERT_REQUIRED|optional|CERT_OPTIONAL", HFI_MEANS,
     "verify", "full"},
    {HFI_URL_REDIS_TLS, "ssl_check_hostname", YES, HFI_IMPLIES, "verify", "full"},
    {HFI_URL_REDIS_TLS, "ssl_check_hostname", NO, HFI_NEEDS, "verify", "none"},
    {HFI_URL_REDIS_TLS, "ssl_ca_certs", NULL, HFI_MEANS, "cacert", NULL},
    {HFI_URL_REDIS_TLS, "ssl_certfile", NULL, HFI_MEANS, "cert", NULL},
    {HFI_URL_REDIS_TLS, "ssl_keyfile", NULL, HFI_MEANS, "key", NULL},
    {HFI_URL_REDIS_TLS, "ssl|tls", YES, IGNORED},
    {HFI_URL_REDIS, "ssl|tls", NO, IGNORED},
    {HFI_URL_REDIS,
     "ssl|tls|ssl_cert_reqs|ssl_check_hostname|ssl_ca_certs|ssl_certfile|ssl_keyfile", NULL,
     REFUSED("TLS needs rediss:// or rediss+sentinel://")},
    {REDIS,
     "socket_timeout|socket_connect_timeout|socket_keepalive|retry_on_timeout|max_connections|"
     "health_check_interval|decode_responses|client_name|protocol|family",
     NULL, IGNORED},

    /* PostgreSQL: JDBC, asyncpg, Prisma and Rails. libpq's own parameters need no row. */
    {POSTGRES, "currentSchema|schema_search_path", NULL, HFI_MEANS, "search_path", NULL},
    {POSTGRES, "ApplicationName", NULL, HFI_MEANS, "application_name", NULL},
    {POSTGRES, "channelBinding", NULL, HFI_MEANS, "channel_binding", NULL},
    {POSTGRES, "gssEncMode", NULL, HFI_MEANS, "gssencmode", NULL},
    {POSTGRES, "sslMode", NULL, HFI_MEANS, "sslmode", NULL},
    {POSTGRES, "sslfactory", "org.postgresql.ssl.NonValidatingFactory", HFI_IMPLIES, "sslmode",
     "require"},
    {POSTGRES, "sslfactory", "org.postgresql.ssl.LibPQFactory", IGNORED},
    {HFI_URL_POSTGRES_JDBC, "ssl", YES "|", HFI_IMPLIES, "sslmode", "verify-full"},
    {HFI_URL_LIBPQ, "ssl", YES, HFI_MEANS, "ssl", "true"},
    {POSTGRES, "ssl", NO, IGNORED},
    {HFI_URL_LIBPQ, "ssl", "disable|allow|prefer|require|verify-ca|verify-full", HFI_MEANS,
     "sslmode", NULL},
    {POSTGRES, "sslaccept", "accept_invalid_certs", IGNORED},
    {POSTGRES, "sslaccept|sslfactory|sslhostnameverifier", NULL,
     REFUSED("write sslmode=verify-full&sslrootcert=FILE")},
    {POSTGRES, "sslidentity", NULL, REFUSED("give sslcert= and sslkey= files in PEM")},
    {POSTGRES, "targetServerType", "primary|master|preferPrimary|any", IGNORED},
    {POSTGRES | MYSQL, "readOnly", NO, IGNORED},
    {POSTGRES,
     "pgbouncer|statement_cache_size|prepared_statement_cache_size|prepared_statements|"
     "prepareThreshold|preparedStatementCacheQueries|reWriteBatchedInserts|stringtype|"
     "defaultRowFetchSize|assumeMinServerVersion|loadBalanceHosts|hostRecheckSeconds|supa",
     NULL, IGNORED},

    /* MySQL: both JDBC drivers, SQLAlchemy's drivers, Prisma, Rails and Node */
    {MYSQL, "passwd", NULL, HFI_MEANS, "password", NULL},
    {MYSQL, "unix_socket|localSocket|socketPath", NULL, HFI_MEANS, "socket", NULL},
    {MYSQL, "ssl_ca|sslca|serverSslCert", NULL, HFI_MEANS, "ssl-ca", NULL},
    {HFI_URL_MYSQL, "sslcert", NULL, HFI_MEANS, "ssl-ca", NULL}, /* as Prisma has it */
    {MYSQL, "ssl_cert|sslcert", NULL, HFI_MEANS, "ssl-cert", NULL},
    {MYSQL, "ssl_key|sslkey", NULL, HFI_MEANS, "ssl-key", NULL},
    {MYSQL, SSL_MODE, "disabled|disable|none", HFI_MEANS, "ssl-mode", "disabled"},
    {MYSQL, SSL_MODE, "preferred|prefer", HFI_MEANS, "ssl-mode", "preferred"},
    {MYSQL, SSL_MODE, "required|require|trust", HFI_MEANS, "ssl-mode", "required"},
    {MYSQL, SSL_MODE, "verify_ca", HFI_MEANS, "ssl-mode", "verify_ca"},
    {MYSQL, SSL_MODE, "verify_identity|verify_full", HFI_MEANS, "ssl-mode", "verify_identity"},
    {MYSQL, SSL_MODE, NULL,
     REFUSED("it is disabled, preferred, required, verify_ca or verify_identity")},
    {MYSQL, "sslaccept", "strict", HFI_MEANS, "ssl-mode", "verify_identity"},
    {MYSQL, "ssl_verify_identity|ssl_check_hostname|sslverify", YES, HFI_MEANS, "ssl-mode",
     "verify_identity"},
    {MYSQL, "ssl|tls", YES "|{\"rejectUnauthorized\":true}", HFI_MEANS, "ssl-mode",
     "verify_identity"},
    {MYSQL, "useSSL|ssl|tls", NO, HFI_IMPLIES, "ssl-mode", "disabled"},
    {MYSQL, "ssl_disabled", YES, HFI_IMPLIES, "ssl-mode", "disabled"},
    {HFI_URL_MARIADB_JDBC, "trustServerCertificate", YES, HFI_IMPLIES, "ssl-mode", "required"},
    {HFI_URL_MARIADB_JDBC, "disableSslHostnameVerification", YES, HFI_IMPLIES, "ssl-mode",
     "verify_ca"},
    {HFI_URL_MARIADB_JDBC, "useSSL", YES, HFI_IMPLIES, "ssl-mode", "verify_identity"},
    {MYSQL, "verifyServerCertificate|ssl_verify_cert", YES, HFI_IMPLIES, "ssl-mode", "verify_ca"},
    {MYSQL, "ssl_check_hostname", NO, HFI_IMPLIES, "ssl-mode", "verify_ca"},
    {MYSQL, "useSSL|requireSSL", YES, HFI_WITHOUT_CA, "ssl-mode", "required"},
    {MYSQL, "sslaccept", "accept_invalid_certs", HFI_IMPLIES, "ssl-mode", "required"},
    {MYSQL,
     "requireSSL|verifyServerCertificate|trustServerCertificate|disableSslHostnameVerification|"
     "ssl_disabled|ssl_verify_cert|ssl_verify_identity|sslverify",
     NO, IGNORED},
    {MYSQL, "trustCertificateKeyStoreUrl|trustStore", NULL, REFUSED("give an ssl-ca= file in PEM")},
    {MYSQL, "clientCertificateKeyStoreUrl|keyStore|sslidentity", NULL,
     REFUSED("give ssl-cert= and ssl-key= files in PEM")},
    {MYSQL, "allowPublicKeyRetrieval", YES, IGNORED}, /* libmariadb always asks for the key */
    {MYSQL,
     "connect_timeout|read_timeout|write_timeout|autoReconnect|reconnect|maxReconnects|"
     "failOverReadOnly|collation|connectionCollation|characterSetResults|serverTimezone|timezone|"
     "connectionTimeZone|useTimezone|useLegacyDatetimeCode|useJDBCCompliantTimezoneShift|"
     "zeroDateTimeBehavior|parseTime|loc|tinyInt1isBit|nullCatalogMeansCurrent|allowMultiQueries|"
     "multiStatements|rewriteBatchedStatements|cachePrepStmts|prepStmtCacheSize|"
     "prepStmtCacheSqlLimit|useServerPrepStmts|useCursorFetch|useCompression|permitMysqlScheme|"
     "createDatabaseIfNotExist|binary_prefix",
     NULL, IGNORED},
};

/* strncasecmp() would follow the locale, in which 'I' need not be a capital 'i'. */
static int lower(char c)
{
    return c >= 'A' && c <= 'Z' ? c + 'a' - 'A' : c;
}

/* What follows in `text` after the word that starts the list, or NULL if it does not start so. */
static const char *after_word(const char *text, const char *list, const char *uncounted)
{
    for (;; text++, list++) {
        text += strspn(text, uncounted);
        list += strspn(list, uncounted);
        if (!*list || *list == '|')
            return text;
        if (lower(*text) != lower(*list))
            return NULL;
    }
}

static const char *next_word(const char *list)
{
    const char *bar = strchr(list, '|');
    return bar ? bar + 1 : NULL;
}

static bool is_listed(const char *text, const char *list, const char *uncounted)
{
    for (; list; list = next_word(list)) {
        const char *rest = after_word(text, list, uncounted);
        if (rest && !*rest)
            return true;
    }
    return false;
}

const struct hfi_scheme *hfi_find_scheme(const char *text, size_t *length)
{
    const struct hfi_scheme *found = NULL;
    *length = 0;
    for (size_t i = 0; i < sizeof schemes / sizeof *schemes; i++) {
        for (const char *name = schemes[i].names; name; name = next_word(name)) {
            const char *rest = after_word(text, name, "");
            if (rest && *rest == ':' && rest > text + *length) {
                found = &schemes[i];
                *length = (size_t)(rest - text);
            }
        }
    }
    return found;
}

const char *hfi_store_of_scheme(const char *scheme)
{
    for (size_t i = 0; i < sizeof schemes / sizeof *schemes; i++)
        if (is_listed(scheme, schemes[i].names, ""))
            return schemes[i].store;
    return "";
}

static bool takes_value(const struct hfi_spelling *row, const char *value)
{
    if (!value || !row->values)
        return true;
    if (strcmp(row->values, "#") == 0)
        return *value && !value[strspn(value, "0123456789")];
    return is_listed(value, row->values, "-_");
}

const struct hfi_spelling *hfi_find_spelling(enum hfi_url_kind kind, const char *key,
                                             const char *value)
{
    for (size_t i = 0; i < sizeof spellings / sizeof *spellings; i++) {
        const struct hfi_spelling *row = &spellings[i];
        if (row->kinds & kind && is_listed(key, row->keys, "") && takes_value(row, value))
            return row;
    }
    return NULL;
}
