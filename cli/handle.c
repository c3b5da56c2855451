/* holdfast acquire, renew and release */
#include <holdfast/handle.h>

#include "caller.h"
#include "commands.h"
#include "job/nest.h"
#include "json.h"
#include "report.h"
#include "signals.h"
#include "take.h"

static int print_handle(const char *handle)
{
    char name[HF_NAME_MAX + 1] = "";
    int64_t token = 0;
    hf_handle_parse(handle, name, &token);
    return print_json(
        json_pack("{s:s, s:I, s:s}", "name", name, "token", (json_int_t)token, "handle", handle));
}

int acquire_command(const struct args *args, hf_client *client)
{
    if (!given(args, OPT_LEASE))
        return fail(EX_USAGE, "--lease is missing: nothing renews this lock, so say how long the "
                              "work can take");
    char handle[HF_HANDLE_SIZE];
    char label[HF_NAME_MAX + 1];
    const char *name = args->operands[0];
    const char *id = args->text[OPT_ID];
    hf_lock_options options = take_begin(args, client,
                                         id                    ? id
                                         : caller_label(label) ? label
                                                               : "acquire");
    int64_t wait_ms = args_wait_ms(args);
    hf_status result = id ? hf_lock_by_id(client, name, id, wait_ms, &options, handle, NULL)
                          : hf_lock_detached(client, name, wait_ms, &options, handle, NULL);
    int status;
    if (!take_end(args, client, result, &status))
        return status;

    /* Nobody could release a lock whose handle did not arrive, unless it has an id. */
    signal(SIGPIPE, SIG_IGN);
    status = interrupted();
    if (status == 0 && given(args, OPT_JSON))
        status = print_handle(handle);
    else if (status == 0)
        puts(handle);
    if (status == 0)
        status = flush_output();
    if (status != 0 && !id)
        hf_handle_release(client, handle);
    return status;
}

static int answer(const struct args *args, hf_status result)
{
    if (result == HF_OK && given(args, OPT_JSON))
        return print_handle(args->operands[0]);
    return report(result);
}

/* Only `run` renews its job's hold, so that the lock is free within one lease of the run's death.
 */
static int relabel_own_hold(const struct args *args, hf_client *client)
{
    if (!given(args, OPT_LABEL) || given(args, OPT_LEASE))
        return fail(EX_USAGE, "HANDLE is missing; see 'holdfast renew --help'");
    const char *handle = nest_own_handle();
    if (!handle)
        return fail(EX_USAGE, "HANDLE is missing, and this is not the job of a 'holdfast run'");
    hf_status result = hf_handle_set_label(client, handle, args->text[OPT_LABEL]);
    return result == HF_OK && given(args, OPT_JSON) ? print_handle(handle) : report(result);
}

int renew_command(const struct args *args, hf_client *client)
{
    const char *handle = args->operands[0];
    if (!handle)
        return relabel_own_hold(args, client);
    hf_status result = hf_handle_renew(client, handle, args->number[OPT_LEASE]);
    if (result == HF_OK && given(args, OPT_LABEL))
        result = hf_handle_set_label(client, handle, args->text[OPT_LABEL]);
    return answer(args, result);
}

/* A script that runs at each boot cannot know whether the last one took the lock, so finding
 * nothing is no failure. But it may mean that the lease ran out too soon. */
static int release_by_id(const struct args *args, hf_client *client)
{
    const char *name = args->operands[0];
    const char *id = args->text[OPT_ID];
    if (hf_handle_parse(name, NULL, NULL) == HF_OK)
        return fail(EX_USAGE, "--id goes with the lock's NAME, not with a handle");
    int64_t token;
    hf_status result = hf_release_by_id(client, name, id, &token);
    if (result == HF_NOT_FOUND)
        say(NORMAL, "%s: it never did, or that hold has ended", hf_last_error());
    else if (result != HF_OK)
        return report(result);
    if (!given(args, OPT_JSON))
        return 0;
    return print_json(json_pack("{s:s, s:s, s:b, s:o}", "name", name, "id", id, "released",
                                result == HF_OK, "token",
                                result == HF_OK ? json_integer(token) : json_null()));
}

int release_command(const struct args *args, hf_client *client)
{
    if (given(args, OPT_ID))
        return release_by_id(args, client);
    return answer(args, hf_handle_release(client, args->operands[0]));
}
