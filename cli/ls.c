/* holdfast ls */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "claims.h"
#include "client.h"
#include "commands.h"
#include "report.h"

struct entry {
    hf_lock_info *lock;
};

struct listing {
    struct entry *entries;
    size_t count;
    size_t room;
    bool no_memory;
};

static int collect(const hf_lock_info *lock, void *arg)
{
    struct listing *listing = arg;
    if (listing->count == listing->room) {
        size_t room = 2 * listing->room + 64;
        struct entry *entries = reallocarray(listing->entries, room, sizeof *entries);
        if (!entries)
            return listing->no_memory = true;
        listing->entries = entries;
        listing->room = room;
    }
    hf_lock_info *copy = copy_lock(lock);
    if (copy)
        listing->entries[listing->count++].lock = copy;
    return listing->no_memory = !copy;
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct entry *)a)->lock->name, ((const struct entry *)b)->lock->name);
}

/* A store may give a name twice. */
static void sort_and_drop_repeats(struct listing *listing)
{
    struct entry *entries = listing->entries;
    if (listing->count == 0)
        return;
    qsort(entries, listing->count, sizeof *entries, by_name);
    size_t kept = 1;
    for (size_t i = 1; i < listing->count; i++) {
        if (by_name(&entries[kept - 1], &entries[i]) == 0)
            free(entries[i].lock);
        else
            entries[kept++] = entries[i];
    }
    listing->count = kept;
}

/* One row for each holder. Between two holders, the row is that of the first waiter. */
static void add_rows(struct table *table, const struct listing *listing)
{
    for (size_t i = 0; i < listing->count; i++) {
        const hf_lock_info *lock = listing->entries[i].lock;
        const hf_claim_info *claim = lock->claims;
        do {
            table_text(table, PLAIN, lock->name);
            claim_cells(table, claim);
            table_number(table, true, (int64_t)lock->waiters);
            table_text(table, PLAIN, claim->user);
        } while ((claim = claim->next) && claim->held);
    }
}

static void print_table(const struct listing *listing)
{
    struct table table = {.headings = {"NAME", CLAIM_HEADINGS, "WAITERS", "USER"}};
    add_rows(&table, listing);
    table_start_printing(&table);
    add_rows(&table, listing);
}

/* A lock at a time, since the whole array could take hundreds of megabytes. */
static int print_array(const struct listing *listing)
{
    int status = 0;
    putchar('[');
    for (size_t i = 0; i < listing->count && status == 0; i++) {
        fputs(i > 0 ? ", " : "", stdout);
        status = print_json_part(json_lock(listing->entries[i].lock));
    }
    puts("]");
    return status;
}

int ls_command(const struct args *args, hf_client *client)
{
    struct listing listing = {0};
    int status = report(hf_list(client, args->operands[0], collect, &listing));
    if (status == 0 && listing.no_memory)
        status = no_memory();
    sort_and_drop_repeats(&listing);

    if (status == 0 && given(args, OPT_JSON))
        status = print_array(&listing);
    else if (status == 0 && listing.count > 0)
        print_table(&listing);
    else if (status == 0 && isatty(STDOUT_FILENO))
        say(NORMAL, "no %slocks are in use on %s", args->operands[0] ? "such " : "",
            client_info(client).store);

    for (size_t i = 0; i < listing.count; i++)
        free(listing.entries[i].lock);
    free(listing.entries);
    return status;
}
