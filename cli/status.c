/* holdfast status */
#include <stdlib.h>

#include "claims.h"
#include "client.h"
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
        table_text(table, PLAIN, claim->user);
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
    struct table table = {.headings = {"QUEUE", CLAIM_HEADINGS, "USER"}};
    add_rows(&table, lock);
    table_start_printing(&table);
    add_rows(&table, lock);
    if (lock->holders == 1 && lock->claims->lease_left_ms == 0)
        puts("The holder seems dead. Wait out its lease, or break the lock with --now.");
}

/* A lock that seems free is often held on another store. Scripts compare what is on stdout. */
static void say_where(const hf_client_info *info)
{
    fflush(stdout);
    say(NORMAL, "looked on %s in the namespace '%s', from %s", info->store, info->space,
        info->origin);
}

static json_t *json_status(const hf_lock_info *lock, const hf_client_info *info)
{
    json_t *object = json_lock(lock);
    if (json_object_set_new(object, "store", json_text(info->store)) == 0 &&
        json_object_set_new(object, "namespace", json_text(info->space)) == 0)
        return object;
    json_decref(object);
    return NULL;
}

int status_command(const struct args *args, hf_client *client)
{
    hf_lock_info unused = {.name = args->operands[0]};
    hf_lock_info *copy = NULL;
    hf_status result = hf_inspect(client, unused.name, keep_copy, (void *)&copy);
    const hf_lock_info *lock = result == HF_NOT_FOUND ? &unused : copy;

    hf_client_info info = client_info(client);
    int status = 0;
    if (result != HF_OK && result != HF_NOT_FOUND)
        status = report(result);
    else if (!lock)
        status = no_memory();
    else if (given(args, OPT_JSON))
        status = print_json(json_status(lock, &info));
    else if (verbosity != QUIET)
        print_lock(lock);
    if (status == 0 && lock && !lock->holders)
        status = EXIT_NO;
    if (status == EXIT_NO && !given(args, OPT_JSON))
        say_where(&info);
    free(copy);
    return status;
}
