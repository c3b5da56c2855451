/* Exit statuses, and lines on stderr. Each function that reports a failure returns the status, to
 * be used in a `return`. */
#ifndef HOLDFAST_CLI_REPORT_H
#define HOLDFAST_CLI_REPORT_H

#include <holdfast.h>
#include <sysexits.h>

#define PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

/* The rest come from sysexits.h. */
enum {
    EXIT_NO = 1, /* absent, free or empty */
    EXIT_MAX_HOLD = 124,
    EXIT_LOST = 125,
    EXIT_CANNOT_RUN = 126,
    EXIT_NO_COMMAND = 127,
    EXIT_SIGNAL = 128, /* plus the signal's number */
};

enum verbosity { QUIET, NORMAL, VERBOSE };

extern enum verbosity verbosity;

/* Writes "holdfast: ..." as one printable line, if the user asked for at least `level`. The format
 * may include "%m". */
void say(enum verbosity level, const char *format, ...) PRINTF(2);

#define fail(exit_status, ...) (say(QUIET, __VA_ARGS__), (int)(exit_status))

int exit_status_of(hf_status status);

/* The exit status for a library call that has just returned, after saying why if it failed. -q
 * silences the ordinary answers: busy, a conflict and not found. */
int report(hf_status status);

/* Returns 0 if all that was printed has been written. */
int flush_output(void);

static inline int no_memory(void)
{
    return fail(EX_OSERR, "out of memory");
}

#endif
