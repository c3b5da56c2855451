/* Routines: the operations in routines/, written in what PL/pgSQL and MySQL's procedures share.
 *
 *   IN NUMBER :a, :b;      declares on one line: IN, OUT or VAR, then NUMBER, TEXT or BYTES.
 *                          The INs come first, and are not assigned. The rest start as NULL.
 *   {let} :a = 1;
 *   SELECT x, y INTO :a, :b FROM ...;     where there may be no row, the variables must be NULL
 *   IF ... THEN, ELSEIF ... THEN, ELSE, END IF;  WHILE ... {do}, {done};     each ends its line
 *   {return};
 *   {gives_bytes};         comes before an OUT of BYTES is assigned
 *   {name}                 a macro: one of the dialect's, or else a piece that routines share
 *
 * Any other statement goes to the database as it is. Results are variables, never rows, so the
 * transaction can end without waiting for the client to read. */
#ifndef HOLDFAST_SQL_ROUTINE_H
#define HOLDFAST_SQL_ROUTINE_H

#include "store/sql/sql.h"

enum hfi_sql_routine_id {
    HFI_SQL_CLAIM,
    HFI_SQL_RELEASE,
    HFI_SQL_RENEW,
    HFI_SQL_REVOKE,
    HFI_SQL_WRITE,
    HFI_SQL_AMEND,
    HFI_SQL_WITHDRAW,
    HFI_SQL_CLAIM_SEATS,
    HFI_SQL_RELEASE_SEATS,
    HFI_SQL_LIST,
    HFI_SQL_ENTRY,
    HFI_SQL_COUNTER,
    HFI_SQL_TASK_ADD,
    HFI_SQL_TASK_TAKE,
    HFI_SQL_TASK_RELEASE,
    HFI_SQL_TASK_RENEW,
    HFI_SQL_TASK_SETTLE,
    HFI_SQL_TASK_MEND,
    HFI_SQL_ROUTINES
};

struct hfi_sql_routine {
    enum hfi_sql_routine_id id;
    const char *name; /* on a server; one whose behaviour changes needs a new name */
    const char *source;
    const struct hfi_sql_macro *pieces; /* more of them, ended by a NULL name; may be NULL */
};

/* A release of a lock need not outlast a crash, so it waits for no replica. */
static inline bool hfi_sql_is_release(const struct hfi_sql_routine *routine)
{
    return routine->id == HFI_SQL_RELEASE || routine->id == HFI_SQL_RELEASE_SEATS;
}

/* Those of locks and records, by id. */
extern const struct hfi_sql_routine hfi_sql_routines[HFI_SQL_WRITE + 1];

enum { HFI_SQL_VARIABLES_MAX = 64 };

enum hfi_sql_role { HFI_SQL_IN, HFI_SQL_OUT, HFI_SQL_VAR };

/* A routine in one dialect. */
struct hfi_sql_program {
    struct hfi_sql_variable {
        char name[24];
        enum hfi_sql_role role;
        enum hfi_sql_type type;
    } variables[HFI_SQL_VARIABLES_MAX];
    size_t count;
    struct hfi_sql_text body;
};

/* Adds `source` with its macros expanded and its empty lines dropped. */
void hfi_sql_expand(struct hfi_sql_text *text, const struct hfi_sql_macro *macros,
                    const char *source);

/* Writes each variable as v_name, or if `numbered` as $1, $2 and so on in the order declared. The
 * caller checks and frees program->body. */
void hfi_sql_translate(struct hfi_sql_program *program, const struct hfi_sql_routine *routine,
                       const struct hfi_sql_macro *macros, bool numbered);

#endif
