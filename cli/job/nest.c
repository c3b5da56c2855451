/* Each run adds one variable: HOLDFAST_HELD_<its guard's address>=<x or s> <store's hash> <handle>.
 */
#include "job/nest.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "client.h"
#include "report.h"

#define PREFIX "HOLDFAST_HELD_"

struct outer {
    char address[17];
    char mode;
    char store[17];
    const char *handle;
    int64_t token;
};

/* FNV-1a of the address and the namespace. */
static void hash_store(char text[17], hf_client *client)
{
    hf_client_info info = client_info(client);
    const char *parts[] = {info.store, "\n", info.space};
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        for (const char *at = parts[i]; *at; at++)
            hash = (hash ^ (unsigned char)*at) * UINT64_C(0x100000001b3);
    snprintf(text, 17, "%016" PRIx64, hash);
}

void nest_announce(struct job *job, hf_client *client, hf_hold hold, hf_mode mode)
{
    char store[17];
    char handle[HF_HANDLE_SIZE] = "";
    char variable[sizeof PREFIX + sizeof job->launch.address];
    char value[sizeof store + sizeof handle + 3];
    hash_store(store, client);
    hf_handle_of(hold, handle);
    snprintf(variable, sizeof variable, PREFIX "%s", job->launch.address);
    snprintf(value, sizeof value, "%c %s %s", mode == HF_SHARED ? 's' : 'x', store, handle);
    job_setenv(job, variable, value);
}

static bool describes(const char *variable, const char *name, struct outer *outer)
{
    int end = 0;
    if (strncmp(variable, PREFIX, strlen(PREFIX)) != 0 ||
        sscanf(variable, PREFIX "%16[0-9a-f]=%c %16s %n", outer->address, &outer->mode,
               outer->store, &end) != 3)
        return false;
    char held[HF_NAME_MAX + 1];
    outer->handle = variable + end;
    return hf_handle_parse(outer->handle, held, &outer->token) == HF_OK && strcmp(held, name) == 0;
}

/* Leaves *token alone if that run has ended, or if its lock is on another store. */
static int join(struct job *job, hf_client *client, const struct outer *outer, const char *name,
                hf_mode mode, int64_t *token)
{
    /* Only the store can say whether two URLs lead to it. The hash matters once the hold is gone.
     */
    char store[17];
    hash_store(store, client);
    hf_status live = hf_handle_check(client, outer->handle);
    if (live != HF_OK && live != HF_LOST)
        return report(live);
    if (live == HF_LOST && strcmp(store, outer->store) != 0)
        return 0;

    int error = job_follow(job, outer->address);
    if (error == ECONNREFUSED)
        return 0;
    if (live == HF_LOST || error == ESTALE)
        return fail(EXIT_LOST, "cannot re-enter '%s': the outer run's hold is ending", name);
    if (error)
        return fail(EX_OSERR, "cannot re-enter '%s': %s", name, strerror(error));
    if (outer->mode == 's' && mode == HF_EXCLUSIVE)
        return fail(EX_USAGE,
                    "cannot lock '%s' exclusively inside a shared run of it; "
                    "make the outer run exclusive, or add --shared",
                    name);
    *token = outer->token;
    return 0;
}

int nest_reenter(struct job *job, hf_client *client, const char *name, hf_mode mode, int64_t *token)
{
    int status = 0;
    *token = 0;
    for (char **variable = environ; *variable && status == 0 && !*token; variable++) {
        struct outer outer;
        if (describes(*variable, name, &outer))
            status = join(job, client, &outer, name, mode, token);
    }
    return status;
}
