#include "store/etcd/wire/errors.h"

#include <stdio.h>
#include <string.h>

enum {
    ANY = -1,
    INVALID_ARGUMENT = 3,
    PERMISSION_DENIED = 7,
    UNIMPLEMENTED = 12,
    UNAUTHENTICATED = 16
};

/* etcd's clients tell its errors apart by their text, since many share a gRPC status. */
static const struct meaning {
    const char *text;
    int grpc_status;
    enum hfi_etcd_error error;
    hf_status status;
    bool may_apply;
    const char *message; /* NULL to give the server's */
} meanings[] = {
    {"etcdserver: no leader", ANY, HFI_ETCD_NO_LEADER, HF_UNAVAILABLE, false,
     "etcd has no leader: most of its members must be up and in touch"},
    {"etcdserver: leader changed", ANY, HFI_ETCD_NO_ANSWER, HF_UNAVAILABLE, true, NULL},
    {"etcdserver: not leader", ANY, HFI_ETCD_NO_ANSWER, HF_UNAVAILABLE, true, NULL},
    {"etcdserver: request timed out", ANY, HFI_ETCD_NO_ANSWER, HF_UNAVAILABLE, true, NULL},
    {"raft proposal dropped", ANY, HFI_ETCD_NO_LEADER, HF_UNAVAILABLE, false, NULL},
    {"not supported for learner", ANY, HFI_ETCD_WRONG_MEMBER, HF_UNAVAILABLE, false,
     "this member is a learner, which takes no writes"},
    {"etcdserver: not capable", ANY, HFI_ETCD_WRONG_MEMBER, HF_UNAVAILABLE, false, NULL},
    {"etcdserver: server stopped", ANY, HFI_ETCD_WRONG_MEMBER, HF_UNAVAILABLE, true, NULL},
    {"etcdserver: too many requests", ANY, HFI_ETCD_OVERLOADED, HF_UNAVAILABLE, false, NULL},
    {"has been compacted", ANY, HFI_ETCD_COMPACTED, HF_UNAVAILABLE, false, NULL},
    {"is a future revision", ANY, HFI_ETCD_FUTURE_REVISION, HF_UNAVAILABLE, false, NULL},
    /* The write that crosses the quota is applied, and gets this answer all the same. */
    {"database space exceeded", ANY, HFI_ETCD_NO_SPACE, HF_UNAVAILABLE, true,
     "etcd is full: its database has reached --quota-backend-bytes; run etcdctl compact, etcdctl "
     "defrag and etcdctl alarm disarm, and set --auto-compaction-retention"},
    {"lease not found", ANY, HFI_ETCD_LEASE_NOT_FOUND, HF_NOT_FOUND, false, NULL},
    {"key not found", ANY, HFI_ETCD_KEY_NOT_FOUND, HF_NOT_FOUND, false, NULL},
    {"lease already exists", ANY, HFI_ETCD_LEASE_EXISTS, HF_CONFLICT, false, NULL},
    {"authentication failed", ANY, HFI_ETCD_DENIED, HF_DENIED, false,
     "etcd refused the user name or the password"},
    {"password was given for no password user", ANY, HFI_ETCD_DENIED, HF_DENIED, false,
     "etcd's user has no password, and needs a client certificate; see cert="},
    {"permission denied", ANY, HFI_ETCD_DENIED, HF_DENIED, false,
     "permission denied: etcd's user needs a role with readwrite on these keys; see etcdctl role "
     "grant-permission --prefix"},
    {"user name is empty", ANY, HFI_ETCD_BAD_TOKEN, HF_DENIED, false, HFI_ETCD_WANTS_LOGIN},
    /* A new login mends these three, so a call that has no time for one was not denied. */
    {"invalid auth token", ANY, HFI_ETCD_BAD_TOKEN, HF_UNAVAILABLE, false, NULL},
    {"revision of auth store is old", ANY, HFI_ETCD_BAD_TOKEN, HF_UNAVAILABLE, false, NULL},
    {"revision in header is old", ANY, HFI_ETCD_BAD_TOKEN, HF_UNAVAILABLE, false, NULL},
    {"authentication is not enabled", ANY, HFI_ETCD_AUTH_IS_OFF, HF_INVALID, false, NULL},
    {"request is too large", ANY, HFI_ETCD_TOO_LARGE, HF_INVALID, false,
     "the request is larger than etcd's --max-request-bytes"},
    {"received message larger than max", ANY, HFI_ETCD_TOO_LARGE, HF_INVALID, false,
     "the request is larger than etcd's --max-request-bytes"},
    {"too many operations", ANY, HFI_ETCD_TOO_LARGE, HF_INVALID, false,
     "the request has more operations than etcd's --max-txn-ops"},
    {"too large lease TTL", ANY, HFI_ETCD_TOO_LARGE, HF_INVALID, false, NULL},
    {"", UNAUTHENTICATED, HFI_ETCD_BAD_TOKEN, HF_DENIED, false, NULL},
    {"", PERMISSION_DENIED, HFI_ETCD_DENIED, HF_DENIED, false, NULL},
    {"", INVALID_ARGUMENT, HFI_ETCD_BAD_REQUEST, HF_INVALID, false, NULL},
    {"", UNIMPLEMENTED, HFI_ETCD_WRONG_MEMBER, HF_UNAVAILABLE, false,
     "the server speaks gRPC, but not etcd's v3 API"},
    {"", ANY, HFI_ETCD_OTHER, HF_UNAVAILABLE, true, NULL},
};

static const struct meaning *meaning_of(int grpc_status, const char *text)
{
    const struct meaning *meaning = meanings;
    while (!strstr(text, meaning->text) ||
           (meaning->grpc_status != ANY && meaning->grpc_status != grpc_status))
        meaning++;
    return meaning;
}

enum hfi_etcd_error hfi_etcd_error_of(int grpc_status, const char *text)
{
    return meaning_of(grpc_status, text)->error;
}

hf_status hfi_etcd_failed(struct hfi_etcd_request *request, hf_status status,
                          enum hfi_etcd_error error)
{
    request->error = error;
    snprintf(request->failure, sizeof request->failure, "%s", hf_last_error());
    return request->status = status;
}

hf_status hfi_etcd_refused(struct hfi_etcd_request *request, int grpc_status, const char *text)
{
    const struct meaning *meaning = meaning_of(grpc_status, text);
    if (meaning->message || *text)
        hfi_set_error("%s", meaning->message ? meaning->message : text);
    else
        hfi_set_error("the server failed with gRPC status %d", grpc_status);
    request->grpc_status = grpc_status;
    request->in_doubt |= meaning->may_apply;
    return hfi_etcd_failed(request, meaning->status, meaning->error);
}
