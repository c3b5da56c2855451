/* Runs one or more calls of a routine, as one transaction. */
#include <stdlib.h>

#include "base/fork_gate.h"
#include "store/sql/locks.h"
#include "store/sql/pace.h"
#include "store/sql/sqlite/code.h"
#include "store/sql/sqlite/notices.h"

struct frame {
    struct hfi_sqlite_connection *connection;
    const struct hfi_sql_value *inputs;
    size_t input_count;
    sqlite3_value *variables[HFI_SQL_VARIABLES_MAX]; /* NULL until assigned */
};

static int bind_variables(const struct frame *frame, sqlite3_stmt *statement)
{
    int code = SQLITE_OK;
    for (int i = sqlite3_bind_parameter_count(statement); i > 0 && code == SQLITE_OK; i--) {
        size_t at = hfi_sqlite_parameter(statement, i);
        if (at < frame->input_count)
            code = hfi_sqlite_bind(statement, i, &frame->inputs[at]);
        else if (frame->variables[at])
            code = sqlite3_bind_value(statement, i, frame->variables[at]);
        else
            code = sqlite3_bind_null(statement, i);
    }
    return code;
}

static int assign(struct frame *frame, const struct hfi_sqlite_step *step)
{
    for (size_t i = 0; i < step->target_count; i++) {
        sqlite3_value **variable = &frame->variables[step->targets[i]];
        sqlite3_value *value = sqlite3_value_dup(sqlite3_column_value(step->statement, (int)i));
        if (!value)
            return SQLITE_NOMEM;
        sqlite3_value_free(*variable);
        *variable = value;
    }
    return SQLITE_OK;
}

static hf_status run_step(struct frame *frame, struct hfi_sqlite_step *step, bool *had_row)
{
    int code = SQLITE_OK;
    if (!step->statement)
        code = sqlite3_prepare_v2(frame->connection->db, step->text, -1, &step->statement, NULL);
    if (code == SQLITE_OK)
        code = bind_variables(frame, step->statement);
    while (code == SQLITE_OK && (code = sqlite3_step(step->statement)) == SQLITE_ROW) {
        *had_row = true;
        code = assign(frame, step);
    }
    hf_status status = code == SQLITE_DONE ? HF_OK : hfi_sqlite_fail(frame->connection, code);
    sqlite3_reset(step->statement);
    return status;
}

static int add_names(const struct hfi_sql_program *program, struct hfi_sql_result *result)
{
    for (size_t i = 0; i < program->count; i++)
        result->columns += program->variables[i].role == HFI_SQL_OUT;
    int code = SQLITE_OK;
    for (size_t i = 0; i < result->columns && code == SQLITE_OK; i++)
        code = hfi_sqlite_add_cell(result, NULL); /* nobody reads them */
    return code;
}

static int add_outputs(const struct frame *frame, const struct hfi_sql_program *program,
                       struct hfi_sql_result *result)
{
    int code = result->columns == 0 ? add_names(program, result) : SQLITE_OK;
    for (size_t i = 0; i < program->count && code == SQLITE_OK; i++)
        if (program->variables[i].role == HFI_SQL_OUT)
            code = hfi_sqlite_add_cell(result, frame->variables[i]);
    return code;
}

/* Runs what lies between the code's BEGIN and its COMMIT, and adds a row to the result. */
static hf_status run_body(struct frame *frame, struct hfi_sqlite_code *code,
                          struct hfi_sql_result *result)
{
    hf_status status = HF_OK;
    for (size_t at = 1; at < code->count - 1 && status == HF_OK;) {
        struct hfi_sqlite_step *step = &code->steps[at];
        bool had_row = false;
        if (step->text)
            status = run_step(frame, step, &had_row);
        at = !step->text || (step->test && !had_row) ? step->jump : at + 1;
    }
    /* Before the commit, so that nothing can fail to be reported after it. */
    if (status == HF_OK && add_outputs(frame, &code->program, result) != SQLITE_OK)
        status = hfi_sqlite_fail(frame->connection, SQLITE_NOMEM);
    for (size_t i = frame->input_count; i < code->program.count; i++) {
        sqlite3_value_free(frame->variables[i]);
        frame->variables[i] = NULL;
    }
    return status;
}

/* One that begins as a reader fails with HFI_SQL_RETRY if it comes to write and another has written
 * meanwhile, or is writing. */
