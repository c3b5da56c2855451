#include "os/scheduler.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "os/variables.h"

/* Far beyond any sound run. */
#define TIME_LIMIT (1800 * SECOND)
enum { STEP_LIMIT = 5000000 };

struct thread *self;

static struct {
    struct context context;
    unsigned ready_count;
    unsigned alive;
    unsigned process_count;
    unsigned steps;
    unsigned preempt_odds;
    int64_t timer_slack; /* timers this close fire together, so that their threads race */
} scheduler;

static struct thread *ready[512];
static struct process *processes[64];

void scheduler_begin(void)
{
    memset(&scheduler, 0, sizeof scheduler);
    scheduler.preempt_odds = PICK(2, 4, 16, 64);
    scheduler.timer_slack = PICK(0, 50, 300, 1000) * US;
    self = NULL;
    timers_begin();
    variables_begin();
}

struct process *process_new(void)
{
    struct process *process = processes[scheduler.process_count] = NEW(struct process);
    process->id = scheduler.process_count++;
    process->clock_offset = between(0, 1000 * SECOND);
    process->drift_ppm = one_in(2) ? PICK(-9900, 10000) : between(-9900, 10000);
    process->statics = variables_new(STATICS);
    return process;
}

void process_crash(struct process *process)
{
    process->crashed = true;
    process->disturbed_until = NEVER;
    for (struct thread *thread = process->threads; thread; thread = thread->next)
        scheduler.alive--;
    process->threads = NULL;
}

void process_pause(struct process *process)
{
    int64_t until = run.now + spread(5 * MS, 6 * SECOND);
    unsigned kind = below(self ? 3 : 2);
    if (kind == 0)
        process->paused_until = most(process->paused_until, until);
    else if (kind == 1)
        process->library_paused_until = most(process->library_paused_until, until);
    else if (self)
        self->paused_until = until;
    process->disturbed_until = most(process->disturbed_until, until);
    count_fault(COUNT_PAUSES);
    TRACE("pause of %s of p%u until %.6f",
          (const char *[]){"all threads", "the library's threads", "this thread"}[kind],
          process->id, seconds(until));
}

bool runs_short(void)
{
    struct process *process = self->process;
    if (run.now >= process->faults_end || !one_in(process->shortage_odds))
        return false;
    TRACE("fault: out of memory, threads or descriptors");
    count_fault(COUNT_SHORTAGES);
    process->ran_short = true;
    process->disturbed_until = most(process->disturbed_until, run.now + 200 * MS);
    errno = ENOMEM;
    return true;
}

int64_t local_time(const struct process *process, int64_t time)
{
    return process->clock_offset + time + time * process->drift_ppm / 1000000;
}

int64_t true_time(const struct process *process, int64_t local)
{
    int64_t elapsed = most(local - process->clock_offset, 0);
    if (elapsed > 2 * TIME_LIMIT)
        return NEVER;
    int64_t time = elapsed * 1000000 / (1000000 + process->drift_ppm);
    while (local_time(process, time) < local)
        time++;
    return time;
}

static void make_ready(struct thread *thread)
{
    timer_set(&thread->timer, NEVER);
    thread->blocked = false;
    thread->wait_count = 0;
    ready[scheduler.ready_count++] = thread;
}

static void time_out(struct timer *timer)
{
    make_ready(OWNER(timer, struct thread, timer));
}

static void run_destructors(void)
{
    for (unsigned round = 0; round < PTHREAD_DESTRUCTOR_ITERATIONS; round++) {
        for (unsigned key = 0; key < self->process->keys; key++) {
            void *value = self->specifics[key];
            self->specifics[key] = NULL;
            if (value && self->process->destructors[key])
                self->process->destructors[key](value);
        }
    }
}

static void thread_main(void)
{
    context_started(&scheduler.context);
    self->start(self->arg);
    run_destructors();
    REQUIRE(!self->mutexes, "deadlock", "%s ended with a mutex locked", self->name);
    self->ended = true;
    struct thread **link = &self->process->threads;
    while (*link != self)
        link = &(*link)->next;
    *link = self->next;
    scheduler.alive--;
    wake(self->process, self);
    stack_free(self->stack);
    context_switch(&self->context, &scheduler.context, true);
}

