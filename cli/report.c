#include "report.h"

#include <limits.h>
#include <stdarg.h>

#include "text.h"

enum verbosity verbosity = NORMAL;

void say(enum verbosity level, const char *format, ...)
{
    if (level > verbosity)
        return;
    char line[2048];
    va_list args;
    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    make_printable(line, INT_MAX);
    fprintf(stderr, "holdfast: %s\n", line);
}

int exit_status_of(hf_status status)
{
    switch (status) {
    case HF_OK:
        return 0;
    case HF_NOT_FOUND:
        return EXIT_NO;
    case HF_BUSY:
    case HF_CONFLICT:
    case HF_CANCELLED:
        return EX_TEMPFAIL;
    case HF_LOST:
    case HF_NOT_OWNER:
    case HF_FENCED:
        return EXIT_LOST;
    case HF_UNAVAILABLE:
        return EX_UNAVAILABLE;
    case HF_IN_DOUBT:
        return EX_IOERR;
    case HF_DENIED:
        return EX_NOPERM;
    case HF_INVALID:
    case HF_UNSUPPORTED:
        return EX_USAGE;
    case HF_NO_MEMORY:
        return EX_OSERR;
    }
    return EX_SOFTWARE;
}

int report(hf_status status)
{
    int exit_status = exit_status_of(status);
    bool ordinary = exit_status == EXIT_NO || exit_status == EX_TEMPFAIL;
    if (status != HF_OK)
        say(ordinary ? NORMAL : QUIET, "%s", hf_last_error());
    return exit_status;
}

int flush_output(void)
{
    if (fflush(stdout) != 0 || ferror(stdout))
        return fail(EX_IOERR, "cannot write the output: %m");
    return 0;
}
