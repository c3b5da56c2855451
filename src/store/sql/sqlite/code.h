/* A routine as a list of SQLite statements and jumps, since SQLite has no procedures. */
#ifndef HOLDFAST_SQLITE_CODE_H
#define HOLDFAST_SQLITE_CODE_H

#include "store/sql/sqlite/sqlite.h"

enum { HFI_SQLITE_STEPS_MAX = 192, HFI_SQLITE_TARGETS_MAX = 8 };

struct hfi_sqlite_step {
    /* NULL for a plain jump. A test has a row if its condition holds, and otherwise jumps. */
    char *text;
    bool test;
    size_t jump;
    size_t targets[HFI_SQLITE_TARGETS_MAX]; /* the variables that take the columns */
    size_t target_count;
    sqlite3_stmt *statement; /* prepared when first reached */
};

/* The first step begins the transaction, and the last commits it. */
struct hfi_sqlite_code {
    struct hfi_sql_program program;
    struct hfi_sqlite_step steps[HFI_SQLITE_STEPS_MAX];
    size_t count;
    struct hfi_sqlite_step begin_reading; /* in place of the first, it takes no write lock */
};

/* NULL if memory ran out. */
struct hfi_sqlite_code *hfi_sqlite_compile(const struct hfi_sql_routine *routine,
                                           const struct hfi_sql_macro *macros);

/* NULL is allowed. */
void hfi_sqlite_code_free(struct hfi_sqlite_code *code);

#endif
