#include "base/fork.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fork_gate.h"

struct descriptor {
    int fd;
    dev_t device;
    ino_t inode;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER; /* guards the rest */
static struct descriptor *table;
static size_t count, capacity;

/* False once it has been closed, even if its number has been used again. That may be by the
 * application, and ThreadSanitizer would take an fstat() of its descriptor for a race. */
static bool is_open(const struct descriptor *descriptor)
{
    struct stat about;
    return fstatat(descriptor->fd, "", &about, AT_EMPTY_PATH) == 0 &&
           about.st_dev == descriptor->device && about.st_ino == descriptor->inode;
}

static void unregister(int fd)
{
    for (size_t i = 0; i < count; i++)
        if (table[i].fd == fd)
            table[i] = table[--count];
}

/* A number has one entry at most. The table is swept when it is full, so it stays near the size
 * that the open descriptors need. */
static bool make_room(void)
{
    if (count < capacity)
        return true;
    for (size_t i = count; i-- > 0;)
        if (!is_open(&table[i]))
            table[i] = table[--count];
    if (count < capacity / 2)
        return true;
    struct descriptor *larger = realloc(table, (2 * capacity + 16) * sizeof *table);
    if (larger) {
        table = larger;
        capacity = 2 * capacity + 16;
    }
    return count < capacity;
}

hf_status hfi_register_descriptor(int fd, int copy)
{
    struct stat about;
    if (fd < 0 || fstat(copy, &about) != 0)
        return HF_OK;
    pthread_mutex_lock(&mutex);
    unregister(fd);
    bool room = make_room();
    if (room)
        table[count++] = (struct descriptor){fd, about.st_dev, about.st_ino};
    pthread_mutex_unlock(&mutex);
    return room ? HF_OK : hfi_no_memory();
}

void hfi_close_registered(int fd)
{
    pthread_mutex_lock(&mutex);
    unregister(fd);
    close(fd);
    pthread_mutex_unlock(&mutex);
}

void hfi_opening_begin(void)
{
    hfi_hold_forks();
}

hf_status hfi_opening_end(int fd)
{
    hf_status status = hfi_register_descriptor(fd, fd);
    hfi_allow_forks();
    return status;
}

void hfi_fork_prepare(void)
{
    pthread_mutex_lock(&mutex);
}

void hfi_fork_parent(void)
{
    pthread_mutex_unlock(&mutex);
}

/* Makes only async-signal-safe calls. */
void hfi_fork_child(void)
{
    int nowhere = -1;
    for (size_t i = 0; i < count; i++) {
        if (!is_open(&table[i]))
            continue;
        if (nowhere < 0)
            nowhere = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
        if (nowhere < 0 || dup3(nowhere, table[i].fd, O_CLOEXEC) < 0)
            close(table[i].fd);
    }
    if (nowhere >= 0)
        close(nowhere);
    count = 0;
    pthread_mutex_unlock(&mutex);
}
