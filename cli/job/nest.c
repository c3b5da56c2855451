/* Each run adds one variable: HOLDFAST_HELD_<its guard's address>=<x or s> <store's hash> <handle>.
 * If release 0.1.0 would refuse that handle, the variable has a plain form of it, and a second
 * one, whose name ends with _HANDLE, has the real one. */
#include "job/nest.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client.h"
#include "clock.h"
#include "job/ancestors.h"
#include "report.h"
#include "waiting.h"

#define PREFIX "HOLDFAST_HELD_"
#define REAL_HANDLE PREFIX "%s_HANDLE"

enum { CHECK_AGAIN_MS = 250 };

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

/* A run of release 0.1.0 that cannot read the handle would wait for its own outer run. It only
 * looks the claim up, for which the stored id and one seat will do. So this turns
 * hf1.idID.TOKEN.sPERMITS.REST into hf1.00ID.TOKEN.s.REST, and says whether that changed it. */
static bool make_plain(char *handle)
{
    int id = 0;
    int permits = 0;
    sscanf(handle, "hf1.%n%*[^.].%*[^.].%*c%n", &id, &permits);
    if (permits == 0)
        return false;
    bool keyed = strncmp(handle + id, "id", 2) == 0;
    if (keyed)
        memset(handle + id, '0', 2);
    const char *rest = handle + permits + strspn(handle + permits, "0123456789");
    memmove(handle + permits, rest, strlen(rest) + 1);
    return keyed || rest > handle + permits;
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
    job_announce(job, variable, value);
    if (make_plain(strrchr(value, ' ') + 1)) {
        char second[sizeof REAL_HANDLE + sizeof job->launch.address];
        snprintf(second, sizeof second, REAL_HANDLE, job->launch.address);
        job_setenv(job, second, handle);
        job_setenv(job, variable, value);
    }
}

static bool describes(const char *variable, const char *name, struct outer *outer)
{
    int end = 0;
    if (strncmp(variable, PREFIX, strlen(PREFIX)) != 0 ||
        sscanf(variable, PREFIX "%16[0-9a-f]=%c %16s %n", outer->address, &outer->mode,
               outer->store, &end) != 3)
        return false;
    char held[HF_NAME_MAX + 1];
    char second[sizeof REAL_HANDLE + sizeof outer->address];
    snprintf(second, sizeof second, REAL_HANDLE, outer->address);
    const char *real = getenv(second);
    outer->handle = real ? real : variable + end;
    return hf_handle_parse(outer->handle, held, &outer->token) == HF_OK && strcmp(held, name) == 0;
}

const char *nest_own_handle(void)
{
    const char *name = getenv("HOLDFAST_NAME");
    const char *token = getenv("HOLDFAST_TOKEN");
    for (char **variable = environ; name && token && *variable; variable++) {
        struct outer outer;
        if (describes(*variable, name, &outer) && outer.token == strtoll(token, NULL, 10))
            return outer.handle;
    }
    return NULL;
}

int nest_fail(const char *name, int error)
{
    if (error == ESTALE)
        return fail(EXIT_LOST, "cannot re-enter '%s': the outer run's hold is ending", name);
    return fail(EX_OSERR, "cannot re-enter '%s': %s", name, strerror(error));
}

static hf_status check_hold(hf_client *client, const char *handle, int64_t deadline)
{
    int64_t warn_at = time_in(client_info(client).timeout_ms);
    hf_status status;
    while ((status = hf_handle_check(client, handle)) == HF_UNAVAILABLE && now_ms() < deadline) {
        if (now_ms() >= warn_at)
            say_still_waiting(hf_last_error());
        poll(NULL, 0, CHECK_AGAIN_MS);
    }
    return status;
}

struct seats {
    int64_t token;
    int64_t count;
};

