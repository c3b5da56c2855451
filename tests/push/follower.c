/* Follows locks as told on stdin, and prints a line for each event. harness/follower.py drives it.
 *
 *   watch NAME, unwatch     the second ends the latest watch that is left
 *   seat NAME               waits for one of two seats
 *   lock NAME, label TEXT   the second relabels the latest hold
 *   trips                   prints the round trips so far */
#include <holdfast/watch.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static hf_client *client;
static hf_events *events;
static hf_request watches[32];
static size_t watch_count;
static hf_hold latest_hold;

static void check(hf_status status)
{
    if (status == HF_OK)
        return;
    fprintf(stderr, "%s\n", hf_last_error());
    _Exit(1);
}

static void obey(char *line)
{
    const char *verb = strsep(&line, " \n");
    const char *word = strsep(&line, "\n");
    hf_lock_options options = HF_LOCK_OPTIONS_INIT;
    hf_client_info info = HF_CLIENT_INFO_INIT;
    if (strcmp(verb, "watch") == 0 && watch_count < sizeof watches / sizeof *watches) {
        check(hf_watch_start(events, word, NULL, &watches[watch_count++]));
    } else if (strcmp(verb, "unwatch") == 0 && watch_count > 0) {
        check(hf_request_cancel(watches[--watch_count]));
    } else if (strcmp(verb, "label") == 0) {
        check(hf_set_label(latest_hold, word));
    } else if (strcmp(verb, "trips") == 0) {
        check(hf_info(client, &info));
        printf("trips %" PRIu64 "\n", info.round_trips);
    } else {
        options.label = verb;
        if (strcmp(verb, "seat") == 0) {
            options.mode = HF_SHARED;
            options.limit = 2;
        }
        check(hf_lock_start(events, word, HF_FOREVER, &options, NULL, NULL));
    }
}

static void show(const hf_event *event)
{
    if (event->kind == HF_EVENT_LOCK) {
        latest_hold = event->hold;
        puts(event->status == HF_OK ? "locked" : event->message);
    } else if (event->kind == HF_EVENT_WATCH_ENDED) {
        puts(event->status == HF_CANCELLED ? "unwatched" : event->message);
    } else if (event->lock) {
        printf("%s:", event->lock->name);
        for (const hf_claim_info *claim = event->lock->claims; claim; claim = claim->next)
            if (claim->held)
                printf(" %s", *claim->label ? claim->label : "peer");
        puts("");
    } else {
        puts("unknown");
    }
}

int main(int argc, char **argv)
{
    setvbuf(stdin, NULL, _IONBF, 0); /* so that poll() sees every line */
    setvbuf(stdout, NULL, _IOLBF, 0);
    check(hf_open(argc > 1 ? argv[1] : "", &client));
    check(hf_events_new(client, &events));
    struct pollfd fds[] = {{0, POLLIN, 0}, {hf_events_fd(events), POLLIN, 0}};
    for (char line[512]; poll(fds, 2, -1) > 0;) {
        for (const hf_event *event; (event = hf_events_next(events));)
            show(event);
        if (!fds[0].revents)
            continue;
        if (!fgets(line, sizeof line, stdin))
            break;
        obey(line);
    }
    hf_events_free(events);
    hf_close(client);
    return 0;
}
