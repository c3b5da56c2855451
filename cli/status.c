/* holdfast status */
#include <stdlib.h>

#include "claims.h"
#include "commands.h"
#include "report.h"

static int keep_copy(const hf_lock_info *lock, void *copy)
{
    *(hf_lock_info **)copy = copy_lock(lock);
    return 0;
}

static void add_rows(struct table *table, const hf_lock_info *lock)
{
    int64_t place = 0;
    for (const hf_claim_info *claim = lock->claims; claim; claim = claim->next) {
        if (claim->held)
            table_text(table, PLAIN, "holder");
        else
            table_number(table, true, ++place);
        claim_cells(table, claim);
    }
}

static void print_lock(const hf_lock_info *lock)
{
    struct phrase name;
    snprintf(name.text, sizeof name.text, "%s", lock->name);
    make_printable(name.text, sizeof name.text);
    printf("%s is ", name.text);
    print_in(BOLD, lock->holders ? "held" : "free");
    if (lock->waiters)
        printf(", with %zu waiting", lock->waiters);
    putchar('\n');
    if (!lock->claims)
        return;
    struct table table = {.headings = {"QUEUE", CLAIM_HEADINGS}};
    add_rows(&table, lock);
    table_start_printing(&table);
    add_rows(&table, lock);
}

int status_command(const struct args *args, hf_client *client)
{
    hf_lock_info unused = {.name = args->operands[0]};
    hf_lock_info *copy = NULL;
    hf_status result = hf_inspect(client, unused.name, keep_copy, (void *)&copy);
    const hf_lock_info *lock = result == HF_NOT_FOUND ? &unused : copy;

    int status = 0;
    if (result != HF_OK && result != HF_NOT_FOUND)
        status = report(result);
    else if (!lock)
        status = no_memory();
    else if (given(args, OPT_JSON))
        status = print_json(json_lock(lock));
    else if (verbosity != QUIET)
        print_lock(lock);
    if (status == 0 && lock && !lock->holders)
        status = EXIT_NO;
    free(copy);
    return status;
}
