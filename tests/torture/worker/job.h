#ifndef TORTURE_JOB_H
#define TORTURE_JOB_H

#include "calls.h"

/* Works for `length` under the lock of the `holdfast run` that started this process. It prints a
 * line when it has started, and ignores SIGUSR1. A stubborn job works in a child that leaves the
 * session and ignores SIGTERM. */
void job_run(const char *url, const char *mode, int64_t length, bool stubborn);

/* Works for up to `length` on the task of the `holdfast task work` that started this process. Some
 * such jobs fail, and some are stubborn. */
_Noreturn void job_work_on_task(const char *queue, int64_t length);

#endif
