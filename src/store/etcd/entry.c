#include "store/etcd/entry.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"

#define FORMAT "holdfast1"

enum { FIELD_FORMAT, MODE, LIMIT, PERMITS, STATE, GRANTED, PID, HOST, USER, LABEL, FIELD_COUNT };

/* Each field but the last ends at a space. */
static bool split(ProtobufCBinaryData rest, ProtobufCBinaryData fields[FIELD_COUNT])
{
    for (size_t i = 0; i < LABEL; i++) {
        uint8_t *space = rest.len ? memchr(rest.data, ' ', rest.len) : NULL;
        if (!space)
            return false;
        fields[i] = (ProtobufCBinaryData){(size_t)(space - rest.data), rest.data};
        rest = (ProtobufCBinaryData){rest.len - fields[i].len - 1, space + 1};
    }
    fields[LABEL] = rest;
    return true;
}

static bool equals(ProtobufCBinaryData field, const char *text)
{
    return field.len == strlen(text) && memcmp(field.data, text, field.len) == 0;
}

/* -1 unless it is a number from 0 to `most`. */
static int64_t number(ProtobufCBinaryData field, int64_t most)
{
    char text[24] = "";
    int64_t value;
    if (field.len >= sizeof text)
        return -1;
    memcpy(text, field.data, field.len);
    return hfi_parse_int(text, &value) && value >= 0 && value <= most ? value : -1;
}

struct etcd_entry hfi_etcd_entry_parse(const Hfi__KeyValue *kv)
{
    struct etcd_entry peer = {.kv = kv, .mode = HF_EXCLUSIVE, .permits = 1};
    ProtobufCBinaryData fields[FIELD_COUNT];
    if (!split(kv->value, fields) || !equals(fields[FIELD_FORMAT], FORMAT))
        return peer;
    bool shared = equals(fields[MODE], "s");
    int64_t limit = number(fields[LIMIT], UINT32_MAX);
    int64_t permits = number(fields[PERMITS], HF_PERMITS_MAX);
    int64_t granted_ms = number(fields[GRANTED], INT64_MAX);
    int64_t pid = number(fields[PID], INT64_MAX);
    if ((!shared && !equals(fields[MODE], "x")) || limit < 0 || permits < 1 || granted_ms < 0 ||
        pid < 0)
        return peer;
    return (struct etcd_entry){.kv = kv,
                               .ours = true,
                               .mode = shared ? HF_SHARED : HF_EXCLUSIVE,
                               .limit = (uint32_t)limit,
                               .permits = (uint32_t)permits,
                               .revoked = equals(fields[STATE], "broken"),
                               .moving = equals(fields[STATE], "moving"),
                               .granted_ms = granted_ms,
                               .pid = pid,
                               .host = fields[HOST],
                               .user = fields[USER],
                               .label = fields[LABEL]};
}

struct etcd_entry hfi_etcd_entry_of(const struct hfi_claim *claim)
{
    return (struct etcd_entry){.ours = true,
                               .mode = claim->mode,
                               .limit = claim->limit,
                               .permits = claim->permits > 1 ? claim->permits : 1,
                               .pid = claim->pid,
                               .host = hfi_etcd_bytes(claim->host),
                               .user =
                                   hfi_etcd_bytes(hfi_stored_user(claim->host, claim->host_size)),
                               .label = hfi_etcd_bytes(claim->label)};
}

static int shown(ProtobufCBinaryData text)
{
    return text.len < HF_NAME_MAX ? (int)text.len : HF_NAME_MAX;
}

ProtobufCBinaryData hfi_etcd_entry_format(const struct etcd_entry *entry,
                                          char value[ETCD_VALUE_SIZE])
{
    const char *state = entry->revoked ? "broken" : entry->moving ? "moving" : "live";
    snprintf(value, ETCD_VALUE_SIZE,
             FORMAT " %c %" PRIu32 " %" PRIu32 " %s %" PRId64 " %" PRId64 " %.*s %.*s %.*s",
             entry->mode == HF_SHARED ? 's' : 'x', entry->limit, entry->permits, state,
             entry->granted_ms, entry->pid, shown(entry->host), (char *)entry->host.data,
             shown(entry->user), (char *)entry->user.data, shown(entry->label),
             (char *)entry->label.data);
    return hfi_etcd_bytes(value);
}

int64_t hfi_etcd_token(const struct etcd_store *etcd, int64_t revision)
{
    int64_t tokens = hfi_etcd_tokens_per_key(etcd);
    return revision > 0 && revision < INT64_MAX / tokens ? revision * tokens : 0;
}

enum hfi_renewal_result hfi_etcd_entry_find(const struct etcd_store *etcd,
                                            const Hfi__RangeResponse *reply, int64_t token,
                                            struct etcd_entry *entry)
{
    if (reply->n_kvs == 0)
        return HFI_RENEWAL_GONE;
    *entry = hfi_etcd_entry_parse(reply->kvs[0]);
    if (!entry->ours || hfi_etcd_token(etcd, entry->kv->create_revision) != token)
        return HFI_RENEWAL_GONE;
    return entry->revoked ? HFI_RENEWAL_REVOKED : HFI_RENEWAL_EXTENDED;
}

void hfi_etcd_rewrite_init(struct etcd_rewrite *rewrite, const struct etcd_entry *entry,
                           int64_t lease)
{
    rewrite->put =
        hfi_etcd_put(entry->kv->key, hfi_etcd_entry_format(entry, rewrite->value), lease);
    hfi_etcd_txn_init(&rewrite->txn);
    hfi_etcd_if_modified(&rewrite->txn, entry->kv->key, entry->kv->mod_revision);
    hfi_etcd_then(&rewrite->txn, &rewrite->put);
}

hf_status hfi_etcd_rewrite(struct etcd_op *op, const struct etcd_entry *entry, int64_t lease,
                           bool *succeeded)
{
    struct etcd_rewrite rewrite;
    hfi_etcd_rewrite_init(&rewrite, entry, lease);
    return hfi_etcd_commit(op, &rewrite.txn, succeeded);
}

int64_t hfi_etcd_wall_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return hfi_max((int64_t)now.tv_sec * 1000 + now.tv_nsec / HFI_MS, 1);
}
