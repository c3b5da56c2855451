/* redis_loop URL: an event loop that takes many locks at once. Each line of its input is one of
 *
 *     lock FIRST COUNT WAIT_MS LIMIT NAMES    request i is for the name "n" and i % NAMES
 *     unlock FIRST COUNT
 *
 * and it prints each event as KIND REQUEST STATUS TOKEN MESSAGE. */
#include <holdfast/async.h>
#include <inttypes.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { REQUESTS_MAX = 16384 };

static hf_hold holds[REQUESTS_MAX];
static hf_events *events;

static void expect(bool good, const char *what)
{
    if (good)
        return;
    fprintf(stderr, "%s: %s\n", what, hf_last_error());
    _Exit(1);
}

static void obey(char *line)
{
    bool locks = strcmp(strsep(&line, " "), "lock") == 0;
    long first = strtol(line, &line, 10);
    long end = first + strtol(line, &line, 10);
    long wait_ms = strtol(line, &line, 10);
    hf_lock_options options = HF_LOCK_OPTIONS_INIT;
    options.limit = (uint32_t)strtol(line, &line, 10);
    options.mode = options.limit ? HF_SHARED : HF_EXCLUSIVE;
    long names = strtol(line, &line, 10);
    expect(first >= 0 && end <= REQUESTS_MAX && (!locks || names > 0), "the command");
    for (long i = first; i < end; i++) {
        char name[32];
        snprintf(name, sizeof name, "n%ld", locks ? i % names : 0);
        expect((locks ? hf_lock_start(events, name, wait_ms, &options, &holds[i], NULL)
                      : hf_unlock_start(events, holds[i], &holds[i])) == HF_OK,
               "start");
    }
}

static const char *name_of(hf_status status)
{
    static const char *const names[] = {[HF_OK] = "OK",
                                        [HF_BUSY] = "BUSY",
                                        [HF_LOST] = "LOST",
                                        [HF_DENIED] = "DENIED",
                                        [HF_INVALID] = "INVALID",
                                        [HF_UNAVAILABLE] = "UNAVAILABLE",
                                        [HF_UNSUPPORTED] = "UNSUPPORTED"};
    return (size_t)status < sizeof names / sizeof *names && names[status] ? names[status] : "OTHER";
}

static void print_events(void)
{
    static const char *const kinds[] = {
        [HF_EVENT_LOCK] = "lock", [HF_EVENT_UNLOCK] = "unlock", [HF_EVENT_LOST] = "lost"};
    for (const hf_event *event; (event = hf_events_next(events));) {
        hf_hold *hold = event->tag;
        bool granted = event->kind == HF_EVENT_LOCK && event->status == HF_OK;
        if (granted)
            *hold = event->hold;
        printf("%s %td %s %" PRId64 " %s\n", kinds[event->kind], hold - holds,
               name_of(event->status), granted ? hf_token(*hold) : 0, event->message);
    }
    fflush(stdout);
}

int main(int argc, char **argv)
{
    hf_client *client = NULL;
    expect(argc == 2 && hf_open(argv[1], &client) == HF_OK, "hf_open");
    expect(hf_events_new(client, &events) == HF_OK, "hf_events_new");
    setvbuf(stdin, NULL, _IONBF, 0); /* or poll() would miss a line that has been read ahead */
    struct pollfd fds[] = {{0, POLLIN, 0}, {hf_events_fd(events), POLLIN, 0}};
    for (char line[128];; print_events()) {
        if (poll(fds, 2, -1) <= 0 || !fds[0].revents)
            continue;
        if (!fgets(line, sizeof line, stdin))
            break;
        obey(line);
    }
    hf_events_free(events);
    hf_close(client);
    return 0;
}
