/* The C half of holdfast._native: the public headers, and a few steps that Python cannot take well.
 */
#include <holdfast/once.h>
#include <holdfast/record.h>
#include <holdfast/task.h>
#include <holdfast/watch.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

/* A KeyboardInterrupt discards the result of the call that it follows. Here the event is in the
 * caller's memory by then, so a grant cannot be mislaid. */
static bool read_event(hf_events *events, hf_event *copy)
{
    const hf_event *event = hf_events_next(events);
    if (event)
        *copy = *event;
    return event != NULL;
}

/* hf_lock() and hf_lock_start() for one owner, with options that many owners share. */
static hf_status lock_as(uint64_t owner, hf_client *client, const char *name, int64_t wait_ms,
                         hf_lock_options options, hf_hold *hold)
{
    options.owner = owner;
    return hf_lock(client, name, wait_ms, &options, hold);
}

static hf_status start_lock_as(uint64_t owner, hf_events *events, const char *name, int64_t wait_ms,
                               hf_lock_options options, void *tag, hf_request *request)
{
    options.owner = owner;
    return hf_lock_start(events, name, wait_ms, &options, tag, request);
}

/* The log callback. It sends a byte for the level and then the message, as one datagram. */
static void send_to_socket(hf_log_level level, const char *message, void *fd)
{
    unsigned char first = (unsigned char)level;
    struct iovec parts[] = {{&first, 1}, {(void *)message, strlen(message)}};
    sendmsg((int)(intptr_t)fd, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2},
            MSG_DONTWAIT | MSG_NOSIGNAL);
}
