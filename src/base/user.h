/* The user that a claim, a run or a break names. */
#ifndef HOLDFAST_USER_H
#define HOLDFAST_USER_H

#include <sys/types.h>

enum { HFI_USER_MAX = 64 };

/* The name of this process's user, or else its number; printable, and without spaces. */
void hfi_own_user(char user[HFI_USER_MAX + 1]);

/* The same for any user. `login` is the name that the environment gives, or NULL. */
void hfi_user_name(uid_t uid, const char *passwd_file, const char *login,
                   char user[HFI_USER_MAX + 1]);

/* Takes the user out of USER@HOST, and returns the host. */
const char *hfi_split_user(const char *stored, char user[HFI_USER_MAX + 1]);

#endif