static hf_status run_transaction(struct hfi_sqlite_connection *connection,
                                 const struct hfi_sql_calls *calls, bool as_reader,
                                 struct hfi_sql_result *result)
{
    struct hfi_sqlite_code *code = connection->code[calls->routine->id];
    struct frame frame = {.connection = connection, .input_count = calls->width};
    bool had_row;
    connection->flush = false;
    connection->woken.size = 0;
    connection->woken.failed = false;
    hf_status status = run_step(&frame, as_reader ? &code->begin_reading : code->steps, &had_row);
    for (size_t i = 0; i < calls->count && status == HF_OK; i++) {
        frame.inputs = &calls->values[i * calls->width];
        status = run_body(&frame, code, result);
    }
    if (status == HF_OK)
        status = run_step(&frame, &code->steps[code->count - 1], &had_row);
    if (!sqlite3_get_autocommit(connection->db))
        sqlite3_exec(connection->db, "ROLLBACK", NULL, NULL, NULL);
    return status;
}

/* Does what synchronous=FULL would have, but without the write lock. If the commit has left the log
 * meanwhile, the checkpoint that moved it has flushed it. */
static hf_status flush_log(struct hfi_sqlite_connection *connection)
{
    struct hfi_sqlite_part *log = connection->files->log;
    if (log && log->base.pMethods->xSync(&log->base, SQLITE_SYNC_NORMAL) == SQLITE_OK)
        return HF_OK;
    return hfi_sql_fail(&connection->base, HFI_SQL_LOST, "cannot flush the file to disk");
}

/* The routine's input of that name. */
static const struct hfi_sql_value *input(const struct hfi_sqlite_code *code,
                                         const struct hfi_sql_value *values, const char *name)
{
    size_t at = 0;
    while (strcmp(code->program.variables[at].name, name) != 0)
        at++;
    return &values[at];
}

/* Whether the routine can grant a hold: that of a lock, or the delivery of a task. */
static bool grants(enum hfi_sql_routine_id id)
{
    return id == HFI_SQL_CLAIM || id == HFI_SQL_CLAIM_SEATS || id == HFI_SQL_TASK_TAKE;
}

/* Notes the holds that a routine has granted or extended. routines/renew.sql has the layout of
 * its `holds`. */
static hf_status note_holds(struct hfi_sqlite_connection *connection, enum hfi_sql_routine_id id,
                            const struct hfi_sql_value *values, const struct hfi_sql_cell *row)
{
    enum { HOLD_SIZE = 64, LEASE_AT = 51, LEASE_DIGITS = 10 };
    const struct hfi_sqlite_code *code = connection->code[id];
    const char *outcome = row[HFI_SQL_OUTCOME_COLUMN].data;
    if (grants(id) && outcome && strcmp(outcome, "ok") == 0)
        return hfi_sqlite_note_grant(connection, input(code, values, "id")->data,
                                     input(code, values, "lease")->number);
    if (id == HFI_SQL_AMEND && outcome && strcmp(outcome, "ok") == 0)
        return hfi_sqlite_note_renewal(connection, input(code, values, "id")->data,
                                       input(code, values, "lease")->number);
    hf_status status = HF_OK;
    bool renews = id == HFI_SQL_RENEW || id == HFI_SQL_TASK_RENEW;
    for (size_t i = 0; renews && outcome && outcome[i] && status == HF_OK; i++) {
        const char *hold = input(code, values, "holds")->data + i * HOLD_SIZE;
        char lease_ms[LEASE_DIGITS + 1] = "";
        memcpy(lease_ms, hold + LEASE_AT, LEASE_DIGITS);
        if (outcome[i] == 'e')
            status = hfi_sqlite_note_renewal(connection, hold, strtoll(lease_ms, NULL, 10) * 1000);
    }
    return status;
}

/* Whether the call is one claim, with a positive number as that input. */
static bool is_claim_with(const struct hfi_sqlite_connection *connection,
                          const struct hfi_sql_calls *calls, const char *name)
{
    return calls->routine->id == HFI_SQL_CLAIM && calls->count == 1 &&
           input(connection->code[HFI_SQL_CLAIM], calls->values, name)->number > 0;
}

static bool is_far_back(const struct hfi_sql_cell *claim)
{
    const struct hfi_sql_cell *ahead = &claim[HFI_SQL_CLAIM_COLUMNS - 1];
    const char *outcome = claim[HFI_SQL_OUTCOME_COLUMN].data;
    return outcome && strcmp(outcome, "busy") == 0 &&
           hfi_sql_cell_number(ahead, 0) > HFI_SQL_NEAR_FRONT;
}

