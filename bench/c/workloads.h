/* The workloads of bench/README.md. Each prints its reply. */
#ifndef BENCH_WORKLOADS_H
#define BENCH_WORKLOADS_H

#include "library.h"

struct clients {
    const struct library *library;
    int count;
    void **each;
};

struct load {
    int64_t ms, threads, names, work_us, readers;
};

void run_load(const struct clients *clients, const struct load *load);
void run_flight(const struct clients *clients, int64_t ms, int64_t slots);
void run_handover(const struct clients *clients, int64_t ms, int64_t hold_us);

#endif
