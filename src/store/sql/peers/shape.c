#include "store/sql/peers/shape.h"

#include <stdlib.h>
#include <strings.h>

#include "store/sql/peers/dialect.h"
#include "store/sql/peers/owner.h"

enum { SECOND_US = 1000000, UNLIMITED = 100000 };

hf_status hfi_peer_check_length(const char *what, const char *text, size_t length)
{
    size_t characters = 0;
    for (; *text; text++)
        characters += ((unsigned char)*text & 0xc0) != 0x80;
    if (characters > length)
        return hfi_fail(HF_INVALID, "the %s has %zu characters, and its column takes %zu", what,
                        characters, length);
    return HF_OK;
}

static const char *find_type(const struct hfi_sql *sql, const struct hfi_sql_result *columns,
                             const char *name)
{
    enum { NAME, TYPE };
    /* MySQL, which folds no name, compares those of columns without regard to case. */
    int (*compare)(const char *, const char *) =
        sql->dialect->peers->folds_case ? strcmp : strcasecmp;
    for (size_t i = 0; columns->columns > TYPE && i < columns->rows; i++) {
        const struct hfi_sql_cell *row = hfi_sql_row(columns, i);
        if (row[NAME].data && compare(row[NAME].data, name) == 0)
            return row[TYPE].data;
    }
    return NULL;
}

/* The 3 of "timestamp(3)". */
static size_t size_of(const char *type, size_t otherwise)
{
    const char *bracket = strchr(type, '(');
    return bracket ? strtoul(bracket + 1, NULL, 10) : otherwise;
}

/* PostgreSQL's names for these types all speak of a time zone, and there the default is 6. */
static int64_t tick_of(const char *type)
{
    int64_t tick_us = SECOND_US;
    for (size_t digits = size_of(type, strstr(type, "time zone") ? 6 : 0); digits > 0; digits--)
        tick_us = hfi_max(tick_us / 10, 1);
    return tick_us;
}

static bool is_time(const char *type)
{
    return strstr(type, "timestamp") == type || strstr(type, "datetime") == type;
}

static hf_status read_times(struct hfi_peer_shape *shape, const struct hfi_peer_settings *settings,
                            const char *const *types)
{
    for (size_t i = shape->has_until ? HFI_PEER_UNTIL : HFI_PEER_SINCE; i <= HFI_PEER_SINCE; i++) {
        if (!is_time(types[i]))
            return hfi_fail(HF_INVALID, "the column %s is %s, not a timestamp",
                            settings->columns[i], types[i]);
        shape->tick_us = hfi_max(shape->tick_us, tick_of(types[i]));
        if (!strstr(types[i], "with time zone"))
            continue;
        shape->has_instants = settings->library == HFI_SHEDLOCK && !settings->db_time;
        if (!shape->has_instants && !*settings->session_zone.text)
            return hfi_fail(HF_INVALID,
                            "the column %s has a time zone, so what Java stores there depends on "
                            "the JVM's zone; give that, as in session_zone=UTC",
                            settings->columns[i]);
    }
    if (shape->has_instants && !(strstr(types[HFI_PEER_UNTIL], "with time zone") &&
                                 strstr(types[HFI_PEER_SINCE], "with time zone")))
        return hfi_fail(HF_INVALID, "only one of the columns %s and %s has a time zone",
                        settings->columns[HFI_PEER_UNTIL], settings->columns[HFI_PEER_SINCE]);
    return HF_OK;
}

hf_status hfi_peer_read_shape(struct hfi_peer_shape *shape,
                              const struct hfi_peer_settings *settings, const struct hfi_sql *sql,
                              const struct hfi_sql_result *columns)
{
    bool spring = settings->library == HFI_SPRING;
    const char *types[HFI_PEER_COLUMNS];
    for (size_t i = 0; i < HFI_PEER_COLUMNS; i++) {
        types[i] = find_type(sql, columns, settings->columns[i]);
        if (!types[i] && i != (spring ? HFI_PEER_UNTIL : HFI_PEER_REGION))
            return hfi_fail(HF_INVALID, "the table %s has no column %s%s", settings->table,
                            settings->columns[i], spring ? "" : "; name its columns in columns=");
    }
    *shape = (struct hfi_peer_shape){.key_length = size_of(types[HFI_PEER_KEY], UNLIMITED),
                                     .owner_length = size_of(types[HFI_PEER_OWNER], UNLIMITED),
                                     .has_until = types[HFI_PEER_UNTIL] != NULL};
    if (!shape->has_until && !settings->ttl_ms)
        return hfi_fail(HF_INVALID,
                        "the table %s is Spring 6's, which does not say when a lock expires; give "
                        "the longest setTimeToLive() in use, which by default is ttl=10s",
                        settings->table);
    size_t least = spring ? HFI_OWNER_HEAD_LENGTH : HFI_OWNER_LEAST_LENGTH;
    if (shape->owner_length < least || strstr(types[HFI_PEER_OWNER], "uuid"))
        return hfi_fail(HF_INVALID, "the column %s is %s, and must take %zu characters of text",
                        settings->columns[HFI_PEER_OWNER], types[HFI_PEER_OWNER], least);
    if (spring && hfi_peer_check_length("region", settings->region,
                                        size_of(types[HFI_PEER_REGION], UNLIMITED)) != HF_OK)
        return HF_INVALID;
    return read_times(shape, settings, types);
}
