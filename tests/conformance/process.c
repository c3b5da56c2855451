/* Manners in the host process (P8). */
#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "fixture.h"
#include "sanitizers.h"

static void ignore_loss(hf_hold hold, void *arg)
{
    (void)hold;
    (void)arg;
}

/* Makes the library start every thread and open every descriptor that it can. */
static void use_everything(void)
{
    hf_lock_options options = exclusive();
    options.on_lost = ignore_loss;
    hf_hold hold = take(open_client(LONG_LEASE_MS), "n", options);
    assert_true(hf_lost_fd(hold) >= 0);
    struct waiter waiter;
    queue_waiter(&waiter, "n", exclusive());
    sleep_ms(100);
    assert_ok(hf_unlock(hold));
    assert_ok(join_waiter(&waiter));
    assert_true(hf_lost_fd(waiter.hold) >= 0);
}

TEST(descriptors_close_on_exec)
{
    bool inherited[1024];
    for (int fd = 0; fd < (int)COUNT(inherited); fd++)
        inherited[fd] = fcntl(fd, F_GETFD) >= 0;
    use_everything();
    for (int fd = 0; fd < (int)COUNT(inherited); fd++)
        assert_true(inherited[fd] || fcntl(fd, F_GETFD) != 0);
}

static unsigned long long blocked_signals(const char *task)
{
    char line[300];
    snprintf(line, sizeof line, "/proc/self/task/%s/status", task);
    FILE *status = fopen(line, "re");
    unsigned long long mask = ~0ULL; /* of a thread that has gone */
    while (status && fgets(line, sizeof line, status))
        if (strncmp(line, "SigBlk:", 7) == 0)
            mask = strtoull(line + 7, NULL, 16);
    if (status)
        fclose(status);
    return mask;
}

static size_t threads_that_take(int signal_number)
{
    size_t count = 0;
    DIR *tasks = opendir("/proc/self/task");
    for (struct dirent *task; tasks && (task = readdir(tasks));)
        if (task->d_name[0] != '.')
            count += !(blocked_signals(task->d_name) >> (signal_number - 1) & 1);
    assert_true(tasks && closedir(tasks) == 0);
    return count;
}

TEST(signal_handling_is_left_alone)
{
    struct sigaction before[32] = {0};
    signal(SIGPIPE, SIG_DFL);
    for (int number = 1; number < 32; number++)
        sigaction(number, NULL, &before[number]);
    use_everything();
    for (int number = 1; number < 32; number++) {
        struct sigaction after = {0};
        sigaction(number, NULL, &after);
        assert_true(after.sa_handler == before[number].sa_handler);
    }
    const int numbers[] = {SIGHUP, SIGINT, SIGTERM, SIGALRM, SIGCHLD, SIGUSR1};
    for (size_t i = 0; i < COUNT(numbers); i++)
        wait_until(threads_that_take(numbers[i]) == 1);
}

/* Runs `work` in a forked child, which must return 0. */
static void assert_in_child(int (*work)(void))
{
    pid_t child = fork();
    if (child == 0) {
        alarm(PATIENCE_MS / 1000);
        /* In _exit(), ThreadSanitizer takes a thread that the parent has yet to join for a leak. */
        syscall(SYS_exit_group, work());
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

enum { FDS = 256 };

static bool was_open[FDS];

static void note_open_descriptors(void)
{
    for (int fd = 0; fd < FDS; fd++)
        was_open[fd] = fcntl(fd, F_GETFD) >= 0;
}

/* Counts the sockets opened since then that are connected, or have an address to listen on. */
static int count_new_sockets(void)
{
    int count = 0;
    for (int fd = 0; fd < FDS; fd++) {
        struct sockaddr_storage address;
        socklen_t size = sizeof address;
        if (!was_open[fd] && getsockname(fd, (struct sockaddr *)&address, &size) == 0)
            count += size > sizeof(sa_family_t) ||
                     getpeername(fd, (struct sockaddr *)&address, &size) == 0;
    }
    return count;
}

TEST(a_forked_child_has_none_of_its_parents_connections)
{
    note_open_descriptors();
    use_everything();
    int sockets = count_new_sockets();
    assert_true(sockets > 0);
    assert_in_child(count_new_sockets);
    assert_true(count_new_sockets() >= sockets);
}

static void *connect_repeatedly(void *done)
{
    for (int i = 0; i < 10; i++) {
        hf_client *client;
        if (hf_open(getenv("TEST_STORE"), &client) == HF_OK)
            hf_ping(client);
        hf_close(client);
    }
    atomic_store((atomic_bool *)done, true);
    return NULL;
}

TEST(a_child_forked_while_a_client_connects_does_not_get_the_connection)
{
    note_open_descriptors();
    close_client(open_client(LONG_LEASE_MS));
    if (has_sessions())
        return; /* libzookeeper opens its socket on a thread of its own: see docs/zookeeper.md */
    static atomic_bool done;
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, connect_repeatedly, &done), 0);
    for (int forks = 0; forks < 500 && !done; forks++)
        assert_in_child(count_new_sockets);
    pthread_join(thread, NULL);
}

static ino_t inodes[FDS];

static int count_changed_descriptors(void)
{
    int count = 0;
    struct stat about;
    for (int fd = 0; fd < FDS; fd++)
        count += inodes[fd] && (fstat(fd, &about) != 0 || about.st_ino != inodes[fd]);
    return count;
}

