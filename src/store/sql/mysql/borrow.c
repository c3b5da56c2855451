/* The caller's own MYSQL. */
#include "store/sql/borrow.h"

#include "store/sql/mysql/mysql.h"
#include "store/sql/rows/dialect.h"

#include <ma_pvio.h> /* it needs mysql.h first */

enum { BESIDE_TIMEOUT_S = 10 };

hf_status hfi_mysql_borrow(struct hfi_sql_connection *base, void *handle)
{
    MYSQL *db = handle;
    /* Oracle's MYSQL also starts with a pointer to its socket's state, but only libmariadb's points
     * back. The rest of the two structs differs, so nothing else may be read before this. */
    if (!db->net.pvio)
        return hfi_sql_refuse_closed();
    if (db->net.pvio->mysql != db)
        return hfi_fail(HF_INVALID, "your connection is not one of libmariadb's; holdfast cannot "
                                    "use a MYSQL * from Oracle's libmysqlclient");
    if (db->status != MYSQL_STATUS_READY || mysql_more_results(db))
        return hfi_sql_refuse_busy();
    struct hfi_mysql_connection *connection = (struct hfi_mysql_connection *)base;
    connection->db = db;
    connection->for_user = connection->connected = true;
    return HF_OK;
}

/* False if memory ran out. The second login is at least as well protected as the first. */
static bool copy_options(MYSQL *to, MYSQL *from)
{
    static const enum mysql_option texts[] = {
        MYSQL_OPT_SSL_KEY,       MYSQL_OPT_SSL_CERT,           MYSQL_OPT_SSL_CA,
        MYSQL_OPT_SSL_CAPATH,    MYSQL_OPT_SSL_CIPHER,         MYSQL_OPT_SSL_CRL,
        MYSQL_OPT_SSL_CRLPATH,   MARIADB_OPT_TLS_PASSPHRASE,   MYSQL_SERVER_PUBLIC_KEY,
        MARIADB_OPT_TLS_PEER_FP, MARIADB_OPT_TLS_PEER_FP_LIST, MYSQL_PLUGIN_DIR,
        MYSQL_DEFAULT_AUTH};
    bool copied = true;
    for (size_t i = 0; i < sizeof texts / sizeof *texts && copied; i++) {
        const char *text = NULL;
        if (mysql_get_optionv(from, texts[i], (void *)&text) == 0 && text)
            copied = mysql_options(to, texts[i], text) == 0;
    }
    my_bool encrypt = (my_bool)(mysql_get_ssl_cipher(from) != NULL);
    my_bool verify = false;
    mysql_get_optionv(from, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &verify);
    unsigned protocol = from->unix_socket ? MYSQL_PROTOCOL_SOCKET : MYSQL_PROTOCOL_TCP;
    unsigned seconds = BESIDE_TIMEOUT_S;
    return copied && mysql_options(to, MYSQL_OPT_SSL_ENFORCE, &encrypt) == 0 &&
           mysql_options(to, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &verify) == 0 &&
           mysql_options(to, MYSQL_OPT_PROTOCOL, &protocol) == 0 &&
           mysql_options(to, MYSQL_OPT_LOCAL_INFILE, &(unsigned){0}) == 0 &&
           mysql_options(to, MYSQL_SET_CHARSET_NAME, mysql_character_set_name(from)) == 0 &&
           mysql_options(to, MYSQL_OPT_CONNECT_TIMEOUT, &seconds) == 0 &&
           mysql_options(to, MYSQL_OPT_READ_TIMEOUT, &seconds) == 0;
}

static hf_status run_in(const char *database, struct hfi_sql_connection *base,
                        const char *statement)
{
    MYSQL *theirs = ((struct hfi_mysql_connection *)base)->db;
    /* It counts as borrowed so that it blocks, as the caller's does. */
    struct hfi_mysql_connection second = {
        .base = {.sql = base->sql, .borrowed = true}, .db = mysql_init(NULL), .for_user = true};
    hf_status status;
    if (!second.db || !copy_options(second.db, theirs))
        status = hfi_no_memory();
    else if (mysql_real_connect(second.db, theirs->host, theirs->user, theirs->passwd, database,
                                theirs->port, theirs->unix_socket, 0))
        status = hfi_sql_query_theirs(&second.base, statement, NULL);
    else
        status = hfi_mysql_fail(&(struct hfi_mysql_io){.connection = &second},
                                mysql_errno(second.db), mysql_error(second.db));
    mysql_close(second.db);
    return status;
}

hf_status hfi_mysql_run_beside(struct hfi_sql_connection *base, const char *statement)
{
    struct hfi_sql_result database;
    hf_status status = hfi_sql_query_theirs(base, "SELECT DATABASE() LIMIT 1", &database);
    if (status == HF_OK)
        status =
            run_in(database.rows == 1 ? hfi_sql_row(&database, 0)->data : NULL, base, statement);
    hfi_sql_result_free(&database);
    return status;
}
