/* Runs a range of seeds and prints the totals. See docs/simulation.md. */
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"

enum { SECONDS_FOR_A_SEED = 120 };

static const char usage[] =
    "usage: sim [--seed FIRST] [--seeds COUNT] [--jobs PROCESSES] [--keep-going] [--trace]\n";

static struct {
    uint64_t first;
    uint64_t seeds;
    uint64_t jobs;
    bool keep_going;
    bool trace;
} options = {.first = 1, .seeds = 1, .jobs = 1};

/* Shared by the jobs. */
static struct totals {
    _Atomic uint64_t taken;
    _Atomic uint64_t digest; /* a sum, so that the order of the seeds does not matter */
    _Atomic uint64_t counts[COUNT_KINDS];
} * totals;

static uint64_t seed;

static void report_failure(const char *failure)
{
    printf("seed %" PRIu64 " breaks %s\n    replay: %s --seed %" PRIu64 " --trace\n", seed, failure,
           program_invocation_name, seed);
    fflush(stdout);
}

/* The process is ending, and its trace matters more than a second crash would. */
/* NOLINTBEGIN(bugprone-signal-handler,cert-sig30-c) */
static void on_signal(int number)
{
    report_failure(number == SIGALRM ? "P6: a thread loops without a system call"
                                     : "P8: the process crashed");
    totals->counts[COUNT_FAILURES]++;
    _exit(1);
}
/* NOLINTEND(bugprone-signal-handler,cert-sig30-c) */

static void catch_crashes(void)
{
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_ONSTACK};
    sigaction(SIGALRM, &action, NULL);
    sigaction(SIGABRT, &action, NULL);
#ifndef WITH_ASAN /* which explains these first, and then aborts */
    static char stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    sigaction(SIGSEGV, &action, NULL);
    sigaction(SIGBUS, &action, NULL);
    sigaction(SIGFPE, &action, NULL);
#endif
}

static void run_seeds(void)
{
    catch_crashes();
    for (uint64_t index; (options.keep_going || !totals->counts[COUNT_FAILURES]) &&
                         (index = totals->taken++) < options.seeds;) {
        seed = options.first + index;
        alarm(SECONDS_FOR_A_SEED);
        if (!simulate(seed, options.trace))
            report_failure(run.failure);
        totals->digest += run.digest;
        for (size_t i = 0; i < COUNT_KINDS; i++)
            totals->counts[i] += run.counts[i];
    }
    alarm(0);
}

static bool parse_number(const char *text, uint64_t *number)
{
    char *end;
    errno = 0;
    *number = strtoull(text, &end, 10);
    return *text >= '0' && *text <= '9' && !*end && !errno;
}

static bool parse_options(int argc, char **argv)
{
    static const struct option known[] = {
        {"seed", required_argument, NULL, 's'}, {"seeds", required_argument, NULL, 'n'},
        {"jobs", required_argument, NULL, 'j'}, {"keep-going", no_argument, NULL, 'k'},
        {"trace", no_argument, NULL, 't'},      {0}};
    for (int option; (option = getopt_long(argc, argv, "", known, NULL)) != -1;) {
        options.keep_going |= option == 'k';
        options.trace |= option == 't';
        uint64_t *number = option == 's'   ? &options.first
                           : option == 'n' ? &options.seeds
                           : option == 'j' ? &options.jobs
                                           : NULL;
        if (option == '?' || (number && !parse_number(optarg, number)))
            return false;
    }
    return optind == argc && options.seeds > 0 && options.jobs > 0 && options.jobs <= 1024;
}

static void print_totals(void)
{
#define COUNT_TEXT(name, text) text,
    static const char *const texts[] = {COUNTS(COUNT_TEXT)};
    for (size_t i = 0; i < COUNT_KINDS; i++)
        printf("%16" PRIu64 "  %s\n", totals->counts[i], texts[i]);
    printf("%016" PRIx64 "  digest\n", totals->digest);
}

int main(int argc, char **argv)
{
    if (!parse_options(argc, argv)) {
        fputs(usage, stderr);
        return 2;
    }
    totals = mmap(NULL, sizeof *totals, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (totals == MAP_FAILED) {
        perror("sim: mmap");
        return 2;
    }
    /* The jobs take seeds as they go, so one that cannot start leaves none undone. */
    for (uint64_t job = 1; job < options.jobs && job < options.seeds && !options.trace; job++) {
        if (fork() == 0) {
            run_seeds();
            _exit(0);
        }
    }
    run_seeds();
    while (wait(NULL) > 0) {
    }
    print_totals();
    return totals->counts[COUNT_FAILURES] > 0 || totals->counts[COUNT_SEEDS] != options.seeds;
}
