/* The caller's own MYSQL. */
#include "store/sql/borrow.h"

#include "store/sql/mysql/mysql.h"

#include <ma_pvio.h> /* it needs mysql.h first */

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
