/* The core is linked with --wrap=NAME for each line here that starts with REPLACE(NAME), so that it
 * calls __wrap_NAME instead of the C library. */
#ifndef SIM_REPLACE_H
#define SIM_REPLACE_H

#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/random.h>
#include <sys/timerfd.h>
#include <unistd.h>

#define REPLACE(name) __attribute__((visibility("default"))) __typeof__(name) __wrap_##name

/* os/libc.c */
REPLACE(malloc);
REPLACE(calloc);
REPLACE(realloc);
REPLACE(reallocarray);
REPLACE(strdup);
REPLACE(vasprintf);
REPLACE(free);
REPLACE(clock_gettime);
REPLACE(nanosleep);
REPLACE(getrandom);
REPLACE(getpid);
REPLACE(gettid);
REPLACE(gethostname);
REPLACE(syscall);

/* os/pthread.c */
__attribute__((visibility("default"))) __typeof__(pthread_create) simulated_pthread_create;
REPLACE(pthread_create);
REPLACE(pthread_join);
REPLACE(pthread_detach);
REPLACE(pthread_self);
REPLACE(pthread_sigmask);
REPLACE(pthread_atfork);
REPLACE(pthread_once);
REPLACE(pthread_key_create);
REPLACE(pthread_key_delete);
REPLACE(pthread_getspecific);
REPLACE(pthread_setspecific);
REPLACE(pthread_mutex_init);
REPLACE(pthread_mutex_destroy);
REPLACE(pthread_mutex_lock);
REPLACE(pthread_mutex_unlock);
REPLACE(pthread_cond_init);
REPLACE(pthread_cond_destroy);
REPLACE(pthread_cond_wait);
REPLACE(pthread_cond_signal);
REPLACE(pthread_cond_broadcast);
REPLACE(sched_yield);

/* os/descriptor.c. With _FORTIFY_SOURCE, a call of ppoll() may become one of __ppoll_chk(). */
int __ppoll_chk(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
                const sigset_t *mask, size_t size);
REPLACE(eventfd);
REPLACE(eventfd_write);
REPLACE(timerfd_create);
REPLACE(close);
REPLACE(poll);
REPLACE(ppoll);
REPLACE(__ppoll_chk);

#endif
