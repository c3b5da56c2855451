/* What the benchmark's C programs share. Any failure ends the program. */
#ifndef BENCH_H
#define BENCH_H

#include <holdfast.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)

int64_t now_ns(void);
int64_t process_cpu_ns(void);
int64_t thread_cpu_ns(void);
void sleep_ns(int64_t length);
void spin_ns(int64_t length);

/* A number from /proc/self/status, such as that after "VmRSS:". */
int64_t own_status(const char *field);

void *allocate(size_t count, size_t size); /* zeroed */
int64_t number(const char *text);

/* Runs `count` threads, each with its index, and returns when all have ended. */
void run_threads(int count, void (*run)(int index, void *arg), void *arg);

int64_t round_trips(hf_client *client);

/* Ends the program with hf_last_error() unless the status is HF_OK. */
void must(int status);

#endif
