/* Logging in with a password that may change while the client runs. A connection tries, in order:
 *
 *   1. the present credentials: the URL's, with the password from the callback or password_file=;
 *   2. if those fail, the same after rereading the store file;
 *   3. the last that a server accepted, for a file that is ahead of the server or being rewritten.
 *
 * Servers lock accounts after failed logins. So a client that has logged in, and whose password can
 * change, offers what a server has refused again only after a pause, which grows. Anything new is
 * tried at once. */
#ifndef HOLDFAST_LOGIN_H
#define HOLDFAST_LOGIN_H

#include "store/credentials.h"

struct hfi_login;

struct hfi_login_rules {
    bool sentinel;        /* the account is the one on Redis's Sentinels */
    bool driver_looks;    /* given no password, the driver looks for one, which may change too */
    bool user_names_data; /* another user would find another database */
    const char *default_file; /* the password_file= of a URL that gives no password; may be NULL */
    /* Says whether the store can use such credentials, and if not why; may be NULL. */
    hf_status (*check)(const char *user, bool has_password);
};

/* For a store's open(). Takes the credentials of the URL, and reads no file. */
HFI_API hf_status hfi_login_open(struct hfi_store *store, struct hfi_url *url,
                                 struct hfi_login_rules rules, struct hfi_login **login);

/* Makes a connection and logs in. HF_DENIED is a refusal, after which it may be called again. */
typedef hf_status (*hfi_log_in_fn)(void *arg, const struct hfi_credentials *credentials,
                                   const struct hfi_call *call);

/* Takes the steps above. It may read files and run the callback, so hold no mutex. */
HFI_API hf_status hfi_log_in(struct hfi_login *login, const struct hfi_host *server,
                             hfi_log_in_fn log_in, void *arg, const struct hfi_call *call);

/* The next two are for a server that takes any login, and refuses requests instead. */

/* Gives the present credentials, for the caller to free. After a refusal, this rereads first. */
HFI_API hf_status hfi_login_fetch(struct hfi_login *login, const struct hfi_host *server,
                                  bool refused, struct hfi_credentials **credentials,
                                  const struct hfi_call *call);
HFI_API void hfi_login_accepted(struct hfi_login *login, const struct hfi_credentials *credentials);

/* Whether HF_DENIED may only mean that a password is being changed: a server is refusing a client
 * that has logged in before, and that has somewhere to look for a new one. It takes no mutex. */
HFI_API bool hfi_login_is_rotating(const struct hfi_store *store);

/* For the core, after the store's close(). */
void hfi_logins_free(struct hfi_store *store);

#endif
