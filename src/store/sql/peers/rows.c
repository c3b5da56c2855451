#include "store/sql/peers/rows.h"

#include <stdio.h>

#include "store/sql/peers/dialect.h"
#include "store/sql/peers/spring_key.h"
#include "store/sql/request.h"

static const char look_source[] =
#include "peer_look.sql.inc"
    ;

enum column { UTC, NOW, WRITABLE, KEY, OWNER, ENDS, SINCE, COLUMNS };

hf_status hfi_peer_key(const struct hfi_peer_exchange *exchange, const char *name,
                       char key[HF_NAME_MAX + 1])
{
    if (exchange->settings->library == HFI_SPRING)
        hfi_spring_key(key, name);
    else
        snprintf(key, HF_NAME_MAX + 1, "%s", name);
    return hfi_peer_check_length("name", key, exchange->shape.key_length);
}

hf_status hfi_peer_read_page(struct hfi_peer_exchange *exchange,
                             const struct hfi_peer_values *values, struct hfi_sql_result *page)
{
    hfi_sql_result_free(page);
    hf_status status = hfi_peer_read(exchange, look_source, values, page);
    if (status != HF_OK)
        return status;
    if (page->rows == 0) /* MariaDB may answer a KILL QUERY so */
        return hfi_fail(HF_UNAVAILABLE, "the query was killed on the server");
    if (page->columns != COLUMNS)
        return hfi_sql_malformed();
    const struct hfi_sql_cell *first = hfi_sql_row(page, 0);
    if (!first[NOW].data)
        return hfi_fail(HF_INVALID,
                        "the server does not know the zone %s; load its time zone tables",
                        hfi_peer_zone(exchange)->text);
    if (hfi_sql_cell_number(&first[WRITABLE], 0) != 1)
        return hfi_sql_fail(exchange->connection, HFI_SQL_READ_ONLY, "the server is read-only");
    return HF_OK;
}

/* Never negative, so that differences cannot overflow. */
static int64_t number(const struct hfi_sql_cell *cells, enum column column)
{
    return hfi_max(hfi_sql_cell_number(&cells[column], 0), 0);
}

struct hfi_peer_row hfi_peer_row(const struct hfi_sql_result *page, size_t index)
{
    struct hfi_sql_cell *cells = hfi_sql_row(page, index);
    struct hfi_peer_row row = {.key = cells[KEY].data,
                               .utc_us = number(cells, UTC),
                               .left_us = hfi_max(number(cells, ENDS) - number(cells, NOW), 0),
                               .age_us = number(cells, NOW) - number(cells, SINCE),
                               .span_us = number(cells, ENDS) - number(cells, SINCE)};
    char *owner = cells[OWNER].data;
    for (size_t size = cells[OWNER].size; owner && size > 0 && owner[size - 1] == ' ';)
        owner[--size] = '\0'; /* PostgreSQL pads a CHAR */
    hfi_owner_read(&row.owner, owner);
    if (row.key && row.owner.state == HFI_OWNER_JAVA)
        row.java_owner = owner ? owner : "";
    return row;
}

hf_status hfi_peer_look(struct hfi_peer_exchange *exchange, const char *key,
                        struct hfi_sql_result *page, struct hfi_peer_row *row)
{
    *row = (struct hfi_peer_row){0};
    hf_status status = hfi_peer_read_page(exchange, &(struct hfi_peer_values){.key = key}, page);
    if (status != HF_OK)
        return status;
    if (page->rows > 1)
        return hfi_fail(HF_INVALID,
                        "the table %s has several rows for '%s', so it lacks its "
                        "primary key",
                        exchange->settings->table, key);
    *row = hfi_peer_row(page, 0);
    return HF_OK;
}

void hfi_peer_add_match(struct hfi_sql_text *which, const struct hfi_peer_exchange *exchange,
                        const char *key, const struct hfi_owner *owner)
{
    char head[HFI_OWNER_SIZE];
    hfi_owner_write(head, owner, HFI_OWNER_HEAD_LENGTH);
    hfi_sql_add(which, "({key_column} = ");
    exchange->sql->dialect->peers->add_text(which, key);
    hfi_sql_add(which,
                " AND {in_region} AND {bytes}SUBSTR({owner_column}, 1, %d){end_bytes} IN ('%s'",
                HFI_OWNER_HEAD_LENGTH, head);
    if (owner->state == HFI_OWNER_HELD)
        hfi_sql_add(which, ", '%.*s1'", HFI_OWNER_TOKEN_END, head);
    hfi_sql_add(which, "))");
}
