#include "store/sql/tasks/cursor.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"

enum { BUSY_STREAK = 64, REWIND_MS = 1000 };

/* How far back a search starts, to allow for requests that were under way. */
enum { BACK_NUMBERS = 256, BACK_US = 100000 };

static struct hfi_sql_task_cursor *slot_of(struct hfi_sql_task_cursors *cursors, const char *queue)
{
    return &cursors->slots[hfi_bucket(queue) % (sizeof cursors->slots / sizeof *cursors->slots)];
}

struct hfi_sql_task_place hfi_sql_cursor_place(struct hfi_sql_task_cursors *cursors,
                                               const char *queue)
{
    struct hfi_sql_task_cursor *cursor = slot_of(cursors, queue);
    struct hfi_sql_task_place place = {0};
    hfi_time now = hfi_now();
    pthread_mutex_lock(&cursors->mutex);
    if (cursor->streak >= BUSY_STREAK && strcmp(cursor->queue, queue) == 0) {
        if (now < hfi_after(cursor->rewound, REWIND_MS)) {
            place.floor = hfi_max(cursor->place.floor - BACK_NUMBERS, 0);
            place.since = hfi_max(cursor->place.since - BACK_US, 0);
        } else {
            cursor->rewound = now;
        }
    }
    pthread_mutex_unlock(&cursors->mutex);
    return place;
}

void hfi_sql_cursor_move(struct hfi_sql_task_cursors *cursors, const char *queue,
                         struct hfi_sql_task_place from, struct hfi_sql_task_place to)
{
    struct hfi_sql_task_cursor *cursor = slot_of(cursors, queue);
    pthread_mutex_lock(&cursors->mutex);
    bool same = strcmp(cursor->queue, queue) == 0;
    if (to.floor > 0) {
        snprintf(cursor->queue, sizeof cursor->queue, "%s", queue);
        cursor->streak = same ? cursor->streak + 1 : 1;
        /* A task that had come back says nothing of where the others are. */
        cursor->place.floor = to.floor < from.floor ? from.floor + BACK_NUMBERS : to.floor;
        cursor->place.since = to.since;
    } else if (same) {
        cursor->streak = 0;
    }
    pthread_mutex_unlock(&cursors->mutex);
}
