/* The user that a claim names. It is stored in the claim's host, as USER@HOST. */
#ifndef HOLDFAST_USER_H
#define HOLDFAST_USER_H

#include <sys/types.h>

enum { HFI_USER_MAX = 64 };

/* The name of this process's user, or else its number; printable, and without spaces. */
void hfi_own_user(char user[HFI_USER_MAX + 1]);

/* The same for any user. `login` is the name that the environment gives, or NULL. */
void hfi_user_name(uid_t uid, const char *passwd_file, const char *login,
                   char user[HFI_USER_MAX + 1]);

/* Takes the user out of a stored host, and returns the bare host. Earlier releases store none. */
const char *hfi_split_user(const char *stored, char user[HFI_USER_MAX + 1]);

#endif
