/* One gRPC call to etcd, and what became of it. */
#ifndef HOLDFAST_ETCD_REQUEST_H
#define HOLDFAST_ETCD_REQUEST_H

#include <stdbool.h>

#include "base/error.h"

/* The longest reply that is accepted. */
enum { HFI_ETCD_REPLY_MAX = 64 << 20 };

enum hfi_etcd_error {
    HFI_ETCD_NO_ERROR,
    /* HF_UNAVAILABLE */
    HFI_ETCD_NO_ANSWER, /* or HF_CANCELLED, or whatever kept a connection from being made */
    HFI_ETCD_NO_LEADER,
    HFI_ETCD_WRONG_MEMBER, /* a learner, or one that is stopping */
    HFI_ETCD_OVERLOADED,
    HFI_ETCD_COMPACTED,
    HFI_ETCD_FUTURE_REVISION,
    HFI_ETCD_NO_SPACE,
    HFI_ETCD_OTHER,
    /* HF_NOT_FOUND */
    HFI_ETCD_LEASE_NOT_FOUND,
    HFI_ETCD_KEY_NOT_FOUND, /* for ignore_value or ignore_lease */
    /* HF_CONFLICT */
    HFI_ETCD_LEASE_EXISTS,
    /* HF_DENIED */
    HFI_ETCD_DENIED,
    HFI_ETCD_BAD_TOKEN,
    /* HF_INVALID */
    HFI_ETCD_TOO_LARGE, /* too many bytes or operations, or too long a lease */
    HFI_ETCD_AUTH_IS_OFF,
    HFI_ETCD_BAD_REQUEST
};

struct hfi_etcd_request {
    const void *message; /* such as a Hfi__TxnRequest, whose type decides the method */
    /* A second copy does no harm, even a late one, so it may be resent after it got no answer.
     * Reads and keep-alives need not say so. What certainly did not apply is resent anyway. */
    bool repeatable;

    /* The call sets the rest. */
    void *reply; /* with HF_OK: the matching response, with a header. See hfi_etcd_free(). */
    hf_status status;
    enum hfi_etcd_error error;
    int grpc_status;   /* or -1 if none came */
    bool in_doubt;     /* some copy got no clear answer: it may have applied, or may yet */
    char failure[320]; /* the message, unless the status is HF_OK */
};

/* Frees a reply. NULL is allowed. */
void hfi_etcd_free(void *reply);

/* Returns the request's status, and makes its failure the thread's message. */
static inline hf_status hfi_etcd_outcome(const struct hfi_etcd_request *request)
{
    return request->status == HF_OK ? HF_OK : hfi_fail(request->status, "%s", request->failure);
}

#endif
