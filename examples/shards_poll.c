/* shards_poll NAME...: of all the copies that run, one owns each NAME. A copy stands by for the
 * names that others own, and takes them over when their owner dies or is cut off. It uses the
 * configured store and one thread, and runs until its input ends. */
#include <holdfast/async.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

static hf_status stand_by(hf_events *events, char *name)
{
    hf_status status = hf_lock_start(events, name, HF_FOREVER, NULL, name, NULL);
    if (status != HF_OK)
        fprintf(stderr, "shards_poll: %s\n", hf_last_error());
    return status;
}

static hf_status handle(hf_events *events, const hf_event *event)
{
    char *name = event->tag;
    if (event->kind == HF_EVENT_LOST) {
        printf("lost %s\n", name);
        return hf_unlock_start(events, event->hold, name);
    }
    /* A lock is HF_LOST if it ran out before this loop came to read its grant. */
    if (event->kind == HF_EVENT_UNLOCK || event->status == HF_LOST)
        return stand_by(events, name);
    if (event->status == HF_OK)
        printf("own %s with token %" PRId64 "\n", name, hf_token(event->hold));
    else
        fprintf(stderr, "shards_poll: %s\n", event->message);
    return event->status;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        fputs("usage: shards_poll NAME...\n", stderr);
        return 64;
    }
    setlinebuf(stdout);
    hf_client *client;
    hf_events *events = NULL;
    hf_status status = hf_open(NULL, &client);
    if (status == HF_OK)
        status = hf_events_new(client, &events);
    if (status != HF_OK)
        fprintf(stderr, "shards_poll: %s\n", hf_last_error());
    for (int i = 1; i < argc && status == HF_OK; i++)
        status = stand_by(events, argv[i]);

    struct pollfd watched[] = {{.fd = hf_events_fd(events), .events = POLLIN},
                               {.fd = STDIN_FILENO, .events = POLLIN}};
    while (status == HF_OK) {
        char input[256];
        if (poll(watched, 2, -1) > 0 && watched[1].revents &&
            read(STDIN_FILENO, input, sizeof input) <= 0)
            break;
        for (const hf_event *event; status == HF_OK && (event = hf_events_next(events));)
            status = handle(events, event);
    }
    hf_events_free(events);
    hf_close(client); /* which hands the names over at once */
    return status != HF_OK;
}
