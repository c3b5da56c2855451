#include "store/zookeeper/libzk.h"

#include <dirent.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fork.h"
#include "base/process.h"

enum { PIPES_MAX = 256, LIST_SIZE = (ZK_ADDRESSES_MAX + 4) * (ZK_ADDRESS_SIZE + 8) };

/* The process's pipe ends that look like libzookeeper's: non-blocking, and inherited by exec(). */
struct pipes {
    size_t count;
    int fds[PIPES_MAX];
    ino_t inodes[PIPES_MAX];
};

static void find_pipes(struct pipes *pipes)
{
    pipes->count = 0;
    DIR *folder = opendir("/proc/self/fd");
    if (!folder)
        return;
    for (struct dirent *entry; pipes->count < PIPES_MAX && (entry = readdir(folder));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        struct stat info;
        /* By name first, so as not to use a descriptor that another thread is opening. */
        if (fstatat(dirfd(folder), entry->d_name, &info, 0) == 0 && S_ISFIFO(info.st_mode) &&
            fcntl(fd, F_GETFD) == 0 && fcntl(fd, F_GETFL) & O_NONBLOCK) {
            pipes->fds[pipes->count] = fd;
            pipes->inodes[pipes->count++] = info.st_ino;
        }
    }
    closedir(folder);
}

static size_t count_ends(const struct pipes *pipes, ino_t inode)
{
    size_t ends = 0;
    for (size_t i = 0; i < pipes->count; i++)
        ends += pipes->inodes[i] == inode;
    return ends;
}

static void close_new_pipe_on_exec(const struct pipes *before)
{
    struct pipes after;
    find_pipes(&after);
    for (size_t i = 0; i < after.count; i++)
        if (count_ends(before, after.inodes[i]) == 0 && count_ends(&after, after.inodes[i]) == 2)
            fcntl(after.fds[i], F_SETFD, FD_CLOEXEC);
}

static void discard_log(const char *message)
{
    (void)message;
}

/* Since 3.7. Without it, libzookeeper parses its list of servers for every packet. */
#pragma weak zoo_set_servers_resolution_delay
int zoo_set_servers_resolution_delay(zhandle_t *zh, int delay_ms); /* NOLINT: not in every header */

/* A failure makes libzookeeper step two servers on, so it tries them all only if their number is
 * odd. */
static size_t least_entries(const struct zk_addresses *addresses)
{
    return addresses->count | 1;
}

/* Repeats addresses to make up the number of entries. */
static void write_list(char list[LIST_SIZE], const struct zk_addresses *addresses, size_t entries)
{
    size_t first = hfi_random() % addresses->count;
    for (size_t i = 0; i < entries; i++) {
        const struct zk_address *address = &addresses->list[(first + i) % addresses->count];
        list += sprintf(list, "%s%s:%d", i ? "," : "", address->number, address->port);
    }
}

hf_status hfi_zk_new_handle(const struct zk_addresses *addresses, int64_t lease_ms,
                            watcher_fn watcher, void *context, zhandle_t **handle)
{
    char list[LIST_SIZE];
    write_list(list, addresses, least_entries(addresses));

    hfi_process_lock(); /* which also keeps fork() waiting */
    struct pipes before;
    find_pipes(&before);
    /* Or it would reseed random() and drand48() to shuffle the list, each time that it dials. */
    zoo_deterministic_conn_order(1);
    enum { NO_LOG_CLIENTENV = 2 }; /* which would look the user up, only to log the name */
    *handle =
        zookeeper_init2(list, watcher, (int)lease_ms, NULL, context, NO_LOG_CLIENTENV, discard_log);
    hf_status status = *handle ? HF_OK : hfi_fail(HF_UNAVAILABLE, "cannot start a session: %m");
    close_new_pipe_on_exec(&before);
    hfi_process_unlock();

    if (*handle && zoo_set_servers_resolution_delay)
        zoo_set_servers_resolution_delay(*handle, -1);
    return status;
}

static size_t count_entries(const char *list)
{
    size_t count = 1;
    for (; *list; list++)
        count += *list == ',';
    return count;
}

/* zoo_set_servers() would close the socket on this thread, while libzookeeper's own is using it.
 * That thread parses the list before each attempt, so it is enough to replace the text. In every
 * release, that is the handle's second member. */
bool hfi_zk_set_servers(zhandle_t *handle, const struct zk_addresses *addresses,
                        struct zk_old_lists *old)
{
    char *_Atomic *current = (char *_Atomic *)handle + 1;
    /* libzookeeper ignores a list of the same length that includes all of its present IP addresses,
     * whatever else is in it. It may not have read the current one yet. */
    size_t entries = least_entries(addresses);
    while (entries == count_entries(*current) ||
           (old->count > 0 && entries == count_entries(old->texts[old->count - 1])))
        entries += 2;
    char list[LIST_SIZE];
    write_list(list, addresses, entries);

    char **texts = reallocarray(old->texts, old->count + 1, sizeof *texts);
    if (!texts)
        return false;
    old->texts = texts;
    char *text = strdup(list);
    if (!text)
        return false;
    zoo_get_current_server(handle); /* for the mutex under which that thread will read the text */
    texts[old->count++] = atomic_exchange(current, text);
    return true;
}

void hfi_zk_free_old_lists(struct zk_old_lists *old)
{
    for (size_t i = 0; i < old->count; i++)
        free(old->texts[i]);
    free(old->texts);
}

/* libzookeeper has no call for this. In every release, the socket is the handle's first member. */
static int socket_of(zhandle_t *handle)
{
#if defined(ZOO_MINOR_VERSION) && ZOO_MAJOR_VERSION == 3 && ZOO_MINOR_VERSION < 6
    return *(volatile int *)handle;
#else
    return *(volatile int *)&(*(zsock_t **)handle)->sock;
#endif
}

static bool leads_to(int fd, const struct zk_addresses *addresses)
{
    /* Unlike getpeername(), this answers while connecting. It wants the address's exact size. */
    struct sockaddr_in6 peer;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERNAME, &peer, &(socklen_t){sizeof peer}) != 0 &&
        getsockopt(fd, SOL_SOCKET, SO_PEERNAME, &peer, &(socklen_t){sizeof(struct sockaddr_in)}))
        return false;
    for (size_t i = 0; i < addresses->count; i++)
        if (addresses->list[i].port == ntohs(peer.sin6_port)) /* at one offset in both families */
            return true;
    return false;
}

int hfi_zk_copy_socket(zhandle_t *handle, const struct zk_addresses *addresses)
{
    int fd = socket_of(handle);
    if (fd < 0)
        return -1;
    hfi_process_lock(); /* not a section: the monitor's own may be waiting for this thread */
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    /* libzookeeper's thread may have closed it meanwhile, and the program reused the number. */
    if (copy >= 0 && (socket_of(handle) != fd || !leads_to(copy, addresses))) {
        close(copy);
        copy = -1;
    }
    if (copy >= 0) {
        fcntl(fd, F_SETFD, FD_CLOEXEC);
        /* Without memory for these, the server still ends the session in time. */
        hfi_register_descriptor(fd, copy);
        hfi_register_descriptor(copy, copy);
    }
    hfi_process_unlock();
    return copy;
}
