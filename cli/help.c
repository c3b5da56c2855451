#include "help.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "report.h"
#include "text.h"

enum { WORD_MAX = 32 };

uint64_t allowed_options(const struct command *command)
{
    return command ? command->options | COMMON_OPTIONS : LEADING_OPTIONS;
}

const char *name_within(const struct command *command, const char *group)
{
    if (!group)
        return command->name;
    size_t length = strlen(group);
    bool within = strncmp(command->name, group, length) == 0 && command->name[length] == ' ';
    return within ? command->name + length + 1 : NULL;
}

static void print_options(uint64_t options)
{
    puts("\nOptions:");
    for (int id = 0; id < OPTION_COUNT; id++) {
        const struct option_spec *spec = &option_specs[id];
        if (!(options & OPTION_BIT(id)))
            continue;
        char letter[] = {'-', spec->letter, ',', '\0'};
        char name[2 * WORD_MAX];
        snprintf(name, sizeof name, "--%s %s", spec->name, spec->value ? spec->value : "");
        printf("  %3s %-24s %s\n", spec->letter ? letter : "", name, spec->help);
    }
}

static void print_command_help(const struct command *command)
{
    bool has_job = command->options & WITH(COMMAND);
    printf("Usage: holdfast %s [OPTIONS]%s%s%s\n", command->name, *command->operands ? " " : "",
           command->operands, has_job ? " [--] COMMAND [ARG...]" : "");
    if (has_job)
        printf("       holdfast %s [OPTIONS] %s -c 'SHELL TEXT'\n", command->name,
               command->operands);
    printf("\n%c%s.\n", toupper((unsigned char)*command->summary), command->summary + 1);
    print_options(allowed_options(command));
    if (command->details)
        printf("\n%s\n", command->details);
}

/* A group takes one line, which names its subcommands. They are next to each other in the table. */
static void print_subcommands(const struct command *commands, const char *group)
{
    fputs("Subcommands:", stdout);
    const char *previous = "";
    for (const struct command *command = commands; command->name; command++) {
        const char *name = name_within(command, group);
        if (!name)
            continue;
        int length = (int)strcspn(name, " ");
        if (name[length] && strncmp(previous, name, (size_t)length + 1) == 0)
            printf(",%s", name + length);
        else
            printf("\n  %-*.*s  %s", group ? 15 : 8, length, name,
                   name[length] ? name + length + 1 : command->summary);
        previous = name;
    }
    putchar('\n');
}

void print_help(const struct args *args)
{
    if (args->command) {
        print_command_help(args->command);
        return;
    }
    if (args->group)
        printf("Usage: holdfast %s SUBCOMMAND [OPTIONS] ARGUMENTS\n\n", args->group);
    else
        puts("Usage: holdfast SUBCOMMAND [OPTIONS] [ARGUMENTS]\n\n"
             "Locks that work across machines, on the store that you already run:\n"
             "    holdfast run --store redis://db1 nightly-backup -- ./backup.sh\n");
    print_subcommands(args->commands, args->group);
    print_options(LEADING_OPTIONS);
    puts("\nThe store is --store, $HOLDFAST_STORE, the URL in ~/.config/holdfast/store or in\n"
         "/etc/holdfast/store, or else a SQLite file for this user on this host.\n"
         "See 'holdfast SUBCOMMAND --help' and 'man holdfast'.");
}

/* The fewest insertions, deletions, changes and swaps of neighbours that turn one into the other.
 */
static int distance(const char *a, int a_length, const char *b, int b_length)
{
    int cost[WORD_MAX + 1][WORD_MAX + 1] = {{0}};
    for (int i = 0; i <= a_length; i++) {
        for (int j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            int best = cost[i - 1][j - 1] + (tolower((unsigned char)a[i - 1]) != b[j - 1]);
            best = MIN(best, 1 + MIN(cost[i - 1][j], cost[i][j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = MIN(best, 1 + cost[i - 2][j - 2]);
            cost[i][j] = best;
        }
    }
    return cost[a_length][b_length];
}

struct nearest {
    const char *typed;
    const char *name; /* NULL while nothing is near enough */
    int length;
    int distance;
};

/* Weighs the first word of `name`. */
static void consider(struct nearest *nearest, const char *name)
{
    int typed = (int)MIN(strcspn(nearest->typed, "="), WORD_MAX);
    int length = (int)MIN(strcspn(name, " "), WORD_MAX);
    bool begins = typed >= 2 && strncmp(name, nearest->typed, typed) == 0;
    int apart = begins ? 1 : distance(nearest->typed, typed, name, length);
    if (apart <= 1 + typed / 4 && (!nearest->name || apart < nearest->distance))
        *nearest = (struct nearest){nearest->typed, name, length, apart};
}

int unknown_command(const struct args *args, const char *word)
{
    const char *group = args->group;
    const char *space = group ? " " : "";
    const char *start = group ? group : "";
    if (!word)
        return fail(EX_USAGE, "a subcommand is missing; see 'holdfast %s%s--help'", start, space);
    struct nearest nearest = {.typed = word};
    for (const struct command *command = args->commands; command->name; command++)
        if (name_within(command, group))
            consider(&nearest, name_within(command, group));
    if (nearest.name)
        return fail(EX_USAGE, "unknown subcommand '%s'; did you mean '%s%s%.*s'?",
                    quotable(word).text, start, space, nearest.length, nearest.name);
    return fail(EX_USAGE, "unknown subcommand '%s'; see 'holdfast %s%s--help'", quotable(word).text,
                start, space);
}

int unknown_option(const struct args *args, const char *word)
{
    struct phrase shown = quotable(word);
    shown.text[strcspn(shown.text, "=")] = '\0';
    struct nearest nearest = {.typed = word + strspn(word, "-")};
    for (int id = 0; id < OPTION_COUNT; id++)
        if (allowed_options(args->command) & OPTION_BIT(id))
            consider(&nearest, option_specs[id].name);
    if (nearest.name)
        return fail(EX_USAGE, "unknown option '%s'; did you mean '--%s'?", shown.text,
                    nearest.name);
    if (!args->command)
        return fail(EX_USAGE, "unknown option '%s'; put a subcommand's options after it",
                    shown.text);
    return fail(EX_USAGE, "unknown option '%s'; see 'holdfast %s --help'", shown.text,
                args->command->name);
}
