/* getpwuid() is of no use here. It loads modules, which slows each start and fails in a static
 * program, and it may wait for a directory server with no deadline. A user that only such a server
 * knows is named by the environment, which login, sshd, cron, sudo and systemd all set. */
#include "base/user.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"

static void keep(char user[HFI_USER_MAX + 1], const char *name)
{
    snprintf(user, HFI_USER_MAX + 1, "%s", name);
    hfi_make_printable(user);
    for (char *space; (space = strchr(user, ' '));)
        *space = '_';
}

/* Clears *login if the file gives that name to another user: it is left from before a setuid(). */
static bool find_in(FILE *file, uid_t uid, const char **login, char user[HFI_USER_MAX + 1])
{
    char line[512];
    for (bool at_start = true; fgets(line, sizeof line, file);) {
        bool is_start = at_start; /* a long line comes in pieces */
        at_start = strchr(line, '\n');
        char *rest = line;
        const char *name = strsep(&rest, ":");
        strsep(&rest, ":");
        const char *number = strsep(&rest, ":");
        int64_t found;
        if (!is_start || !rest || !*name || strchr("#+-", *name) || !hfi_parse_int(number, &found))
            continue;
        if (found == uid) {
            keep(user, name);
            return true;
        }
        if (*login && strcmp(*login, name) == 0)
            *login = NULL;
    }
    return false;
}

void hfi_user_name(uid_t uid, const char *passwd_file, const char *login,
                   char user[HFI_USER_MAX + 1])
{
    FILE *file = fopen(passwd_file, "re");
    bool found = file && find_in(file, uid, &login, user);
    if (file)
        fclose(file);
    if (!found && login && *login)
        keep(user, login);
    else if (!found)
        snprintf(user, HFI_USER_MAX + 1, "%u", (unsigned)uid);
}

void hfi_own_user(char user[HFI_USER_MAX + 1])
{
    const char *login = secure_getenv("LOGNAME");
    hfi_user_name(geteuid(), "/etc/passwd", login && *login ? login : secure_getenv("USER"), user);
}

const char *hfi_split_user(const char *stored, char user[HFI_USER_MAX + 1])
{
    const char *at = strrchr(stored, '@'); /* the last, since a user's name may have one */
    snprintf(user, HFI_USER_MAX + 1, "%.*s", at ? (int)(at - stored) : 0, stored);
    return at ? at + 1 : stored;
}
