#include "store/etcd/keys.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"

/* Writes a name without slashes, so that no lock's keys lie among another's. Returns the end. */
static char *escape(char *out, const char *name)
{
    for (; *name; name++) {
        if (*name == '/' || *name == '%')
            out = stpcpy(out, *name == '/' ? "%2F" : "%25");
        else
            *out++ = *name;
    }
    *out = '\0';
    return out;
}

hf_status hfi_etcd_choose_keys(struct etcd_store *etcd, const char *root)
{
    if (*root && hfi_check_name("root", root) != HF_OK)
        return HF_INVALID;
    char *end = stpcpy(etcd->home, strcmp(root, "/") == 0 ? "" : root);
    if (end > etcd->home && end[-1] != '/')
        end = stpcpy(end, "/");
    char *locks_end = stpcpy(etcd->locks, etcd->home);
    stpcpy(escape(end, etcd->base.space), "/");
    if (!etcd->compat)
        stpcpy(stpcpy(etcd->locks, etcd->home), "lock/");
    else if (etcd->base.space_given)
        stpcpy(stpcpy(locks_end, etcd->base.space), "/");
    return HF_OK;
}

/* The text is UTF-8, so its last byte has a successor. */
static void set_end(struct etcd_span *span)
{
    char *end = stpcpy(span->end, span->start);
    if (end > span->end)
        end[-1] = (char)((unsigned char)end[-1] + 1);
}

void hfi_etcd_span(struct etcd_span *span, const char *start)
{
    stpcpy(span->start, start);
    set_end(span);
}

static char *write_name(const struct etcd_store *etcd, const char *name, char *key)
{
    char *end = stpcpy(key, etcd->locks);
    return etcd->compat ? stpcpy(end, name) : escape(end, name);
}

void hfi_etcd_lock_span(const struct etcd_store *etcd, const char *name, struct etcd_span *span)
{
    stpcpy(write_name(etcd, name, span->start), "/");
    set_end(span);
}

void hfi_etcd_locks_span(const struct etcd_store *etcd, const char *prefix, struct etcd_span *span)
{
    write_name(etcd, prefix, span->start);
    set_end(span);
}

char *hfi_etcd_claim_key(const struct etcd_store *etcd, const struct hfi_claim *claim,
                         char key[ETCD_KEY_SIZE])
{
    stpcpy(stpcpy(write_name(etcd, claim->name, key), "/"), claim->id);
    return key;
}

char *hfi_etcd_record_key(const struct etcd_store *etcd, const char *kind, const char *name,
                          char key[ETCD_KEY_SIZE])
{
    stpcpy(stpcpy(stpcpy(key, etcd->home), kind), name);
    return key;
}

ProtobufCBinaryData hfi_etcd_key_id(const Hfi__KeyValue *kv)
{
    size_t start = kv->key.len;
    while (start > 0 && kv->key.data[start - 1] != '/')
        start--;
    return start ? (ProtobufCBinaryData){kv->key.len - start, kv->key.data + start} : kv->key;
}

bool hfi_etcd_looks_like_claim(const Hfi__KeyValue *kv)
{
    ProtobufCBinaryData id = hfi_etcd_key_id(kv);
    char text[HFI_CLAIM_ID_LENGTH + 1] = "";
    if (kv->lease == 0 || id.len == 0 || id.len > HFI_CLAIM_ID_LENGTH)
        return false;
    memcpy(text, id.data, id.len);
    char lease[sizeof text];
    snprintf(lease, sizeof lease, "%" PRIx64, (uint64_t)kv->lease);
    return strcmp(text, lease) == 0 || strspn(text, "0123456789abcdef") == HFI_CLAIM_ID_LENGTH;
}

bool hfi_etcd_lock_name(const struct etcd_store *etcd, const Hfi__KeyValue *kv,
                        char name[ETCD_KEY_SIZE])
{
    size_t start = strlen(etcd->locks);
    size_t after = kv->key.len - hfi_etcd_key_id(kv).len;
    if (!hfi_etcd_looks_like_claim(kv) || after <= start + 1 || after >= ETCD_KEY_SIZE)
        return false;
    size_t length = after - 1 - start;
    memcpy(name, kv->key.data + start, length);
    name[length] = '\0';
    return strlen(name) == length &&
           (etcd->compat || (!strchr(name, '/') && hfi_percent_decode(name))) &&
           hfi_check_name("name", name) == HF_OK;
}
