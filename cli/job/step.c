#include "job/step.h"

#include <holdfast/handle.h>
#include <string.h>

#include "report.h"

/* In `run --handle H NAME -- COMMAND`, NAME has been taken for the command's first word. */
static bool job_starts_with_name(char **job, const char *name)
{
    return job[0] && job[1] && strcmp(job[-1], "--") != 0 && strcmp(job[0], name) == 0 &&
           (strcmp(job[1], "--") == 0 || strcmp(job[1], "-c") == 0);
}

int step_name(const struct args *args, char name[HF_NAME_MAX + 1])
{
    int status = report(hf_handle_parse(args->text[OPT_HANDLE], name, NULL));
    if (status == 0 && (args->operands[0] || job_starts_with_name(args->job, name)))
        return fail(EX_USAGE, "--handle says which lock it is, so leave NAME out");
    return status;
}

int step_attach(const struct args *args, hf_client *client, hf_hold *hold)
{
    hf_lock_options options = HF_LOCK_OPTIONS_INIT;
    options.lease_ms = args->number[OPT_LEASE];
    return report(hf_attach(client, args->text[OPT_HANDLE], &options, hold));
}

void step_leave(hf_hold hold)
{
    char handle[HF_HANDLE_SIZE];
    hf_detach(hold, handle);
}
