#include "base/runner.h"

#include <string.h>

/* The options listed are those that leave the meaning of the operands alone. */
struct runner {
    const char *names; /* without a version at the end */
    enum hfi_target target;
    const char *flags;        /* letters that take no value */
    const char *valued;       /* letters that take one */
    const char *whole_flags;  /* options that are whole words, and take no value */
    const char *whole_valued; /* and those that take one, after '=' or as the next word */
    const char *verb;         /* must be the first argument */
    int operands;             /* come before the target */
    bool assignments;         /* so may NAME=VALUE */
    char text_letter;         /* makes the target a shell's text */
    char script_letter;       /* its value is the script */
    bool dashes_mean_stdin;   /* "--" is followed by the arguments of a script on stdin */
};

#define WRAPPER HFI_TARGET_COMMAND
#define INTERPRETER HFI_TARGET_SCRIPT

static const struct runner runners[] = {
    {"env", WRAPPER, "iv", "uC", "- --ignore-environment", "--unset --chdir", .assignments = true},
    {"sudo", WRAPPER, "AbEHiknPSs", "CDgpTu",
     "--login --non-interactive --preserve-env --set-home --shell", "--chdir --group --user",
     .assignments = true},
    {"doas", WRAPPER, "n", "u", "", .whole_valued = ""},
    {"nice", WRAPPER, "0123456789", "n", "", .whole_valued = "--adjustment"},
    {"ionice", WRAPPER, "t", "cn", "--ignore", .whole_valued = "--class --classdata"},
    {"timeout", WRAPPER, "v", "ks", "--foreground --preserve-status --verbose",
     "--kill-after --signal", .operands = 1},
    {"taskset", WRAPPER, "c", "", "--cpu-list", "", .operands = 1},
    {"flock", WRAPPER, "enosxF", "Ew", "--exclusive --nonblock --shared", "--timeout --wait",
     .operands = 1},
    {"setsid", WRAPPER, "cfw", "", "--ctty --fork --wait", .whole_valued = ""},
    {"stdbuf", WRAPPER, "", "eio", "", .whole_valued = "--error --input --output"},
    {"time", WRAPPER, "apv", "fo", "--verbose", .whole_valued = "--format --output"},
    {"exec command nohup chronic tini dumb-init busybox", WRAPPER, "", "", "", .whole_valued = ""},
    {"uv poetry pipenv", WRAPPER, "", "", "", "", .verb = "run"},
    {"bundle", WRAPPER, "", "", "", "", .verb = "exec"},
    {"sh ash bash dash ksh zsh", INTERPRETER, "aCeEfilmuvx", "o",
     "--login --noprofile --norc --posix", "", .text_letter = 'c'},
    {"python pypy", INTERPRETER, "bBdEiIOPqsSuvx", "WX", "", "", .script_letter = 'm'},
    {"perl", INTERPRETER, "tTwW", "IM", "", .whole_valued = ""},
    {"ruby", INTERPRETER, "w", "Ir", "--jit --yjit", .whole_valued = ""},
    {"php", INTERPRETER, "nq", "cd", "", "", .script_letter = 'f', .dashes_mean_stdin = true},
    {"node nodejs", INTERPRETER, "", "r", "--enable-source-maps --no-warnings",
     .whole_valued = "--env-file --import --max-old-space-size --require"},
    {"Rscript lua luajit", INTERPRETER, "", "", "--vanilla", .whole_valued = ""},
    /* After -jar and -m, the operand is a file or a module instead of a class. */
    {"java", INTERPRETER, "", "DX", "-ea -jar -m -server --enable-preview --module",
     .whole_valued = "-classpath -cp -p --add-exports --add-modules --add-opens --class-path "
                     "--module-path"},
};

static bool lists(const char *list, const char *word, size_t length)
{
    while (*list) {
        size_t size = strcspn(list, " ");
        if (size == length && strncmp(list, word, length) == 0)
            return true;
        list += size + (list[size] == ' ');
    }
    return false;
}

bool hfi_is_among(const char *word, const char *list)
{
    return lists(list, word, strlen(word));
}

static const struct runner *find(const char *program)
{
    size_t length = strlen(program);
    while (length > 0 && strchr("0123456789.", program[length - 1]))
        length--;
    for (size_t i = 0; i < sizeof runners / sizeof *runners; i++)
        if (lists(runners[i].names, program,
                  runners[i].target == WRAPPER ? strlen(program) : length))
            return &runners[i];
    return NULL;
}

bool hfi_is_runner(const char *program)
{
    return find(program);
}

/* How many words the option takes up, or 0 if it is not known. It may change *target. */
static int option_length(const struct runner *runner, const char *option, enum hfi_target *target)
{
    size_t name_length = strcspn(option, "=");
    if (hfi_is_among(option, runner->whole_flags))
        return 1;
    if (lists(runner->whole_valued, option, name_length))
        return option[name_length] ? 1 : 2;
    for (const char *letter = option + 1; *letter; letter++) {
        if (strchr(runner->valued, *letter))
            return letter[1] ? 1 : 2;
        if (*letter == runner->text_letter)
            *target = HFI_TARGET_SHELL_TEXT;
        else if (*letter == runner->script_letter && !letter[1])
            return 1;
        else if (!strchr(runner->flags, *letter))
            return 0;
    }
    return option[1] ? 1 : 0;
}

enum hfi_target hfi_runner_target(const char *program, const char *const **words)
{
    const struct runner *runner = find(program);
    const char *const *at = *words;
    if (!runner || (runner->verb && (!*at || strcmp(*at++, runner->verb) != 0)))
        return HFI_TARGET_UNKNOWN;
    enum hfi_target target = runner->target;
    while (*at && **at == '-') {
        if (strcmp(*at, "--") == 0) {
            if (runner->dashes_mean_stdin)
                return HFI_TARGET_UNKNOWN;
            at++;
            break;
        }
        int length = option_length(runner, *at, &target);
        if (length == 0 || !at[length - 1])
            return HFI_TARGET_UNKNOWN;
        at += length;
    }
    for (int i = 0; *at && (i < runner->operands || (runner->assignments && strchr(*at, '='))); i++)
        at++;
    *words = at;
    return *at ? target : HFI_TARGET_UNKNOWN;
}
