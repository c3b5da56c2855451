#include "job/launch.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

#include "report.h"
#include "signals.h"
#include "text.h"

int launch_describe(struct launch *launch, const struct args *args)
{
    static char *shell[] = {"/bin/sh", "-c", "--", NULL, NULL};
    bool by_shell = given(args, OPT_COMMAND);
    if (by_shell && *args->job)
        return fail(EX_USAGE, "give either -c or a command, not both; quote the shell text whole");
    if (!by_shell && !*args->job)
        return fail(EX_USAGE, "COMMAND is missing; see 'holdfast %s --help'", args->command->name);

    shell[3] = (char *)args->text[OPT_COMMAND];
    launch->command = by_shell ? shell : args->job;
    launch->argv = args->argv;
    launch->store = args->text[OPT_STORE];
    launch->children_ignored = is_ignored(SIGCHLD);
    launch->hup_reloads = given(args, OPT_HUP_RELOADS);
    launch->leaves_held = given(args, OPT_HANDLE);
    launch->keep_ms = args->number[OPT_KEEP_ON_FAILURE];
    if (given(args, OPT_LABEL))
        snprintf(launch->label, sizeof launch->label, "%s", args->text[OPT_LABEL]);
    else if (launch->keep_ms)
        launch_label(launch, launch->label);
    sigprocmask(SIG_BLOCK, NULL, &launch->mask);
    return 0;
}

void launch_label(const struct launch *launch, char label[HF_NAME_MAX + 1])
{
    hf_command_label(launch->command, label);
    make_printable(label, INT_MAX);
}

int launch_status(int error)
{
    return error == ENOENT ? EXIT_NO_COMMAND : EXIT_CANNOT_RUN;
}

int launch_fail(const struct launch *launch, int error)
{
    struct phrase program = quotable(launch->command[0]);
    if (error == ENOENT)
        say(QUIET, "%s: command not found", program.text);
    else
        say(QUIET, "cannot run %s: %s", program.text, strerror(error));
    return launch_status(error);
}