/* Forks a process that uses the store until the returned descriptor is closed. While another
 * process has a SQLite file open, the library keeps its descriptors even after hf_close(). */
static int start_neighbour(void)
{
    int ends[2];
    char byte = 0;
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), 0);
    if (fork() == 0) {
        close(ends[0]);
        hf_client *client;
        _exit(hf_open(getenv("TEST_STORE"), &client) != HF_OK || hf_ping(client) != HF_OK ||
              write(ends[1], &byte, 1) != 1 || read(ends[1], &byte, 1) != 0);
    }
    close(ends[1]);
    assert_int_equal(read(ends[0], &byte, 1), 1);
    return ends[0];
}

TEST(a_forked_child_keeps_the_programs_descriptors_whatever_their_numbers)
{
    int neighbour = start_neighbour();
    note_open_descriptors();
    hf_client *holder = open_client(LONG_LEASE_MS);
    hf_hold hold = take(holder, "n", exclusive());
    struct waiter waiter;
    queue_waiter(&waiter, "n", exclusive());
    assert_ok(hf_unlock(hold));
    assert_ok(join_waiter(&waiter));
    close_client(waiter.client);
    close_client(holder);

    /* As a daemon does, the program takes over every number, whether or not it is free. */
    for (int fd = 0; fd < FDS / 2; fd++) {
        if (was_open[fd])
            continue;
        close(fd);
        struct stat about;
        assert_int_equal(socket(AF_UNIX, SOCK_STREAM, 0), fd);
        assert_int_equal(fstat(fd, &about), 0);
        inodes[fd] = about.st_ino;
    }
    assert_in_child(count_changed_descriptors);
    close(neighbour);
    assert_true(wait(NULL) > 0);
}

/* The line of the first thing to go wrong, or 0. */
static int be_the_child(hf_client *inherited, hf_hold hold)
{
    hf_hold another;
    if (hf_unlock(hold) != HF_INVALID || hf_check(hold) != HF_INVALID ||
        hf_lock(inherited, "m", HF_TRY, NULL, &another) != HF_INVALID ||
        !strstr(hf_last_error(), "fork"))
        return __LINE__;
    hf_close(inherited);
    if (SANITIZED)
        return 0;
    hf_client_options options = HF_CLIENT_OPTIONS_INIT;
    options.lease_ms = SHORT_LEASE_MS;
    hf_client *own;
    hf_status status = hf_open_with(getenv("TEST_STORE"), &options, &own);
    if (status == HF_OK)
        status = hf_lock(own, "m", HF_TRY, NULL, &another);
    if (status != HF_OK || probe(own, "n", exclusive()) != HF_BUSY)
        return __LINE__;
    sleep_ms(SHORT_LEASE_MS + 200);
    return hf_unlock(another) == HF_OK ? 0 : __LINE__;
}

TEST(a_forked_child_cannot_harm_its_parent_and_opens_its_own_client)
{
    hf_client *client = open_client(LONG_LEASE_MS);
    hf_hold hold = take(client, "n", exclusive());
    pid_t child = fork();
    if (child == 0)
        _exit(be_the_child(client, hold));
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status));
    assert_int_equal(WEXITSTATUS(status), 0);
    assert_ok(hf_renew(hold));
    assert_status(probe(open_client(LONG_LEASE_MS), "n", exclusive()), HF_BUSY);
    assert_ok(hf_unlock(hold));
}

static hf_hold stale_hold;
static atomic_uint checks;

static void *check_stale_hold(void *stop)
{
    for (; !atomic_load((atomic_bool *)stop); checks++)
        hf_check(stale_hold);
    return NULL;
}

static int open_and_use_a_client(void)
{
    hf_client *client;
    hf_client_info info = HF_CLIENT_INFO_INIT;
    return hf_open(getenv("TEST_STORE"), &client) != HF_OK || hf_info(client, &info) != HF_OK;
}

/* Checking a hold locks its client's mutex even after hf_close(), and hf_open() reuses clients. */
TEST(a_client_opened_after_fork_does_not_inherit_a_locked_mutex)
{
    hf_client *client = open_client(LONG_LEASE_MS);
    stale_hold = take(client, "n", exclusive());
    close_client(client);
    static atomic_bool stop;
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, check_stale_hold, &stop), 0);
    for (int forks = 0; forks < 400; forks++) {
        /* On a busy machine the thread might otherwise stand at one place for all the forks. */
        for (unsigned seen = checks; checks == seen;)
            usleep(10);
        assert_in_child(open_and_use_a_client);
    }
    stop = true;
    pthread_join(thread, NULL);
}

static void open_lock_and_close(void)
{
    hf_client *client;
    hf_hold hold;
    assert_ok(hf_open(getenv("TEST_STORE"), &client));
    assert_ok(hf_lock(client, "n", HF_TRY, NULL, &hold));
    hf_close(client);
}

TEST(closing_releases_the_locks_and_leaks_no_thread_or_descriptor)
{
    open_lock_and_close();
    size_t threads = count_entries("/proc/self/task");
    size_t fds = count_entries("/proc/self/fd");
    for (int i = 0; i < 50; i++)
        open_lock_and_close();
    wait_until(count_entries("/proc/self/task") <= threads);
    wait_until(count_entries("/proc/self/fd") <= fds);
}
