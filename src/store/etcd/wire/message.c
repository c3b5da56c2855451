#include "store/etcd/wire/message.h"

#include <stdlib.h>

#include "store/etcd/wire/request.h"

enum { PREFIX_SIZE = 5, UNPACKED_MAX = 8 * HFI_ETCD_REPLY_MAX, STACK_MAX = 32 << 10 };

#define METHOD(name, path, harmless)                                                               \
    {                                                                                              \
        &hfi__##name##_request__descriptor, &hfi__##name##_response__descriptor,                   \
            "/etcdserverpb." path, harmless                                                        \
    }

static const struct hfi_etcd_method methods[] = {
    METHOD(txn, "KV/Txn", false),
    METHOD(range, "KV/Range", true),
    METHOD(put, "KV/Put", false),
    METHOD(delete_range, "KV/DeleteRange", false),
    METHOD(lease_grant, "Lease/LeaseGrant", false),
    METHOD(lease_revoke, "Lease/LeaseRevoke", false),
    METHOD(lease_keep_alive, "Lease/LeaseKeepAlive", true),
    METHOD(lease_time_to_live, "Lease/LeaseTimeToLive", true),
    METHOD(watch, "Watch/Watch", true),
    METHOD(authenticate, "Auth/Authenticate", true),
    METHOD(status, "Maintenance/Status", true),
    METHOD(member_list, "Cluster/MemberList", true),
};

const struct hfi_etcd_method *hfi_etcd_method_of(const void *request)
{
    const struct hfi_etcd_method *method = methods;
    while (method->request != ((const ProtobufCMessage *)request)->descriptor)
        method++;
    return method;
}

static bool are_ranges(Hfi__RequestOp *const *operations, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (operations[i]->request_case != HFI__REQUEST_OP__REQUEST_REQUEST_RANGE)
            return false;
    return true;
}

bool hfi_etcd_is_harmless(const void *request)
{
    const struct hfi_etcd_method *method = hfi_etcd_method_of(request);
    if (method->request != &hfi__txn_request__descriptor)
        return method->harmless;
    const Hfi__TxnRequest *txn = request;
    return are_ranges(txn->success, txn->n_success) && are_ranges(txn->failure, txn->n_failure);
}

hf_status hfi_etcd_pack(struct hfi_etcd_buffer *out, const void *request)
{
    size_t size = protobuf_c_message_get_packed_size(request);
    uint8_t *frame = hfi_etcd_buffer_grow(out, PREFIX_SIZE + size);
    if (!frame)
        return hfi_no_memory();
    frame[0] = 0; /* not compressed */
    for (int i = 1; i < PREFIX_SIZE; i++)
        frame[i] = (uint8_t)(size >> 8 * (PREFIX_SIZE - 1 - i));
    protobuf_c_message_pack(request, frame + PREFIX_SIZE);
    return HF_OK;
}

static size_t length_of_first(const struct hfi_etcd_buffer *in)
{
    size_t length = 0;
    for (size_t i = 1; i < PREFIX_SIZE; i++)
        length = length << 8 | in->bytes[in->start + i];
    return length;
}

bool hfi_etcd_has_message(const struct hfi_etcd_buffer *in)
{
    if (hfi_etcd_buffer_size(in) < PREFIX_SIZE)
        return false;
    size_t length = length_of_first(in);
    return length > HFI_ETCD_REPLY_MAX || length <= hfi_etcd_buffer_size(in) - PREFIX_SIZE;
}

/* protobuf-c limits neither the memory that a message takes nor how deep it nests. It allocates at
 * each level, so the allocator can limit both. */
struct allowance {
    size_t bytes;
    uintptr_t first_frame;
    bool exhausted; /* the machine's memory, that is */
};

static void *allocate(void *arg, size_t size)
{
    struct allowance *allowance = arg;
    uintptr_t here = (uintptr_t)__builtin_frame_address(0), first = allowance->first_frame;
    if (size > allowance->bytes || (here < first ? first - here : here - first) > STACK_MAX)
        return NULL;
    allowance->bytes -= size;
    void *block = malloc(size);
    allowance->exhausted |= !block;
    return block;
}

static void deallocate(void *arg, void *block)
{
    (void)arg;
    free(block);
}

hf_status hfi_etcd_unpack(struct hfi_etcd_buffer *in, const ProtobufCMessageDescriptor *type,
                          void **response)
{
    *response = NULL;
    if (!hfi_etcd_has_message(in))
        return hfi_fail(HF_UNAVAILABLE, "the server's reply is incomplete");
    size_t length = length_of_first(in);
    if (length > HFI_ETCD_REPLY_MAX)
        return hfi_fail(HF_UNAVAILABLE, "the server's reply is longer than the limit of %d MiB",
                        HFI_ETCD_REPLY_MAX >> 20);

    const uint8_t *frame = in->bytes + in->start;
    struct allowance allowance = {UNPACKED_MAX, (uintptr_t)__builtin_frame_address(0), false};
    ProtobufCAllocator allocator = {allocate, deallocate, &allowance};
    void *made =
        frame[0] ? NULL : protobuf_c_message_unpack(type, &allocator, length, frame + PREFIX_SIZE);
    hfi_etcd_buffer_drop(in, PREFIX_SIZE + length);
    if (made && hfi_etcd_header_of(made)) {
        *response = made;
        return HF_OK;
    }
    hfi_etcd_free(made);
    return allowance.exhausted ? hfi_no_memory()
                               : hfi_fail(HF_UNAVAILABLE, "the server's reply is malformed");
}

const Hfi__ResponseHeader *hfi_etcd_header_of(const void *response)
{
    const ProtobufCFieldDescriptor *first =
        ((const ProtobufCMessage *)response)->descriptor->fields;
    return *(Hfi__ResponseHeader *const *)((const char *)response + first->offset);
}

void hfi_etcd_free(void *reply)
{
    if (reply)
        protobuf_c_message_free_unpacked(reply, NULL);
}
