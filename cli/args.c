#include "args.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "help.h"
#include "report.h"
#include "text.h"

enum { LONG_OPTION = 256 }; /* getopt_long() returns this plus the option's id */

struct parser {
    struct args *args;
    size_t operand_count;
    struct option longs[OPTION_COUNT + 1];
    char shorts[2 * OPTION_COUNT + 3];
};

int args_integer(const char *what, const char *text, int64_t least, int64_t most, int64_t *value)
{
    char *end;
    errno = 0;
    *value = strtoll(text, &end, 10);
    if (end == text || *end || errno || *value < least || *value > most)
        return fail(EX_USAGE, "%s must be a whole number from %" PRId64 " to %" PRId64 ", not '%s'",
                    what, least, most, quotable(text).text);
    return 0;
}

int64_t args_wait_ms(const struct args *args)
{
    bool tries = given(args, OPT_NONBLOCK) || args_once(args);
    return number_or(args, OPT_WAIT, tries ? HF_TRY : HF_FOREVER);
}

static int set_option(struct args *args, enum option_id id, const char *text)
{
    const struct option_spec *spec = &option_specs[id];
    int64_t *number = &args->number[id];
    int64_t most = spec->most ? spec->most : INT64_MAX;
    char name[32];
    snprintf(name, sizeof name, "--%s", spec->name);
    args->text[id] = text ? text : "";

    if (spec->kind == VALUE_INTEGER)
        return args_integer(name, args->text[id], spec->least, most, number);
    if (spec->kind != VALUE_DURATION)
        return 0;
    if (hf_parse_duration(quotable(args->text[id]).text, number) != HF_OK)
        return fail(EX_USAGE, "%s: %s", name, hf_last_error());
    if (*number >= spec->least && *number <= most)
        return 0;
    if (!spec->most)
        return fail(EX_USAGE, "%s must be at least %s", name, duration(spec->least).text);
    return fail(EX_USAGE, "%s must be from %s to %s", name, duration(spec->least).text,
                duration(most).text);
}

static void describe_options(struct parser *parser)
{
    char *shorts = stpcpy(parser->shorts, "+:");
    for (int id = 0; id < OPTION_COUNT; id++) {
        const struct option_spec *spec = &option_specs[id];
        bool has_value = spec->kind != VALUE_NONE;
        parser->longs[id] = (struct option){spec->name, has_value, NULL, LONG_OPTION + id};
        if (spec->letter)
            *shorts++ = spec->letter;
        if (spec->letter && has_value)
            *shorts++ = ':';
    }
}

/* Abbreviations are refused: a script that used one would break when an option is added. */
static int identify(int code, const char *word)
{
    for (int id = 0; id < OPTION_COUNT; id++) {
        const struct option_spec *spec = &option_specs[id];
        if (code == LONG_OPTION + id)
            return strcspn(word + 2, "=") == strlen(spec->name) ? id : -1;
        if (code && code == spec->letter)
            return id;
    }
    return -1;
}

static int take_option(struct parser *parser, int argc, char **argv)
{
    const char *word = argv[optind];
    int result = getopt_long(argc, argv, parser->shorts, parser->longs, NULL);
    bool wrong = result == '?' || result == ':';
    int code = wrong ? optopt : result;
    int id = identify(code, word);
    if (id < 0 || !(allowed_options(parser->args->command) & OPTION_BIT(id)))
        return unknown_option(parser->args, word[1] == '-' ? word : (char[]){'-', (char)code, 0});
    if (wrong)
        return fail(EX_USAGE, "--%s %s", option_specs[id].name,
                    result == ':' ? "needs a value" : "takes no value");
    return set_option(parser->args, id, optarg);
}

static int take_command_word(struct args *args, const char *word)
{
    if (!args->group && strcmp(word, "help") == 0)
        return set_option(args, OPT_HELP, NULL);
    for (const struct command *command = args->commands; command->name; command++) {
        const char *rest = name_within(command, args->group);
        size_t length = rest ? strcspn(rest, " ") : 0;
        if (!rest || strlen(word) != length || strncmp(rest, word, length) != 0)
            continue;
        if (rest[length])
            args->group = word;
        else
            args->command = command;
        return 0;
    }
    return unknown_command(args, word);
}

/* The start of the nth word of the command's operands, or NULL. */
static const char *operand_name(const struct command *command, size_t n)
{
    const char *name = command->operands;
    for (; n > 0; n--) {
        name += strcspn(name, " ");
        name += strspn(name, " ");
    }
    return *name ? name : NULL;
}

/* The name of the operand that comes next, or NULL. A handle stands for a run's NAME. */
static const char *next_operand(const struct parser *parser)
{
    const struct args *args = parser->args;
    bool has_job = args->command->options & WITH(COMMAND);
    return has_job && given(args, OPT_HANDLE) ? NULL
                                              : operand_name(args->command, parser->operand_count);
}

static int check_whole(const struct parser *parser)
{
    const struct args *args = parser->args;
    const struct command *command = args->command;
    if (!command)
        return unknown_command(args, NULL);
    const char *missing = next_operand(parser);
    if (missing && *missing != '[')
        return fail(EX_USAGE, "%.*s is missing; see 'holdfast %s --help'",
                    (int)strcspn(missing, " "), missing, command->name);

    for (int id = 0; id < OPTION_COUNT; id++) {
        const struct option_spec *spec = &option_specs[id];
        if (!given(args, id))
            continue;
        if (!(allowed_options(command) & OPTION_BIT(id)))
            return fail(EX_USAGE, "'%s' has no option --%s", command->name, spec->name);
        for (int other = 0; other < OPTION_COUNT; other++)
            if (given(args, other) && (spec->excludes & OPTION_BIT(other)))
                return fail(EX_USAGE, "--%s cannot be used with --%s", spec->name,
                            option_specs[other].name);
    }
    if (given(args, OPT_PERMITS) && !given(args, OPT_LIMIT))
        return fail(EX_USAGE, "--permits %s needs a --limit, of %s or more",
                    args->text[OPT_PERMITS], args->text[OPT_PERMITS]);
    return 0;
}

/* "-" and negative numbers are operands. */
static bool is_option(const char *word)
{
    return word[0] == '-' && word[1] && !isdigit((unsigned char)word[1]);
}

int args_parse(struct args *args, const struct command *commands, int argc, char **argv)
{
    *args = (struct args){.commands = commands, .argv = argv, .job = argv + argc};
    struct parser parser = {.args = args};
    describe_options(&parser);

    bool options_ended = false;
    int status = 0;
    while (status == 0 && optind < argc) {
        const char *word = argv[optind];
        if (!options_ended && strcmp(word, "--") == 0) {
            options_ended = true;
            optind++;
        } else if (!options_ended && is_option(word)) {
            status = take_option(&parser, argc, argv);
        } else if (!args->command) {
            status = take_command_word(args, argv[optind++]);
        } else if (next_operand(&parser)) {
            args->operands[parser.operand_count++] = argv[optind++];
        } else if (args->command->options & WITH(COMMAND)) {
            args->job = argv + optind + (strcmp(word, "--") == 0);
            break;
        } else {
            status = fail(EX_USAGE, "'%s' is one argument too many; see 'holdfast %s --help'",
                          quotable(word).text, args->command->name);
        }
    }
    if (status != 0 || given(args, OPT_HELP) || given(args, OPT_VERSION))
        return status;
    return check_whole(&parser);
}
