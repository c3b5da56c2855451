/* Where a client that is working through a queue has got to.
 *
 * Until it vacuums, PostgreSQL keeps the index entries of every task that was taken, and a search
 * from the start of the queue passes them all. So a busy client starts from near its latest take.
 * That finds every task that has come back, however old. It can miss one whose add was committed
 * long after it was made, so a search starts from the start each second, or if it finds nothing. */
#ifndef HOLDFAST_SQL_TASK_CURSOR_H
#define HOLDFAST_SQL_TASK_CURSOR_H

#include <pthread.h>
#include <stdint.h>

#include <holdfast.h>

#include "base/clock.h"

/* Zero for the start of the queue. */
struct hfi_sql_task_place {
    int64_t floor; /* the lowest number to look at */
    int64_t since; /* the earliest end of a delay or lease to look at, in microseconds */
};

/* Those of a client's latest queues. They start zeroed, but for the mutex. */
struct hfi_sql_task_cursors {
    pthread_mutex_t mutex;
    struct hfi_sql_task_cursor {
        char queue[HF_NAME_MAX + 1];
        struct hfi_sql_task_place place;
        int64_t streak;   /* takes in a row that found a task */
        hfi_time rewound; /* when one last started from the start */
    } slots[16];
};

/* Where the next take should start. */
struct hfi_sql_task_place hfi_sql_cursor_place(struct hfi_sql_task_cursors *cursors,
                                               const char *queue);

/* After a take that started at `from`. `to` has the task's number, or 0 for none, and a time before
 * which nothing was overdue. */
void hfi_sql_cursor_move(struct hfi_sql_task_cursors *cursors, const char *queue,
                         struct hfi_sql_task_place from, struct hfi_sql_task_place to);

#endif
