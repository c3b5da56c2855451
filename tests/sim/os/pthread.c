/* The core's threads, mutexes and condition variables. */
#include <errno.h>

#include "os/replace.h"
#include "os/scheduler.h"

/* Kept inside the pthread_mutex_t, whose initializer is all zeros. */
struct __attribute__((may_alias)) mutex {
    struct thread *owner;
    bool awaited;
};

static struct thread *thread_of(pthread_t id)
{
    return (struct thread *)id; /* NOLINT(performance-no-int-to-ptr) */
}

int simulated_pthread_create(pthread_t *id, const pthread_attr_t *attributes,
                             void *(*start)(void *), void *arg)
{
    REQUIRE(!attributes, "simulator", "no thread attributes");
    if (runs_short())
        return EAGAIN;
    struct thread *thread = thread_new(self->process, "lib", start, arg);
    thread->of_library = true;
    self->process->unjoined++;
    *id = (pthread_t)thread;
    preempt();
    return 0;
}

int __wrap_pthread_detach(pthread_t id)
{
    REQUIRE(!thread_of(id)->detached, "memory", "a thread was joined or detached twice");
    thread_of(id)->detached = true;
    self->process->unjoined--;
    return 0;
}

int __wrap_pthread_join(pthread_t id, void **result)
{
    REQUIRE(!result, "simulator", "no results from threads");
    __wrap_pthread_detach(id);
    thread_join(thread_of(id));
    return 0;
}

pthread_t __wrap_pthread_self(void)
{
    return (pthread_t)self;
}

int __wrap_pthread_sigmask(int how, const sigset_t *mask, sigset_t *before)
{
    (void)how, (void)mask;
    return before ? sigemptyset(before) : 0;
}

int __wrap_pthread_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void))
{
    (void)prepare, (void)parent, (void)child;
    return 0;
}

int __wrap_pthread_once(pthread_once_t *once, void (*init)(void))
{
    enum { RUNNING = 1, DONE };
    while (*once == RUNNING)
        wait_on(once, NEVER);
    if (*once != DONE) {
        *once = RUNNING;
        init();
        *once = DONE;
        wake(self->process, once);
    }
    return 0;
}

int __wrap_pthread_key_create(pthread_key_t *key, void (*destructor)(void *))
{
    REQUIRE(self->process->keys < THREAD_KEYS, "simulator", "too many thread keys");
    *key = self->process->keys++;
    self->process->destructors[*key] = destructor;
    return 0;
}

int __wrap_pthread_key_delete(pthread_key_t key)
{
    self->process->destructors[key] = NULL;
    return 0;
}

void *__wrap_pthread_getspecific(pthread_key_t key)
{
    return self->specifics[key];
}

int __wrap_pthread_setspecific(pthread_key_t key, const void *value)
{
    self->specifics[key] = (void *)value;
    return 0;
}

int __wrap_pthread_mutex_init(pthread_mutex_t *mutex, const pthread_mutexattr_t *attributes)
{
    REQUIRE(!attributes, "simulator", "no mutex attributes");
    *(struct mutex *)mutex = (struct mutex){0};
    return 0;
}

int __wrap_pthread_mutex_destroy(pthread_mutex_t *mutex)
{
    REQUIRE(!((struct mutex *)mutex)->owner, "memory", "a locked mutex was destroyed");
    return 0;
}

int __wrap_pthread_mutex_lock(pthread_mutex_t *public)
{
    struct mutex *mutex = (struct mutex *)public;
    preempt();
    while (mutex->owner) {
        REQUIRE(!looks_freed(mutex), "memory", "a freed mutex was locked");
        REQUIRE(mutex->owner != self, "deadlock", "%s locks a mutex twice", self->name);
        mutex->awaited = true;
        wait_on(mutex, NEVER);
    }
    mutex->owner = self;
    self->mutexes++;
    return 0;
}

static void unlock(struct mutex *mutex)
{
    REQUIRE(mutex->owner == self, "memory", "%s unlocks a mutex that it does not hold", self->name);
    if (mutex->awaited)
        wake(self->process, mutex);
    *mutex = (struct mutex){0};
    self->mutexes--;
}

int __wrap_pthread_mutex_unlock(pthread_mutex_t *mutex)
{
    unlock((struct mutex *)mutex);
    preempt();
    return 0;
}

int __wrap_pthread_cond_init(pthread_cond_t *condition, const pthread_condattr_t *attributes)
{
    (void)condition, (void)attributes;
    return 0;
}

int __wrap_pthread_cond_destroy(pthread_cond_t *condition)
{
    (void)condition;
    return 0;
}

int __wrap_pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex)
{
    unlock((struct mutex *)mutex);
    if (!one_in(100)) /* or else it wakes for nothing, as it may */
        wait_on(condition, NEVER);
    return __wrap_pthread_mutex_lock(mutex);
}

int __wrap_pthread_cond_signal(pthread_cond_t *condition)
{
    wake_some(self->process, condition, ~0U, 1);
    preempt();
    return 0;
}

int __wrap_pthread_cond_broadcast(pthread_cond_t *condition)
{
    wake(self->process, condition);
    preempt();
    return 0;
}

/* It sleeps, or time would stand still while the thread that it waits for is paused. */
int __wrap_sched_yield(void)
{
    spend_step();
    sleep_for(MS);
    return 0;
}
