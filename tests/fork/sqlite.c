/* A child that uses the SQLite file which its parent has open. $TEST_FILE is its path. */
#include <limits.h>
#include <semaphore.h>
#include <sqlite3.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "fixture.h"
#include "sanitizers.h"

/* NULL unless it has reached the file. */
static hf_client *open_own(void)
{
    hf_client *client;
    return hf_open(getenv("TEST_STORE"), &client) == HF_OK && hf_ping(client) == HF_OK ? client
                                                                                       : NULL;
}

/* Forks a child that exits with 0 if `work` returns true. */
static pid_t start_child(bool (*work)(void))
{
    pid_t child = fork();
    if (child == 0) {
        alarm(PATIENCE_MS / 1000);
        _exit(!work());
    }
    return child;
}

static bool ended_well(pid_t child)
{
    int status;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

static int channel[2];

static bool send_random_number(void)
{
    uint64_t number;
    if (!open_own())
        return false;
    sqlite3_randomness(sizeof number, &number);
    return write(channel[1], &number, sizeof number) == sizeof number;
}

TEST(children_do_not_repeat_the_random_numbers_that_salt_the_log)
{
    hf_client *client = open_client(LONG_LEASE_MS);
    assert_ok(probe(client, "n", exclusive()));
    if (SANITIZED)
        return;
    uint64_t numbers[2];
    sqlite3_randomness(sizeof numbers, numbers);
    assert_int_equal(pipe(channel), 0);
    for (size_t i = 0; i < COUNT(numbers); i++) {
        assert_true(ended_well(start_child(send_random_number)));
        assert_int_equal(read(channel[0], &numbers[i], sizeof *numbers), sizeof *numbers);
    }
    assert_true(numbers[0] != numbers[1]);
}

/* Forks and exits. The daemon then says whether it has "n", and keeps that until `channel` ends. */
static bool be_daemon(void)
{
    pid_t parent = getpid();
    hf_hold hold;
    hf_client *client = open_own();
    if (!client || hf_lock(client, "parent's", HF_TRY, NULL, &hold) != HF_OK)
        return false;
    if (fork() != 0)
        return true;
    alarm(PATIENCE_MS / 1000);
    while (getppid() == parent)
        sleep_ms(1);
    for (int fd = STDERR_FILENO + 1; fd < 256; fd++)
        if (fd != channel[0] && fd != channel[1])
            close(fd);
    client = open_own();
    char held = (char)(client && hf_lock(client, "n", HF_TRY, NULL, &hold) == HF_OK &&
                       hf_lock(client, "parent's", HF_TRY, NULL, &hold) == HF_BUSY);
    close(channel[0]);
    return write(channel[1], &held, 1) == 1 && read(channel[1], &held, 1) == 0;
}

TEST(a_daemon_uses_the_file_after_its_parent_has_gone)
{
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, channel), 0);
    if (SANITIZED)
        return;
    assert_true(ended_well(start_child(be_daemon)));
    close(channel[1]);
    char held = 0;
    assert_int_equal(read(channel[0], &held, 1), 1);
    assert_true(held);
    assert_status(probe(open_client(LONG_LEASE_MS), "n", exclusive()), HF_BUSY);
    close(channel[0]);
}

static bool cannot_write(void)
{
    char url[PATH_MAX];
    snprintf(url, sizeof url, "%s&timeout=100ms", getenv("TEST_STORE"));
    hf_client *client;
    hf_hold hold;
    bool kept_out = hf_open(url, &client) == HF_OK &&
                    hf_lock(client, "n", HF_TRY, NULL, &hold) == HF_UNAVAILABLE;
    hf_close(client);
    return kept_out;
}

static bool can_lock(void)
{
    hf_client *client = open_own();
    hf_hold hold;
    bool locked = client && hf_lock(client, "n", HF_TRY, NULL, &hold) == HF_OK;
    hf_close(client);
    return locked;
}

TEST(a_child_neither_shares_nor_drops_the_write_lock_of_its_parents_own_connection)
{
    assert_ok(probe(open_client(LONG_LEASE_MS), "n", exclusive()));
    if (SANITIZED)
        return;
    sqlite3 *db;
    assert_int_equal(sqlite3_open(getenv("TEST_FILE"), &db), SQLITE_OK);
    assert_int_equal(sqlite3_exec(db, "BEGIN IMMEDIATE", NULL, NULL, NULL), SQLITE_OK);
    for (int i = 0; i < 2; i++) /* the second shows that the first has left the lock alone */
        assert_true(ended_well(start_child(cannot_write)));
    assert_int_equal(sqlite3_exec(db, "COMMIT", NULL, NULL, NULL), SQLITE_OK);
    assert_true(ended_well(start_child(can_lock)));
    assert_int_equal(sqlite3_close(db), SQLITE_OK);
}

static sem_t inside, forked;

static void *stay_in_allocator(void *unused)
{
    sqlite3_mutex *mutex = sqlite3_mutex_alloc(SQLITE_MUTEX_STATIC_MEM);
    sqlite3_mutex_enter(mutex);
    sem_post(&inside);
    sem_wait(&forked);
    sqlite3_mutex_leave(mutex);
    return unused;
}

static bool is_refused(void)
{
    hf_client *client;
    return hf_open(getenv("TEST_STORE"), &client) == HF_OK && hf_ping(client) == HF_UNSUPPORTED &&
           strstr(hf_last_error(), "inside it at fork()");
}

TEST(a_child_is_refused_and_does_not_hang_if_the_programs_own_thread_was_inside_sqlite)
{
    assert_ok(hf_ping(open_client(LONG_LEASE_MS)));
    if (SANITIZED)
        return;
    sem_init(&inside, 0, 0);
    sem_init(&forked, 0, 0);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, stay_in_allocator, NULL), 0);
    sem_wait(&inside);
    pid_t child = start_child(is_refused);
    sem_post(&forked);
    pthread_join(thread, NULL);
    assert_true(ended_well(child));
}

static sem_t forking, pinged;

static void wait_for_ping(void)
{
    sem_post(&forking);
    sem_wait(&pinged);
}

static void *ping_during_fork(void *client)
{
    sem_wait(&forking);
    hf_status status = hf_ping(client);
    sem_post(&pinged);
    return status == HF_OK ? client : NULL;
}

/* As when the handler locks a mutex that a thread keeps while it calls the library. */
TEST(a_fork_handler_of_the_programs_may_wait_for_a_thread_that_is_making_a_request)
{
    sem_init(&forking, 0, 0);
    sem_init(&pinged, 0, 0);
    pthread_atfork(wait_for_ping, NULL, NULL); /* before the library's, so it runs after that */
    hf_client *client = open_client(LONG_LEASE_MS);
    assert_ok(hf_ping(client));
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, ping_during_fork, client), 0);
    alarm(PATIENCE_MS / 1000);
    pid_t child = fork();
    if (child == 0)
        syscall(SYS_exit_group, 0); /* ThreadSanitizer's _exit() would take the thread for a leak */
    assert_true(ended_well(child));
    void *answered;
    pthread_join(thread, &answered);
    assert_non_null(answered);
}
