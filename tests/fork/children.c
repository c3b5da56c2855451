/* Children that open a client of their own, forked while their parent's threads lock and connect.
 * $TEST_FORKS says how many. */
#include <holdfast/once.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "fixture.h"
#include "sanitizers.h"

enum { AT_ONCE = 4, THREADS = 4 };

/* In memory that all the processes share. */
static struct {
    atomic_int inside;
    _Atomic int64_t token;
    atomic_int served; /* processes that had the lock */
} * shared_state;

static atomic_bool stopping;
static atomic_int grants_in_parent;

static void require(bool condition, const char *what)
{
    if (condition)
        return;
    dprintf(STDERR_FILENO, "%s: %s\n", what, hf_last_error());
    _exit(1);
}

static hf_client *open_own(void)
{
    hf_client *client;
    require(hf_open(getenv("TEST_STORE"), &client) == HF_OK, "hf_open");
    return client;
}

static void contend(hf_client *client)
{
    hf_hold hold;
    require(hf_lock(client, "contended", PATIENCE_MS, NULL, &hold) == HF_OK, "hf_lock");
    require(shared_state->inside++ == 0, "two holders");
    int64_t token = hf_token(hold);
    require(atomic_exchange(&shared_state->token, token) < token, "an older token");
    usleep(100);
    shared_state->inside--;
    require(hf_unlock(hold) == HF_OK, "hf_unlock");
}

static void lock_another(hf_client *client, const char *name)
{
    char period[HF_PERIOD_SIZE]; /* which takes the C library's lock on the time zone */
    require(hf_period_at(0, 1000, 0, period) == HF_OK, "hf_period_at");
    hf_hold hold;
    require(hf_lock(client, name, PATIENCE_MS, NULL, &hold) == HF_OK, "hf_lock");
    require(hf_unlock(hold) == HF_OK, "hf_unlock");
}

static void *keep_contending(void *client)
{
    for (; !stopping; grants_in_parent++)
        contend(client);
    return NULL;
}

static void *keep_locking(void *client)
{
    while (!stopping)
        lock_another(client, "uncontended");
    return NULL;
}

static void *keep_connecting(void *name)
{
    while (!stopping) {
        hf_client *client = open_own();
        lock_another(client, name);
        hf_close(client);
    }
    return NULL;
}

static bool ended_well(pid_t child)
{
    int status;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

static hf_client *use_store_in_child(void)
{
    alarm(PATIENCE_MS / 1000);
    hf_client *client = open_own();
    hf_hold hold;
    require(hf_lock(client, "held", HF_TRY, NULL, &hold) == HF_BUSY, "the parent's lock");
    lock_another(client, "uncontended");
    contend(client);
    shared_state->served++;
    return client;
}

static bool has_grandchild(int number)
{
    return number % 4 == 3;
}

static void be_child(int number, hf_client *inherited)
{
    if (SANITIZED) /* ThreadSanitizer's _exit() would take the parent's threads for leaks */
        syscall(SYS_exit_group, hf_ping(inherited) != HF_INVALID);
    hf_client *client = use_store_in_child();
    if (has_grandchild(number)) {
        pid_t grandchild = fork();
        if (grandchild == 0) {
            use_store_in_child();
            _exit(0);
        }
        require(ended_well(grandchild), "the grandchild");
    }
    if (number % 3 == 0)
        hf_close(client);
    if (number % 2 == 0)
        exit(0);
    _exit(0);
}

TEST(children_of_a_busy_parent_open_their_own_clients_and_take_turns_with_it)
{
    const char *setting = getenv("TEST_FORKS");
    int forks = setting ? (int)strtol(setting, NULL, 10) : 24;
    shared_state =
        mmap(NULL, sizeof *shared_state, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_true(shared_state != MAP_FAILED);
    hf_client *client = open_own();
    hf_hold held = take(client, "held", exclusive());

    void *(*const work[THREADS])(void *) = {keep_contending, keep_locking, keep_connecting,
                                            keep_connecting};
    void *args[THREADS] = {client, client, "first", "second"};
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, work[i], args[i]), 0);
    wait_until(grants_in_parent > 0);

    fflush(stdout); /* or exit() would print it again in each child */
    pid_t children[AT_ONCE];
    int failures = 0;
    int expected = 0;
    for (int i = 0; i < forks + AT_ONCE; i++) {
        pid_t *child = &children[i % AT_ONCE];
        if (i >= AT_ONCE)
            failures += !ended_well(*child);
        if (i < forks && (*child = fork()) == 0)
            be_child(i, client);
        if (i < forks && !SANITIZED)
            expected += 1 + has_grandchild(i);
    }
    stopping = true;
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(failures, 0);
    assert_int_equal(shared_state->served, expected);
    assert_ok(hf_renew(held));
    assert_ok(hf_unlock(held));
    hf_close(client);
}
