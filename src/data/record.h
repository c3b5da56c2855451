/* For what the library builds on records. */
#ifndef HOLDFAST_DATA_RECORD_H
#define HOLDFAST_DATA_RECORD_H

#include "lock/client.h"

/* The key "holdfast/KIND/NAME". If that is too long, "#" and the name's hash stand for "/NAME". */
void hfi_record_key(char key[HF_NAME_MAX + 1], const char *kind, const char *name);

/* For a record under such a key that cannot be parsed. Sets the message. */
static inline hf_status hfi_record_is_foreign(const char *key)
{
    return hfi_fail(HF_UNSUPPORTED,
                    "the record '%s' was written by a later holdfast, or by something else", key);
}

/* hf_record_get() within the limits of a call, for arguments that have been checked. */
hf_status hfi_record_get_within(hf_client *client, const char *key, int64_t fence,
                                hf_record *record, const struct hfi_call *call);

/* The same without a fence, for a wait that polls. *rest_ms is the least time until the next poll,
 * which is 0 unless the server is short of connections. */
hf_status hfi_record_poll(hf_client *client, const char *key, hf_record *record, int64_t *rest_ms,
                          const struct hfi_call *call);

#endif
