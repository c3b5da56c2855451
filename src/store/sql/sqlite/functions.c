/* What the routines need and SQLite lacks: clocks, and actions that follow the commit. */
#include <stdio.h>
#include <stdlib.h>

#include "store/sql/sqlite/sqlite.h"

/* Leaves the text empty if there is no such file. */
static void read_small_file(const char *path, char *text, size_t size)
{
    FILE *file = fopen(path, "re");
    text[file ? fread(text, 1, size - 1, file) : 0] = '\0';
    if (file)
        fclose(file);
}

/* A time namespace shifts the boot clock, and all who share the file must agree on it. */
static int64_t clock_offset_us(void)
{
    char text[128];
    read_small_file("/proc/self/timens_offsets", text, sizeof text);
    char *line = strstr(text, "boottime");
    if (!line)
        return 0;
    int64_t seconds = strtoll(line + strlen("boottime"), &line, 10);
    return seconds * 1000000 + strtoll(line, NULL, 10) / 1000;
}

int64_t hfi_sqlite_lease_clock(const struct hfi_sqlite_connection *connection)
{
    return hfi_now() / 1000 - connection->clock_offset_us;
}

int64_t hfi_sqlite_read_lease_clock(void)
{
    return hfi_now() / 1000 - clock_offset_us();
}

#define SQL_FUNCTION(name)                                                                         \
    static void name(sqlite3_context *context, __attribute__((unused)) int count,                  \
                     __attribute__((unused)) sqlite3_value **values)

static struct hfi_sqlite_connection *connection_of(sqlite3_context *context)
{
    return sqlite3_user_data(context);
}

SQL_FUNCTION(lease_clock)
{
    sqlite3_result_int64(context, hfi_sqlite_lease_clock(connection_of(context)));
}

SQL_FUNCTION(wall_clock)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    sqlite3_result_int64(context, now.tv_sec * INT64_C(1000000) + now.tv_nsec / 1000);
}

SQL_FUNCTION(boot_id)
{
    char id[37];
    read_small_file("/proc/sys/kernel/random/boot_id", id, sizeof id);
    sqlite3_result_text(context, id, -1, SQLITE_TRANSIENT);
}

SQL_FUNCTION(concat)
{
    const unsigned char *first = sqlite3_value_text(values[0]);
    const unsigned char *second = sqlite3_value_text(values[1]);
    char *both = first && second ? sqlite3_mprintf("%s%s", first, second) : NULL;
    if (both)
        sqlite3_result_text(context, both, -1, sqlite3_free);
    else
        sqlite3_result_error_nomem(context);
}

SQL_FUNCTION(flush)
{
    connection_of(context)->flush = true;
}

SQL_FUNCTION(claim_failed)
{
    sqlite3_result_int(context,
                       ((struct hfi_sqlite *)connection_of(context)->base.sql)->claim_failed);
}

SQL_FUNCTION(wake)
{
    const unsigned char *id = sqlite3_value_text(values[0]);
    if (id && sqlite3_value_bytes(values[0]) == HFI_CLAIM_ID_LENGTH)
        hfi_sql_add_bytes(&connection_of(context)->woken, id, HFI_CLAIM_ID_LENGTH);
}

int hfi_sqlite_add_functions(struct hfi_sqlite_connection *connection)
{
    static const struct {
        const char *name;
        int arguments;
        void (*run)(sqlite3_context *, int, sqlite3_value **);
    } functions[] = {
        {"holdfast_lease_clock", 0, lease_clock},
        {"holdfast_wall_clock", 0, wall_clock},
        {"holdfast_boot_id", 0, boot_id},
        {"holdfast_concat", 2, concat},
        {"holdfast_flush", 0, flush},
        {"holdfast_claim_failed", 0, claim_failed},
        {"holdfast_wake", 1, wake},
    };
    connection->clock_offset_us = clock_offset_us();
    int code = SQLITE_OK;
    for (size_t i = 0; i < sizeof functions / sizeof *functions && code == SQLITE_OK; i++)
        code = sqlite3_create_function(connection->db, functions[i].name, functions[i].arguments,
                                       SQLITE_UTF8 | SQLITE_DIRECTONLY, connection,
                                       functions[i].run, NULL, NULL);
    return code;
}
