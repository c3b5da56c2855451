/* etcd's methods, and their messages as gRPC frames them: a flag, four bytes of length, protobuf.
 */
#ifndef HOLDFAST_ETCD_MESSAGE_H
#define HOLDFAST_ETCD_MESSAGE_H

#include "base/error.h"
#include "etcd.pb-c.h"
#include "store/etcd/wire/buffer.h"

struct hfi_etcd_method {
    const ProtobufCMessageDescriptor *request, *response;
    const char *path;
    bool harmless; /* repeating it changes nothing that matters */
};

const struct hfi_etcd_method *hfi_etcd_method_of(const void *request);

/* Whether the method is harmless, or this is a Txn that only reads. */
bool hfi_etcd_is_harmless(const void *request);

hf_status hfi_etcd_pack(struct hfi_etcd_buffer *out, const void *request);

/* Whether all of the first message has come, or enough of it to refuse it. */
bool hfi_etcd_has_message(const struct hfi_etcd_buffer *in);

/* Takes the first message. One that is incomplete, malformed or has no header is HF_UNAVAILABLE. */
hf_status hfi_etcd_unpack(struct hfi_etcd_buffer *in, const ProtobufCMessageDescriptor *type,
                          void **response);

const Hfi__ResponseHeader *hfi_etcd_header_of(const void *response);

#endif
