/* statx(), which musl declares only from 1.2.5 on. */
#ifndef HOLDFAST_SQLITE_STATX_H
#define HOLDFAST_SQLITE_STATX_H

#include <fcntl.h>
#include <sys/stat.h>

#ifndef STATX_BASIC_STATS
#include <linux/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static inline int statx(int folder, const char *path, int flags, unsigned mask, struct statx *about)
{
    return (int)syscall(SYS_statx, folder, path, flags, mask, about);
}
#endif

#ifndef STATX_ATTR_MOUNT_ROOT /* musl 1.2.5 lacks it */
#define STATX_ATTR_MOUNT_ROOT 0x2000
#endif

#endif
