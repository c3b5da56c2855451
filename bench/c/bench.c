#include "bench.h"

#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static int64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000 * MILLISECOND + now.tv_nsec;
}

int64_t now_ns(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

int64_t thread_cpu_ns(void)
{
    return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

int64_t process_cpu_ns(void)
{
    return read_clock(CLOCK_PROCESS_CPUTIME_ID);
}

void sleep_ns(int64_t length)
{
    const int64_t second = 1000 * MILLISECOND;
    nanosleep(&(struct timespec){length / second, length % second}, NULL);
}

void spin_ns(int64_t length)
{
    for (int64_t end = now_ns() + length; length > 0 && now_ns() < end;) {
    }
}

int64_t own_status(const char *field)
{
    FILE *file = fopen("/proc/self/status", "re");
    for (char line[256]; file && fgets(line, sizeof line, file);) {
        if (strncmp(line, field, strlen(field)) == 0) {
            fclose(file);
            return strtoll(line + strlen(field), NULL, 10);
        }
    }
    errx(1, "/proc/self/status has no %s", field);
}

void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count, size);
    if (!memory)
        err(1, "calloc");
    return memory;
}

int64_t number(const char *text)
{
    char *end = NULL;
    int64_t value = text ? strtoll(text, &end, 10) : 0;
    if (end == text || *end || value < 0)
        errx(1, "expected a number, not '%s'", text ? text : "");
    return value;
}

struct thread {
    pthread_t id;
    int index;
    void (*run)(int index, void *arg);
    void *arg;
};

static void *enter_thread(void *arg)
{
    struct thread *thread = arg;
    thread->run(thread->index, thread->arg);
    return NULL;
}

void run_threads(int count, void (*run)(int index, void *arg), void *arg)
{
    struct thread *threads = allocate((size_t)count, sizeof *threads);
    for (int i = 0; i < count; i++) {
        threads[i] = (struct thread){.index = i, .run = run, .arg = arg};
        if (pthread_create(&threads[i].id, NULL, enter_thread, &threads[i]) != 0)
            errx(1, "cannot start a thread");
    }
    for (int i = 0; i < count; i++)
        pthread_join(threads[i].id, NULL);
    free(threads);
}

int64_t round_trips(hf_client *client)
{
    hf_client_info info = HF_CLIENT_INFO_INIT;
    must(hf_info(client, &info));
    return (int64_t)info.round_trips;
}

void must(int status)
{
    if (status != HF_OK)
        errx(1, "%s", hf_last_error());
}
