/* zookeeper_locker URL NAME...: starts all the locks at once, prints "NAME: RESULT" as each wait
 * ends, and keeps them until stdin ends. */
#include <holdfast/async.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    hf_client *client;
    hf_events *events;
    if (argc < 2 || hf_open(argv[1], &client) != HF_OK || hf_ping(client) != HF_OK ||
        hf_events_new(client, &events) != HF_OK)
        return 1;
    for (int i = 2; i < argc; i++)
        if (hf_lock_start(events, argv[i], HF_FOREVER, NULL, argv[i], NULL) != HF_OK)
            return 1;

    struct pollfd fds[] = {{STDIN_FILENO, .events = POLLIN},
                           {hf_events_fd(events), .events = POLLIN}};
    while (poll(fds, 2, -1) > 0 && !fds[0].revents) {
        for (const hf_event *event; (event = hf_events_next(events));)
            printf("%s: %s\n", (char *)event->tag,
                   event->status == HF_OK ? "held" : event->message);
        fflush(stdout);
    }
    hf_events_free(events);
    hf_close(client);
    return 0;
}