struct thread *thread_new(struct process *process, const char *role, void *(*start)(void *),
                          void *arg)
{
    struct thread *thread = NEW(struct thread);
    thread->process = process;
    thread->start = start;
    thread->arg = arg;
    thread->timer.fire = time_out;
    thread->locals = variables_new(THREAD_LOCALS);
    thread->stack = stack_new();
    context_make(&thread->context, thread->stack, thread_main);
    snprintf(thread->name, sizeof thread->name, "p%u.%s%u", process->id, role,
             process->threads_made++);
    thread->next = process->threads;
    process->threads = thread;
    scheduler.alive++;
    make_ready(thread);
    return thread;
}

void thread_join(struct thread *thread)
{
    REQUIRE(thread != self, "deadlock", "%s joins itself", self->name);
    while (!thread->ended)
        wait_on(thread, NEVER);
}

void spend_step(void)
{
    REQUIRE(++scheduler.steps < STEP_LIMIT, "spin", "the run has made %d system calls", STEP_LIMIT);
    run.now += 50;
}

void wait_on(const void *object, int64_t until)
{
    if (object)
        self->waits_on[self->wait_count++] = object;
    self->blocked = true;
    timer_set(&self->timer, until);
    context_switch(&self->context, &scheduler.context, false);
}

void preempt(void)
{
    spend_step();
    struct process *process = self->process;
    bool pauses = run.now < process->faults_end && one_in(process->pause_odds);
    if (pauses)
        process_pause(process);
    else if (!one_in(scheduler.preempt_odds))
        return;
    if (one_in(16)) {
        wait_on(NULL, run.now + between(0, 200 * US));
    } else if (pauses || scheduler.ready_count) {
        make_ready(self);
        context_switch(&self->context, &scheduler.context, false);
    }
}

void wake_some(struct process *process, const void *object, unsigned bits, int limit)
{
    for (struct thread *thread = process->threads; thread && limit > 0; thread = thread->next) {
        for (unsigned i = 0; i < thread->wait_count; i++) {
            if (thread->waits_on[i] == object && (bits == UINT_MAX || thread->wait_bits & bits)) {
                make_ready(thread);
                limit--;
            }
        }
    }
}

void wake(struct process *process, const void *object)
{
    wake_some(process, object, UINT_MAX, INT_MAX);
}

void sleep_for(int64_t ns)
{
    wait_on(NULL, run.now + ns);
}

static _Noreturn void fail_as_stuck(void)
{
    char names[300] = "";
    for (unsigned i = 0; i < scheduler.process_count; i++)
        for (struct thread *thread = processes[i]->threads; thread; thread = thread->next)
            snprintf(names + strlen(names), sizeof names - strlen(names), " %s", thread->name);
    fail("P6", "deadlock; these threads never end:%s", names);
}

static void resume(struct thread *thread)
{
    struct process *process = thread->process;
    int64_t paused_until = most(most(process->paused_until, thread->paused_until),
                                thread->of_library ? process->library_paused_until : 0);
    if (process->crashed)
        return;
    if (paused_until > run.now) {
        timer_set(&thread->timer, paused_until);
        return;
    }
    count(COUNT_SWITCHES);
    digest((uint64_t)run.now ^ (uintptr_t)thread);
    variables_use(STATICS, process->statics);
    variables_use(THREAD_LOCALS, thread->locals);
    self = thread;
    run.actor = thread->name;
    errno = thread->saved_errno;
    context_switch(&scheduler.context, &thread->context, false);
    thread->saved_errno = errno;
    run.actor = "";
    self = NULL;
}

void scheduler_run(void)
{
    while (scheduler.alive) {
        if (!scheduler.ready_count) {
            if (timers_next() > TIME_LIMIT)
                fail_as_stuck();
            run.now = most(run.now, timers_next() + between(0, scheduler.timer_slack));
        }
        timers_fire_due();
        if (scheduler.ready_count) {
            struct thread **chosen = &ready[below(scheduler.ready_count)];
            struct thread *thread = *chosen;
            *chosen = ready[--scheduler.ready_count];
            resume(thread);
        }
    }
}
