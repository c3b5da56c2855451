/* bench-waiting URL COUNT: one side of the rows about idle waiters, on COUNT names. The runner
 * starts two, one to hold and one to wait, and sends them the requests of bench/README.md. Between
 * requests it is an ordinary event loop. */
#include <err.h>
#include <holdfast/admin.h>
#include <holdfast/async.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bench.h"

/* An unlock times out behind too long a backlog, as on a store that releases one at a time. */
enum { UNLOCKS_AT_ONCE = 100 };

/* Untouched until its lock is granted or inspected, so it adds nothing to a waiter's memory. */
struct slot {
    hf_hold hold;
    char waiter_id[64]; /* at the latest `inspect` */
};

static hf_client *client;
static hf_events *events;
static struct slot *slots;
static int64_t count, kb_before, granted, unlocks_started, unlocked;

struct name {
    char text[32];
};

static struct name name_of(int64_t index)
{
    struct name name;
    snprintf(name.text, sizeof name.text, "waiting/%" PRId64, index);
    return name;
}

static void start_next_unlock(void)
{
    if (unlocks_started < count) {
        struct slot *slot = &slots[unlocks_started++];
        must(hf_unlock_start(events, slot->hold, slot));
    }
}

static void read_events(void)
{
    for (const hf_event *event; (event = hf_events_next(events));) {
        struct slot *slot = event->tag;
        if (event->kind == HF_EVENT_LOST || event->status != HF_OK)
            errx(1, "%s: %s", name_of(slot - slots).text, event->message);
        if (event->kind == HF_EVENT_LOCK) {
            slot->hold = event->hold;
            granted++;
        } else {
            unlocked++;
            start_next_unlock();
        }
    }
}

static void print_status(void)
{
    printf("granted=%" PRId64 " unlocked=%" PRId64 " round_trips=%" PRId64 " threads=%" PRId64
           " bytes=%" PRId64 "\n",
           granted, unlocked, round_trips(client), own_status("Threads:") - 1,
           (own_status("VmRSS:") - kb_before) * 1024);
}

struct census {
    struct slot *slot;
    int64_t queued, same;
};

static int count_waiter(const hf_lock_info *lock, void *arg)
{
    struct census *census = arg;
    char *id = census->slot->waiter_id;
    if (lock->holders == 1 && lock->waiters == 1) {
        const hf_claim_info *waiter = lock->claims->next;
        census->queued++;
        census->same += *id && strcmp(id, waiter->id) == 0;
        snprintf(id, sizeof census->slot->waiter_id, "%s", waiter->id);
    }
    return 0;
}

static void print_census(void)
{
    struct census census = {0};
    for (int64_t i = 0; i < count; i++) {
        census.slot = &slots[i];
        must(hf_inspect(client, name_of(i).text, count_waiter, &census));
    }
    printf("queued=%" PRId64 " same=%" PRId64 "\n", census.queued, census.same);
}

static void answer(const char *request)
{
    if (strcmp(request, "lock\n") == 0) {
        for (int64_t i = 0; i < count; i++)
            must(hf_lock_start(events, name_of(i).text, HF_FOREVER, NULL, &slots[i], NULL));
        print_status();
    } else if (strcmp(request, "unlock\n") == 0) {
        for (int i = 0; i < UNLOCKS_AT_ONCE; i++)
            start_next_unlock();
        print_status();
    } else if (strcmp(request, "status\n") == 0) {
        print_status();
    } else if (strcmp(request, "inspect\n") == 0) {
        print_census();
    } else {
        errx(1, "unknown request: %s", request);
    }
    fflush(stdout);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        errx(64, "usage: bench-waiting URL COUNT");
    count = number(argv[2]);
    must(hf_open(argv[1], &client));
    must(hf_ping(client));
    must(hf_events_new(client, &events));
    slots = allocate((size_t)count, sizeof *slots);
    kb_before = own_status("VmRSS:");

    /* The runner reads each reply before it asks again, so no request hides in stdin's buffer. */
    struct pollfd sources[] = {{.fd = STDIN_FILENO, .events = POLLIN},
                               {.fd = hf_events_fd(events), .events = POLLIN}};
    for (char line[64]; poll(sources, 2, -1) > 0;) {
        read_events();
        if (!sources[0].revents)
            continue;
        if (!fgets(line, sizeof line, stdin))
            break;
        answer(line);
    }
    hf_events_free(events);
    hf_close(client);
    free(slots);
    return 0;
}
