/* The order in which forks and the library's own calls take turns. */
#include <holdfast/once.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "fixture.h"

static atomic_int forks_begun;
static atomic_int forks_before_call;

/* Takes the place of the C library's, which hf_period_at() calls while it keeps fork() out. */
__attribute__((visibility("default"))) void tzset(void)
{
    forks_before_call = forks_begun;
}

struct helper {
    pthread_t thread;
    atomic_bool told;
    _Atomic pid_t id; /* set once it has been told to act */
    bool (*act)(void);
};

static bool fork_and_reap(void)
{
    pid_t child = fork();
    if (child == 0)
        syscall(SYS_exit_group, 0); /* ThreadSanitizer's _exit() would take the threads for leaks */
    return child > 0 && waitpid(child, NULL, 0) == child;
}

static bool make_call(void)
{
    char period[HF_PERIOD_SIZE];
    return hf_period_at(0, 1000, HF_PERIOD_LOCAL, period) == HF_OK;
}

static struct helper forker = {.act = fork_and_reap}, caller = {.act = make_call};

static void *help(void *arg)
{
    struct helper *helper = arg;
    while (!helper->told)
        sleep_ms(1);
    helper->id = gettid();
    return helper->act() ? helper : NULL;
}

static bool is_running(pid_t thread)
{
    char text[128];
    snprintf(text, sizeof text, "/proc/self/task/%d/stat", thread);
    FILE *file = fopen(text, "re");
    if (!file)
        return false;
    bool running = fgets(text, sizeof text, file) && !strstr(text, ") S ");
    fclose(file);
    return running;
}

static void let_it_act_until_it_waits(struct helper *helper)
{
    helper->told = true;
    while (!helper->id || is_running(helper->id))
        sleep_ms(1);
}

static void line_up_behind_the_first_fork(void)
{
    if (++forks_begun > 1)
        return;
    let_it_act_until_it_waits(&forker);
    let_it_act_until_it_waits(&caller);
}

/* Or each step of a renewal would wait for as many forks as there are threads that fork. */
TEST(a_call_waits_for_one_fork_however_many_are_in_line)
{
    /* Before the library's handler, so it runs after that. */
    pthread_atfork(line_up_behind_the_first_fork, NULL, NULL);
    open_client(LONG_LEASE_MS);
    struct helper *helpers[] = {&forker, &caller};
    for (size_t i = 0; i < COUNT(helpers); i++)
        assert_int_equal(pthread_create(&helpers[i]->thread, NULL, help, helpers[i]), 0);
    alarm(PATIENCE_MS / 1000);
    assert_true(fork_and_reap());
    for (size_t i = 0; i < COUNT(helpers); i++) {
        void *succeeded;
        pthread_join(helpers[i]->thread, &succeeded);
        assert_non_null(succeeded);
    }
    assert_int_equal(forks_begun, 2);
    assert_int_equal(forks_before_call, 1);
}
