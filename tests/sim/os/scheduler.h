/* Simulated processes and their threads. One thread runs at a time, until it blocks or is preempted
 * in a system call, and the seed picks the next. */
#ifndef SIM_SCHEDULER_H
#define SIM_SCHEDULER_H

#include "os/context.h"
#include "os/timer.h"

enum { THREAD_KEYS = 4, WAITS_MAX = 8 };

struct process {
    unsigned id;
    int64_t clock_offset;
    int64_t drift_ppm;
    int64_t paused_until;
    int64_t library_paused_until; /* only the threads that the library started */
    int64_t disturbed_until;      /* the end of its latest pause of any kind */
    unsigned pause_odds;          /* a system call begins a pause one time in so many */
    unsigned shortage_odds;       /* likewise, of running out of memory, threads or descriptors */
    int64_t faults_end;
    bool ran_short;
    bool crashed;
    struct thread *threads; /* those that have not ended */
    unsigned threads_made;
    unsigned unjoined;
    unsigned descriptors;
    void *statics;
    unsigned keys;
    void (*destructors[THREAD_KEYS])(void *);
};

struct thread {
    struct context context;
    struct process *process;
    struct thread *next;
    char name[24];
    bool of_library;
    bool blocked;
    bool ended;
    bool detached;
    bool must_not_wait; /* it is inside a call of <holdfast/async.h> */
    unsigned mutexes;   /* that it holds */
    const void *waits_on[WAITS_MAX];
    unsigned wait_count;
    unsigned wait_bits;
    struct timer timer;
    int64_t paused_until;
    void *(*start)(void *);
    void *arg;
    void *stack;
    void *locals;
    void *specifics[THREAD_KEYS];
    int saved_errno;
};

/* NULL while a timer fires. */
extern struct thread *self;

void scheduler_begin(void);

/* Runs until every thread has ended or crashed. */
void scheduler_run(void);

struct process *process_new(void);
void process_crash(struct process *process);

/* Pauses the process, or only its library's threads, or only the calling thread. */
void process_pause(struct process *process);

/* Whether the calling thread's next allocation is to fail. */
bool runs_short(void);

int64_t local_time(const struct process *process, int64_t true_time);

/* When the process's clock first shows `local`. */
int64_t true_time(const struct process *process, int64_t local);

struct thread *thread_new(struct process *process, const char *role, void *(*start)(void *),
                          void *arg);
void thread_join(struct thread *thread);

/* Marks a place where the thread may lose the processor. */
void preempt(void);

/* Counts a system call, which takes a little time. */
void spend_step(void);

/* Blocks until `until`, or until wake() names `object` or anything else in self->waits_on. */
void wait_on(const void *object, int64_t until);
void wake(struct process *process, const void *object);
/* Wakes up to `limit` threads whose wait_bits meet `bits`. */
void wake_some(struct process *process, const void *object, unsigned bits, int limit);

void sleep_for(int64_t ns);

#endif