/* A parked connection may have to be replaced, which only a claim that queues takes in its stride.
 * A holder's keeps the side files from being deleted. */
static bool may_park(struct hfi_sqlite_connection *connection, const struct hfi_sql_calls *calls)
{
    return is_claim_with(connection, calls, "wait_lease") && !hfi_sqlite_has_holds(connection);
}

static hf_status run_in_turn(struct hfi_sqlite_connection *connection,
                             const struct hfi_sql_calls *calls, bool as_reader,
                             struct hfi_sql_result *result, const struct hfi_call *call)
{
    struct hfi_sqlite_turn *turn = &connection->turn;
    turn->parks_in_line = !as_reader && may_park(connection, calls);
    if (turn->parks_in_line && hfi_sqlite_turn_has_line(turn)) {
        hfi_reached(&connection->base.sql->store);
        hfi_sqlite_park(connection->files);
    }
    hfi_sqlite_turn_begin(turn, !as_reader, call);
    hf_status status = hfi_sqlite_enter(connection);
    if (status == HF_OK && grants(calls->routine->id))
        status = hfi_sqlite_heed_notices(connection);
    if (status == HF_OK)
        status = run_transaction(connection, calls, as_reader, result);
    hfi_sqlite_turn_end(turn);
    return status;
}

static hf_status call_many(struct hfi_sql_connection *base, const struct hfi_sql_calls *calls,
                           struct hfi_sql_result *result, const struct hfi_call *call)
{
    struct hfi_sqlite_connection *connection = (struct hfi_sqlite_connection *)base;
    enum hfi_sql_routine_id id = calls->routine->id;
    struct hfi_sqlite_code **code = &connection->code[id];
    if (!*code && !(*code = hfi_sqlite_compile(calls->routine, base->sql->dialect->macros)))
        return hfi_sqlite_fail(connection, SQLITE_NOMEM);

    /* A claim is sent again only if its grant was not heard, so it is no hold either. */
    bool ends_hold = hfi_sql_is_release(calls->routine) || id == HFI_SQL_TASK_RELEASE || grants(id);
    for (size_t i = 0; i < calls->count && ends_hold; i++)
        hfi_sqlite_note_release(connection,
                                input(*code, &calls->values[i * calls->width], "id")->data);
    /* A waiter far back often has nothing to write. One near the front should notice a stall. */
    bool as_reader = connection->far_back && is_claim_with(connection, calls, "place");
    hf_status status = run_in_turn(connection, calls, as_reader, result, call);
    if (as_reader && base->fault == HFI_SQL_RETRY) {
        base->fault = HFI_SQL_NO_FAULT;
        hfi_sql_result_free(result);
        status = run_in_turn(connection, calls, false, result, call);
    }
    bool may_have_committed = base->fault != HFI_SQL_RETRY && base->fault != HFI_SQL_NO_TABLE;
    if (status == HF_OK) {
        hfi_sqlite_send_wakes(connection);
        status = connection->flush ? flush_log(connection) : HF_OK;
    }
    for (size_t i = 0; i < calls->count && status == HF_OK; i++)
        status =
            note_holds(connection, id, &calls->values[i * calls->width], hfi_sql_row(result, i));
    status = hfi_sqlite_leave(connection, status);
    if (status != HF_OK && id == HFI_SQL_CLAIM && may_have_committed)
        ((struct hfi_sqlite *)base->sql)->claim_failed = true;
    connection->far_back =
        status == HF_OK && id == HFI_SQL_CLAIM && is_far_back(hfi_sql_row(result, 0));
    if (connection->far_back && may_park(connection, calls))
        hfi_sqlite_park(connection->files);
    return status;
}

hf_status hfi_sqlite_call_many(struct hfi_sql_connection *base, const struct hfi_sql_calls *calls,
                               struct hfi_sql_result *result, const struct hfi_call *call)
{
    hfi_hold_forks();
    hf_status status = call_many(base, calls, result, call);
    hfi_allow_forks();
    return status;
}

hf_status hfi_sqlite_call(struct hfi_sql_connection *base, const struct hfi_sql_routine *routine,
                          const struct hfi_sql_value *values, size_t count,
                          struct hfi_sql_result *result, const struct hfi_call *call)
{
    struct hfi_sql_calls one = {.routine = routine, .values = values, .width = count, .count = 1};
    return hfi_sqlite_call_many(base, &one, result, call);
}
