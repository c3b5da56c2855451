/* The token that a password buys. Every member honours it, so it outlasts a connection. */
#ifndef HOLDFAST_ETCD_AUTH_H
#define HOLDFAST_ETCD_AUTH_H

#include "store/etcd/wire/channel.h"
#include "store/etcd/wire/turn.h"
#include "store/login.h"

struct hfi_etcd_token {
    char *text;    /* NULL without a password, or if the server asks for none */
    hfi_time born; /* when it came, which also tells one from another; 0 for none yet */
};

struct hfi_etcd_auth {
    struct hfi_store *store;
    struct hfi_login *login;
    struct hfi_etcd_turn turn; /* to log in; its mutex guards the rest */
    struct hfi_etcd_token token;
    bool refused; /* the server did not take the last one */
};

/* Takes the URL's credentials. It needs closing even after a failure. */
hf_status hfi_etcd_auth_open(struct hfi_etcd_auth *auth, struct hfi_store *store,
                             struct hfi_url *url);
void hfi_etcd_auth_close(struct hfi_etcd_auth *auth);

/* Gives a copy of the token, logging in on the channel if there is none. A failure also sets
 * *error.
 */
hf_status hfi_etcd_auth_token(struct hfi_etcd_auth *auth, struct hfi_etcd_channel *channel,
                              const struct hfi_host *host, struct hfi_etcd_token *token,
                              enum hfi_etcd_error *error, const struct hfi_call *call);

/* Says that the server refused the token, so that the next caller logs in. */
void hfi_etcd_auth_expire(struct hfi_etcd_auth *auth, const struct hfi_etcd_token *token);

/* Wipes and frees the text. */
void hfi_etcd_token_free(struct hfi_etcd_token *token);

#endif
