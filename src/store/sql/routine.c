/* The sources are the project's own, so nothing here guards against a malformed one. */
#include "store/sql/routine.h"

#include <stdio.h>
#include <stdlib.h>

static const char claim_source[] =
#include "claim.sql.inc"
    ;
static const char release_source[] =
#include "release.sql.inc"
    ;
static const char renew_source[] =
#include "renew.sql.inc"
    ;
static const char revoke_source[] =
#include "revoke.sql.inc"
    ;
static const char write_source[] =
#include "write.sql.inc"
    ;
static const char enter_source[] =
#include "enter.sql.inc"
    ;
static const char peek_source[] =
#include "peek.sql.inc"
    ;
static const char mint_source[] =
#include "mint.sql.inc"
    ;
static const char survey_source[] =
#include "survey.sql.inc"
    ;
static const char advance_source[] =
#include "advance.sql.inc"
    ;
static const char find_floor_source[] =
#include "find_floor.sql.inc"
    ;
static const char find_mine_source[] =
#include "find_mine.sql.inc"
    ;
static const char sweep_source[] =
#include "sweep.sql.inc"
    ;

const struct hfi_sql_routine hfi_sql_routines[] = {
    {HFI_SQL_CLAIM, "holdfast_v1_claim", claim_source, NULL},
    {HFI_SQL_RELEASE, "holdfast_v1_release", release_source, NULL},
    {HFI_SQL_RENEW, "holdfast_v1_renew", renew_source, NULL},
    {HFI_SQL_REVOKE, "holdfast_v1_revoke", revoke_source, NULL},
    {HFI_SQL_WRITE, "holdfast_v1_write", write_source, NULL},
};

static const struct hfi_sql_macro pieces[] = {
    {"enter", enter_source},
    {"peek", peek_source},
    {"mint", mint_source},
    {"survey", survey_source},
    {"advance", advance_source},
    {"sweep", sweep_source},
    {"find_floor", find_floor_source},
    {"find_mine", find_mine_source},
    {"this_bucket", "bucket = :bucket"},
    {"locked_bucket", "{this_bucket}"},
    {"first_bucket", "bucket = 0"},
    {"not_killed", "1"},
    {"this_name", "space = :space AND name = :name"},
    /* Sets :claims unless the name has none. */
    {"find_any",
     "SELECT 1 INTO :claims FROM holdfast_claims WHERE {this_name} ORDER BY token DESC LIMIT 1"},
    /* The start of a DELETE from holdfast_tasks that is in no routine. */
    {"delete_tasks", "DELETE"},
    /* The claims of the name that can bear on a grant. */
    {"queue", "{this_name} AND token >= :floor"},
    /* A waiter extends its lease when less than this is left. */
    {"fifths_left", "4"},
    {NULL, NULL},
};

static const char name_letters[] = "abcdefghijklmnopqrstuvwxyz_";

static bool is_named(const char *name, const char *text, size_t length)
{
    return strncmp(name, text, length) == 0 && name[length] == '\0';
}

static const char *find_macro(const struct hfi_sql_macro *macros, const char *name, size_t length)
{
    while (macros->name && !is_named(macros->name, name, length))
        macros++;
    return macros->text;
}

/* Ends a line, unless it is blank or is a statement that a macro has left empty. */
static void end_line(struct hfi_sql_text *text)
{
    size_t start = text->size;
    while (start > 0 && strchr(" ;", text->data[start - 1]))
        start--;
    if (start > 0 && text->data[start - 1] != '\n')
        hfi_sql_add_bytes(text, "\n", 1);
    else if (start < text->size)
        text->data[text->size = start] = '\0';
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the macros nest */
static void expand(struct hfi_sql_text *text, const struct hfi_sql_macro *macros,
                   const struct hfi_sql_macro *own_pieces, const char *source)
{
    while (*source) {
        size_t length = strcspn(source, "{\n");
        hfi_sql_add_bytes(text, source, length);
        source += length;
        if (*source == '\n') {
            end_line(text);
            source++;
        } else if (*source == '{') {
            length = strcspn(++source, "}");
            const char *macro = find_macro(macros, source, length);
            if (!macro && own_pieces)
                macro = find_macro(own_pieces, source, length);
            /* A macro that a dialect does not define is empty there. */
            if (macro || (macro = find_macro(pieces, source, length)))
                expand(text, macros, own_pieces, macro);
            source += length + 1;
        }
    }
}

void hfi_sql_expand(struct hfi_sql_text *text, const struct hfi_sql_macro *macros,
                    const char *source)
{
    expand(text, macros, NULL, source);
}

static size_t find_variable(const struct hfi_sql_program *program, const char *name, size_t length)
{
    size_t i = 0;
    while (i < program->count && !is_named(program->variables[i].name, name, length))
        i++;
    return i;
}

/* False if the line is not a declaration. A piece that is used twice declares its own twice. */
static bool declare(struct hfi_sql_program *program, const char *line)
{
    struct hfi_sql_variable variable;
    line += strspn(line, " ");
    if (strncmp(line, "IN ", 3) == 0)
        variable.role = HFI_SQL_IN;
    else if (strncmp(line, "OUT ", 4) == 0)
        variable.role = HFI_SQL_OUT;
    else if (strncmp(line, "VAR ", 4) == 0)
        variable.role = HFI_SQL_VAR;
    else
        return false;
    variable.type = strstr(line, " NUMBER ") ? HFI_SQL_NUMBER
                    : strstr(line, " TEXT ") ? HFI_SQL_TEXT
                                             : HFI_SQL_BYTES;
    while ((line = strchr(line, ':'))) {
        size_t length = strspn(++line, name_letters);
        snprintf(variable.name, sizeof variable.name, "%.*s", (int)length, line);
        if (find_variable(program, line, length) == program->count &&
            program->count < HFI_SQL_VARIABLES_MAX)
            program->variables[program->count++] = variable;
    }
    return true;
}

static void add_line(struct hfi_sql_program *program, const char *line, bool numbered)
{
    for (const char *colon; (colon = strchr(line, ':'));) {
        size_t length = strspn(colon + 1, name_letters);
        hfi_sql_add_bytes(&program->body, line, (size_t)(colon - line));
        if (numbered)
            hfi_sql_add(&program->body, "$%zu", find_variable(program, colon + 1, length) + 1);
        else
            hfi_sql_add(&program->body, "v_%.*s", (int)length, colon + 1);
        line = colon + 1 + length;
    }
    hfi_sql_add(&program->body, "%s\n", line);
}

void hfi_sql_translate(struct hfi_sql_program *program, const struct hfi_sql_routine *routine,
                       const struct hfi_sql_macro *macros, bool numbered)
{
    struct hfi_sql_text expanded = {0};
    expand(&expanded, macros, routine->pieces, routine->source);
    *program = (struct hfi_sql_program){.body.failed = expanded.failed};
    for (char *rest = expanded.data; rest && *rest && !expanded.failed;) {
        const char *line = strsep(&rest, "\n");
        if (!declare(program, line))
            add_line(program, line, numbered);
    }
    free(expanded.data);
}
