/* holdfast's VFS, which files.h describes. */
#ifndef HOLDFAST_SQLITE_VFS_H
#define HOLDFAST_SQLITE_VFS_H

/* The name to open a database with. NULL if memory ran out. */
const char *hfi_sqlite_vfs(void);

#endif