static int count_seats(const hf_lock_info *lock, void *arg)
{
    struct seats *seats = arg;
    for (const hf_claim_info *claim = lock->claims; claim; claim = claim->next)
        if (claim->token == seats->token)
            seats->count = claim->permits;
    return 0;
}

static int check_permits(hf_client *client, const struct outer *outer, const char *name,
                         int64_t wanted)
{
    struct seats seats = {outer->token, 1};
    hf_status result = hf_inspect(client, name, count_seats, &seats);
    if (result != HF_OK)
        return result == HF_NOT_FOUND ? nest_fail(name, ESTALE) : report(result);
    if (wanted > seats.count)
        return fail(EX_USAGE,
                    "cannot take %" PRId64 " permits of '%s' inside a run that has %" PRId64
                    "; give the outer run --permits %" PRId64,
                    wanted, name, seats.count, wanted);
    return 0;
}

/* Leaves the token alone if that run has ended, or if its lock is on another store. */
static int join(struct job *job, hf_client *client, const struct outer *outer, const char *name,
                hf_mode mode, struct nesting *nesting)
{
    /* Only the store can say whether two URLs lead to it. The hash matters once the hold is gone.
     */
    char store[17];
    hash_store(store, client);
    hf_status live = check_hold(client, outer->handle, nesting->deadline);
    if (live != HF_OK && live != HF_LOST)
        return report(live);
    if (live == HF_LOST && strcmp(store, outer->store) != 0)
        return 0;

    int status = job_await_guard(job);
    if (status != 0)
        return status;
    int error = job_follow(job, outer->address);
    if (error == ECONNREFUSED)
        return 0;
    if (live == HF_LOST || error)
        return nest_fail(name, live == HF_LOST ? ESTALE : error);
    if (outer->mode == 's' && mode == HF_EXCLUSIVE)
        return fail(EX_USAGE,
                    "cannot lock '%s' exclusively inside a shared run of it; "
                    "make the outer run exclusive, or add --shared",
                    name);
    if (outer->mode == 's' && nesting->permits > 1)
        status = check_permits(client, outer, name, nesting->permits);
    if (status == 0)
        nesting->token = outer->token;
    return status;
}

static bool is_in_environment(const struct outer *outer)
{
    char variable[sizeof PREFIX + sizeof outer->address];
    snprintf(variable, sizeof variable, PREFIX "%s", outer->address);
    return getenv(variable) != NULL;
}

static int join_ancestor(struct job *job, hf_client *client, const char *name, hf_mode mode,
                         struct nesting *nesting)
{
    bool on_another_store = false;
    for (struct ancestor ancestor = {.holdfast = getppid()}; ancestors_next(&ancestor);) {
        struct outer outer;
        if (!ancestor.answered) {
            if (is_held_by(client, name, ancestor.holdfast))
                nesting->unreachable = ancestor.holdfast;
        } else if (describes(ancestor.answer.text, name, &outer) && !is_in_environment(&outer)) {
            int status = join(job, client, &outer, name, mode, nesting);
            if (status != 0 || nesting->token)
                return status;
            char store[17];
            hash_store(store, client);
            on_another_store |= strcmp(store, outer.store) != 0;
        }
    }
    /* Whatever cleaned the environment may have taken the choice of store with it. */
    if (on_another_store && !job->launch.store && !getenv("HOLDFAST_STORE"))
        say(NORMAL,
            "an outer run holds '%s' on another store, so this one on %s is another lock; "
            "give --store to re-enter",
            name, client_info(client).store);
    return 0;
}

int nest_reenter(struct job *job, hf_client *client, const char *name, hf_mode mode,
                 struct nesting *nesting)
{
    for (char **variable = environ; *variable; variable++) {
        struct outer outer;
        if (!describes(*variable, name, &outer))
            continue;
        int status = join(job, client, &outer, name, mode, nesting);
        if (status != 0 || nesting->token)
            return status;
    }
    return join_ancestor(job, client, name, mode, nesting);
}
