/* leader NAME ADDRESS: one replica of a service. Of all that run, one leads and numbers a batch
 * each second. The others learn its address, and the next takes over when it dies, is cut off, or
 * is stopped with TERM or Ctrl-C. It uses the configured store.
 *
 * The leader is whoever holds the lock NAME, its term is the token, and its label is its address.
 * The latest batch's number is in the record NAME. */
#include <holdfast/record.h>
#include <holdfast/watch.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#define NO_ADDRESS "-" /* the label of a replica that takes no requests */

struct replica {
    const char *name;
    const char *address;
    hf_client *client;
    hf_events *events;
    bool leads;
    hf_hold hold;
    int64_t batch;
};

static hf_status complain(hf_status status, const char *message)
{
    if (status != HF_OK)
        fprintf(stderr, "leader: %s\n", message);
    return status;
}

static hf_status stand_for_election(struct replica *self)
{
    hf_lock_options options = HF_LOCK_OPTIONS_INIT;
    options.label = NO_ADDRESS;
    hf_status status = hf_lock_start(self->events, self->name, HF_FOREVER, &options, NULL, NULL);
    return complain(status, hf_last_error());
}

/* Stop the work first, and unlock last: the successor starts at the unlock. */
static void step_down(struct replica *self, const char *why)
{
    self->leads = false;
    printf("stepping down: %s\n", why);
    hf_unlock(self->hold);
}

static hf_status stand_again(struct replica *self, const char *why)
{
    step_down(self, why);
    return stand_for_election(self);
}

/* The fenced read shuts out every earlier leader, even one that is paused and will wake later. Only
 * with the state loaded does this replica tell the others where it is. */
static hf_status take_office(struct replica *self, hf_hold hold)
{
    self->hold = hold;
    hf_record record;
    hf_status status = hf_record_get(self->client, self->name, hf_token(hold), &record);
    self->batch = status == HF_OK ? strtoll(record.value, NULL, 10) : 0;
    free(record.value);
    if (status == HF_OK || status == HF_NOT_FOUND)
        status = hf_set_label(hold, self->address);
    if (status == HF_UNAVAILABLE || status == HF_LOST)
        return stand_again(self, hf_last_error());
    self->leads = status == HF_OK;
    if (self->leads)
        printf("leading in term %" PRId64 "\n", hf_token(hold));
    return complain(status, hf_last_error());
}

/* A pause may come between any check of the hold and the write, so the write carries the token. */
static hf_status work(struct replica *self)
{
    char text[24];
    int size = snprintf(text, sizeof text, "%" PRId64, self->batch + 1);
    hf_status status = hf_record_put(self->client, self->name, text, (size_t)size, HF_VERSION_ANY,
                                     hf_token(self->hold), NULL);
    if (status == HF_FENCED)
        return stand_again(self, hf_last_error());
    if (complain(status, hf_last_error()) == HF_OK) /* or else it writes the same again later */
        printf("batch %" PRId64 "\n", ++self->batch);
    return HF_OK;
}

/* A service would send its requests to this address, and hold them back while there is none. */
static void follow(const struct replica *self, const hf_event *event)
{
    const hf_claim_info *leader = event->lock && event->lock->holders ? event->lock->claims : NULL;
    if (event->status != HF_OK)
        printf("the leader is unknown: %s\n", event->message);
    else if (!leader || leader->revoked || strcmp(leader->label, NO_ADDRESS) == 0)
        puts("no leader");
    else if (strcmp(leader->label, self->address) != 0)
        printf("following %s\n", leader->label);
}

static hf_status handle(struct replica *self, const hf_event *event)
{
    switch (event->kind) {
    case HF_EVENT_WATCH:
        follow(self, event);
        return HF_OK;
    case HF_EVENT_LOST:
        return stand_again(self, event->message);
    case HF_EVENT_LOCK:
        if (event->status == HF_OK)
            return take_office(self, event->hold);
        if (event->status == HF_LOST) /* it ran out before this loop came to read its grant */
            return stand_for_election(self);
        break;
    default:
        break;
    }
    return complain(event->status, event->message);
}

static hf_status serve(struct replica *self, int stop, int ticks)
{
    hf_status status = hf_watch_start(self->events, self->name, NULL, NULL);
    if (complain(status, hf_last_error()) == HF_OK)
        status = stand_for_election(self);
    struct pollfd fds[] = {
        {stop, POLLIN, 0}, {ticks, POLLIN, 0}, {hf_events_fd(self->events), POLLIN, 0}};
    while (status == HF_OK && !fds[0].revents) {
        poll(fds, 3, -1);
        for (const hf_event *event; status == HF_OK && (event = hf_events_next(self->events));)
            status = handle(self, event);
        uint64_t count;
        if (read(ticks, &count, sizeof count) > 0 && self->leads && status == HF_OK)
            status = work(self);
    }
    if (self->leads) {
        hf_set_label(self->hold, NO_ADDRESS); /* a service would now finish its open requests */
        step_down(self, "asked to stop");
    }
    return status;
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("usage: leader NAME ADDRESS\n", stderr);
        return 64;
    }
    setlinebuf(stdout);
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    int stop = signalfd(-1, &signals, 0);
    int ticks = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK);
    if (stop < 0 || timerfd_settime(ticks, 0, &(struct itimerspec){{1, 0}, {1, 0}}, NULL) != 0) {
        perror("leader");
        return 1;
    }

    struct replica self = {.name = argv[1], .address = argv[2]};
    hf_client_options options = HF_CLIENT_OPTIONS_INIT;
    options.default_lease_ms = 10000; /* how long a dead leader keeps the others waiting */
    options.wait_for_store = 1;       /* a replica may start during an outage */
    hf_status status = hf_open_with(NULL, &options, &self.client);
    if (status == HF_OK)
        status = hf_events_new(self.client, &self.events);
    if (complain(status, hf_last_error()) == HF_OK)
        status = serve(&self, stop, ticks);
    hf_events_free(self.events);
    hf_close(self.client);
    return status != HF_OK;
}
