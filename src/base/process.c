#include "base/process.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/fork.h"
#include "base/fork_gate.h"

enum { LEAST_STACK_SIZE = 1 << 20 };

struct hfi_thread {
    atomic_size_t refs;
    atomic_bool exited;
    long id;
};

static pthread_mutex_t process_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static int init_error;
static pthread_key_t thread_key;
static atomic_uint forks;
static struct hfi_child_handler *child_handlers;

void hfi_process_lock(void)
{
    pthread_mutex_lock(&process_mutex);
}

void hfi_process_unlock(void)
{
    pthread_mutex_unlock(&process_mutex);
}

void hfi_add_child_handler(struct hfi_child_handler *handler)
{
    handler->next = child_handlers;
    child_handlers = handler;
}

/* A thread in a section may need the mutexes, so this waits for it first. */
static void before_fork(void)
{
    int saved = errno;
    hfi_fork_gate_close();
    hfi_process_lock();
    hfi_fork_prepare();
    errno = saved;
}

static void after_fork_in_parent(void)
{
    hfi_fork_parent();
    hfi_process_unlock();
    hfi_fork_gate_open_in_parent();
}

static void after_fork_in_child(void)
{
    int saved = errno;
    atomic_fetch_add(&forks, 1);
    hfi_fork_child();
    for (const struct hfi_child_handler *each = child_handlers; each; each = each->next)
        each->run();
    struct hfi_thread *thread = pthread_getspecific(thread_key);
    if (thread)
        thread->id = gettid();
    hfi_process_unlock();
    hfi_fork_gate_open_in_child();
    errno = saved;
}

static void thread_exits(void *value)
{
    struct hfi_thread *thread = value;
    /* The program's own destructors may yet unlock, so the identity stays for one more round. */
    if (!atomic_exchange(&thread->exited, true) && pthread_setspecific(thread_key, thread) == 0)
        return;
    hfi_thread_unref(thread);
}

#if defined HFI_STATIC && defined __GLIBC__ /* musl never unloads anything */
/* The library's code can run after the last hf_close(): when a thread that has used it exits, or
 * an abandoned name lookup returns. So dlclose() must not unmap it. The shared library is linked
 * with -z nodelete, and this gives the same mark to a plugin that contains the static one. */
__attribute__((constructor)) static void stay_loaded(void)
{
    struct link_map *object;
    if (dladdr1(&once, &(Dl_info){0}, (void **)&object, RTLD_DL_LINKMAP) && *object->l_name)
        dlopen(object->l_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}
#endif

static void init(void)
{
    if (hfi_forks() > 0) /* a fork() came between the end of this and pthread_once()'s note of it */
        return;
    init_error = pthread_key_create(&thread_key, thread_exits);
    if (init_error == 0)
        init_error = hfi_fork_gate_init();
    if (init_error == 0)
        init_error = pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

hf_status hfi_process_init(void)
{
    pthread_once(&once, init);
    return init_error == 0 ? HF_OK : hfi_no_memory();
}

unsigned hfi_forks(void)
{
    return atomic_load_explicit(&forks, memory_order_relaxed);
}

/* The library's threads run the drivers and the program's callbacks, for which musl's default stack
 * of 128 KiB may be too small. */
static int create_thread(pthread_t *thread, void *(*run)(void *), void *arg)
{
    pthread_attr_t attributes;
    int error = pthread_attr_init(&attributes);
    if (error != 0)
        return error;
    size_t size = 0;
    pthread_attr_getstacksize(&attributes, &size);
    bool enlarged =
        size < LEAST_STACK_SIZE && pthread_attr_setstacksize(&attributes, LEAST_STACK_SIZE) == 0;
    error = pthread_create(thread, enlarged ? &attributes : NULL, run, arg);
    pthread_attr_destroy(&attributes);
    return error;
}

struct start {
    void *(*run)(void *);
    void *arg;
};

static void *run_thread(void *arg)
{
    struct start start = *(struct start *)arg;
    free(arg);
    void *result = start.run(start.arg);
    hfi_hold_forks_until_exit();
    return result;
}

hf_status hfi_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *arg)
{
    /* Without memory for this it starts all the same, since it may have failures to report. */
    struct start *start = malloc(sizeof *start);
    if (start)
        *start = (struct start){run, arg};
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = start ? create_thread(thread, run_thread, start) : create_thread(thread, run, arg);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error != 0)
        free(start);
    errno = error;
    return error == 0 ? HF_OK : hfi_fail(HF_NO_MEMORY, "cannot start the %s thread: %m", name);
}

uint64_t hfi_random(void)
{
    /* So few bytes can fail only by a signal, in the first moments after boot. */
    uint64_t value = 0;
    while (getrandom(&value, sizeof value, 0) < 0 && errno == EINTR) {
    }
    return value;
}

struct hfi_thread *hfi_thread_self(void)
{
    struct hfi_thread *thread = pthread_getspecific(thread_key);
    if (thread)
        return thread;
    thread = malloc(sizeof *thread);
    if (!thread)
        return NULL;
    *thread = (struct hfi_thread){.refs = 1, .id = gettid()};
    if (pthread_setspecific(thread_key, thread) == 0)
        return thread;
    free(thread);
    return NULL;
}

void hfi_thread_ref(struct hfi_thread *thread)
{
    if (thread)
        atomic_fetch_add(&thread->refs, 1);
}

void hfi_thread_unref(struct hfi_thread *thread)
{
    if (thread && atomic_fetch_sub(&thread->refs, 1) == 1)
        free(thread);
}

bool hfi_thread_exited(const struct hfi_thread *thread)
{
    return thread && atomic_load(&thread->exited);
}

long hfi_thread_id(const struct hfi_thread *thread)
{
    return thread->id;
}
