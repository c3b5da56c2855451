#include "os/descriptor.h"

#include "os/replace.h"

enum { FIRST_FD = 3 };

static struct descriptor {
    const struct process *owner; /* NULL once closed */
    int64_t readable_at;
} descriptors[1 << 18];
static int next_fd;

void descriptors_begin(void)
{
    next_fd = FIRST_FD;
}

static struct descriptor *find(const struct process *process, int fd)
{
    REQUIRE(fd >= FIRST_FD && fd < next_fd && descriptors[fd].owner == process, "P8",
            "descriptor %d was used, and is not open", fd);
    return &descriptors[fd];
}

int descriptor_new(void)
{
    REQUIRE(next_fd < (int)LENGTH(descriptors), "spin", "%d descriptors were opened", next_fd);
    descriptors[next_fd] = (struct descriptor){self->process, NEVER};
    self->process->descriptors++;
    return next_fd++;
}

void descriptor_close(int fd)
{
    find(self->process, fd)->owner = NULL;
    self->process->descriptors--;
}

void descriptor_set(struct process *process, int fd, int64_t readable_at)
{
    struct descriptor *descriptor = find(process, fd);
    bool sooner = readable_at < descriptor->readable_at;
    descriptor->readable_at = readable_at;
    if (sooner)
        wake(process, descriptor);
}

bool descriptor_readable(const struct process *process, int fd)
{
    return find(process, fd)->readable_at <= run.now;
}

static int poll_until(struct pollfd *fds, nfds_t count, int64_t until)
{
    REQUIRE(count <= WAITS_MAX, "simulator", "too many descriptors in a poll");
    preempt();
    for (;;) {
        int readable = 0;
        int64_t next = until;
        for (nfds_t i = 0; i < count; i++) {
            int64_t at = fds[i].fd < 0 ? NEVER : find(self->process, fds[i].fd)->readable_at;
            fds[i].revents = at <= run.now ? POLLIN : 0;
            readable += at <= run.now;
            next = least(next, at);
        }
        if (next <= run.now)
            return readable;
        for (nfds_t i = 0; i < count; i++)
            if (fds[i].fd >= 0)
                self->waits_on[self->wait_count++] = &descriptors[fds[i].fd];
        wait_on(NULL, next);
    }
}

bool descriptor_wait(int fd, int64_t until)
{
    return poll_until(&(struct pollfd){.fd = fd}, 1, until) > 0;
}

static int64_t after(int64_t local_ns)
{
    return true_time(self->process, local_time(self->process, run.now) + local_ns);
}

int __wrap_poll(struct pollfd *fds, nfds_t count, int timeout_ms)
{
    return poll_until(fds, count, timeout_ms < 0 ? NEVER : after(timeout_ms * MS));
}

int __wrap_ppoll(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
                 const sigset_t *mask)
{
    (void)mask;
    return poll_until(fds, count, timeout ? after(nanoseconds(timeout)) : NEVER);
}

int __wrap___ppoll_chk(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
                       const sigset_t *mask, size_t size)
{
    (void)size;
    return __wrap_ppoll(fds, count, timeout, mask);
}

int __wrap_eventfd(unsigned value, int flags)
{
    REQUIRE(flags & EFD_CLOEXEC, "P8", "an eventfd would survive exec");
    if (runs_short())
        return -1;
    int fd = descriptor_new();
    descriptor_set(self->process, fd, value ? 0 : NEVER);
    return fd;
}

int __wrap_eventfd_write(int fd, eventfd_t value)
{
    (void)value;
    preempt();
    descriptor_set(self->process, fd, 0);
    preempt();
    return 0;
}

int __wrap_timerfd_create(int clock, int flags)
{
    REQUIRE(clock == CLOCK_BOOTTIME, "P2", "a timer would stand still during a suspend");
    REQUIRE(flags & TFD_CLOEXEC, "P8", "a timerfd would survive exec");
    return runs_short() ? -1 : descriptor_new();
}

int __wrap_close(int fd)
{
    descriptor_close(fd);
    return 0;
}
