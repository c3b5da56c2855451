/* The file as the system sees it: what it is, and where it lives. */
#include <errno.h>
#include <libgen.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "store/sql/sqlite/sqlite.h"

static hf_status system_failure(const char *what, const char *path)
{
    bool denied = errno == EACCES || errno == EPERM || errno == EROFS;
    return hfi_fail(denied ? HF_DENIED : HF_UNAVAILABLE, "cannot %s %s: %m", what, path);
}

hf_status hfi_sqlite_check_file(const char *path)
{
    struct stat about;
    if (stat(path, &about) != 0) {
        if (errno != ENOENT)
            return system_failure("open", "the file");
        if (lstat(path, &about) == 0) /* a symbolic link, to a folder that may be another */
            return HF_OK;
        char copy[PATH_MAX];
        snprintf(copy, sizeof copy, "%s", path);
        const char *folder = dirname(copy);
        return eaccess(folder, W_OK) == 0 ? HF_OK : system_failure("create the file in", folder);
    }
    /* SQLite would take a file of one byte for an empty one, and overwrite it. */
    if (!S_ISREG(about.st_mode) ||
        (about.st_size > 0 && about.st_size < HFI_SQLITE_SMALLEST_DATABASE))
        return hfi_fail(HF_INVALID, "%s is not a database",
                        S_ISDIR(about.st_mode) ? "a folder" : "file");
    if (eaccess(path, R_OK) == 0 && eaccess(path, W_OK) != 0 && errno != ENOENT)
        return hfi_fail(HF_DENIED, "the file is read-only");
    return HF_OK;
}

hf_status hfi_sqlite_make_folders(const char *path)
{
    char folder[PATH_MAX];
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        snprintf(folder, sizeof folder, "%.*s", (int)(slash - path), path);
        if (access(folder, F_OK) != 0 && mkdir(folder, 0700) != 0 && errno != EEXIST)
            return system_failure("create", folder);
    }
    return HF_OK;
}

hf_status hfi_sqlite_diagnose(struct hfi_sql_connection *base, hf_warning_fn warn, void *arg,
                              const struct hfi_call *call)
{
    (void)call;
    struct statfs about;
    if (statfs(((struct hfi_sqlite *)base->sql)->path, &about) != 0)
        return system_failure("examine", "the file");
    struct statx file;
    if (hfi_sqlite_examine(((struct hfi_sqlite *)base->sql)->path, 0, STATX_NLINK, &file) &&
        (file.stx_nlink > 1 || file.stx_attributes & STATX_ATTR_MOUNT_ROOT))
        warn("the file is hard-linked or mounted by itself, so it has another name, under which "
             "SQLite keeps other side files",
             "use symbolic links, and mount the whole folder", arg);
    switch ((uint32_t)about.f_type) {
    case NFS_SUPER_MAGIC:
    case SMB_SUPER_MAGIC:
    case 0xfe534d42: /* SMB2 */
    case 0xff534d42: /* CIFS */
    case 0x00c36400: /* Ceph */
    case 0x0bd00bd0: /* Lustre */
    case 0x01161970: /* GFS2 */
    case OCFS2_SUPER_MAGIC:
    case AFS_FS_MAGIC:
    case V9FS_MAGIC:
    case 0x65735546: /* FUSE, as in sshfs, GlusterFS and virtiofs */
        warn("the file is on a network or FUSE file system, where SQLite cannot keep hosts apart",
             "move it to a local disk, or use a server store for more than one host", arg);
        break;
    case TMPFS_MAGIC:
    case RAMFS_MAGIC:
        warn("the file is in memory, so its records are lost at each restart of the host",
             "move it to a disk if you use records or --once-per", arg);
        break;
    default:
        break;
    }
    return HF_OK;
}
