/* What etcd's failures mean. */
#ifndef HOLDFAST_ETCD_ERRORS_H
#define HOLDFAST_ETCD_ERRORS_H

#include "store/etcd/wire/request.h"

#define HFI_ETCD_WANTS_LOGIN                                                                       \
    "etcd wants a login: write USER:PASSWORD@host, or give a client certificate with cert="

/* Sets the request's outcome, and the thread's message, from a gRPC status other than OK. */
hf_status hfi_etcd_refused(struct hfi_etcd_request *request, int grpc_status, const char *text);

/* Sets it from a failure that has the thread's message. */
hf_status hfi_etcd_failed(struct hfi_etcd_request *request, hf_status status,
                          enum hfi_etcd_error error);

/* The kind of failure that this text, from a gRPC status or a watch, reports. */
enum hfi_etcd_error hfi_etcd_error_of(int grpc_status, const char *text);

#endif
