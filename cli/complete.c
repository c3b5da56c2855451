#include "complete.h"

#include <holdfast/admin.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#include "clock.h"
#include "report.h"
#include "text.h"

enum { DEFAULT_TIMEOUT_MS = 1000, NAMES_MAX = 2000 };

static const struct {
    const char *subcommand;
    hf_name_kind kind;
} operands[] = {
    {"run", HF_NAMES_LOCKS},    {"status", HF_NAMES_LOCKS},  {"break", HF_NAMES_LOCKS},
    {"watch", HF_NAMES_LOCKS},  {"acquire", HF_NAMES_LOCKS}, {"release", HF_NAMES_LOCKS},
    {"history", HF_NAMES_JOBS},
};

/* With only some of the names, a shell would take one for the only match. */
struct offers {
    char (*names)[HF_NAME_MAX + 1];
    size_t count;
    bool too_many;
};

static int collect(const char *name, void *arg)
{
    struct offers *offers = arg;
    if (offers->count == NAMES_MAX)
        return offers->too_many = true;
    char *copy = offers->names[offers->count];
    snprintf(copy, sizeof *offers->names, "%s", name);
    make_printable(copy, INT_MAX);
    offers->count += strcmp(copy, name) == 0;
    return 0;
}

static void give_up(int number)
{
    (void)number;
    _exit(EXIT_NO);
}

/* One limit for all the pages, whatever the URL's timeout= is. 0 lifts it. */
static void give_up_after(int64_t ms)
{
    signal(SIGALRM, give_up);
    struct timespec limit = timespec_of(ms);
    struct itimerval setting = {.it_value = {limit.tv_sec, limit.tv_nsec / 1000}};
    setitimer(ITIMER_REAL, &setting, NULL);
}

static int print_names(hf_name_kind kind, const char *prefix)
{
    const char *setting = getenv("HOLDFAST_COMPLETION_TIMEOUT");
    int64_t timeout_ms = DEFAULT_TIMEOUT_MS;
    if (setting && (hf_parse_duration(setting, &timeout_ms) != HF_OK || timeout_ms == 0))
        return EXIT_NO;
    give_up_after(timeout_ms);

    struct offers offers = {.names = calloc(NAMES_MAX, sizeof *offers.names)};
    hf_client *client = NULL;
    bool whole = offers.names && hf_open(NULL, &client) == HF_OK &&
                 hf_names(client, kind, prefix, collect, &offers) == HF_OK && !offers.too_many;
    hf_close(client);
    give_up_after(0);
    for (size_t i = 0; whole && i < offers.count; i++)
        puts(offers.names[i]);
    free(offers.names);
    return whole ? 0 : EXIT_NO;
}

int complete_names(const char *subcommand, const char *prefix)
{
    for (size_t i = 0; i < sizeof operands / sizeof *operands; i++)
        if (strcmp(subcommand, operands[i].subcommand) == 0)
            return print_names(operands[i].kind, prefix);
    return EX_USAGE;
}
