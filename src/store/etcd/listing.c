#include "store/etcd/listing.h"

#include <stdlib.h>

#include "store/etcd/queue.h"
#include "store/etcd/reads.h"
#include "store/seats.h"

enum { NAMES_AT_ONCE = 128, QUESTIONS_AT_ONCE = 256 };

struct lease_left {
    int64_t id;
    int64_t ms; /* -1 if unknown */
};

/* Some names, read together. */
struct page {
    size_t count;
    struct page_lock {
        char name[HF_NAME_MAX + 1];
        struct etcd_span span;
    } * locks;
    struct etcd_reads reads;
    struct lease_left *leases; /* in order of id, each once */
    size_t lease_count;
};

static int by_id(const void *first, const void *second)
{
    int64_t a = ((const struct lease_left *)first)->id;
    int64_t b = ((const struct lease_left *)second)->id;
    return (a > b) - (a < b);
}

static hf_status collect_leases(struct page *page)
{
    size_t claims = 0;
    for (size_t i = 0; i < page->count; i++)
        claims += page->reads.reads[i].reply->n_kvs;
    page->leases = calloc(claims + 1, sizeof *page->leases);
    if (!page->leases)
        return hfi_no_memory();
    size_t at = 0;
    for (size_t i = 0; i < page->count; i++)
        for (size_t j = 0; j < page->reads.reads[i].reply->n_kvs; j++)
            page->leases[at++] = (struct lease_left){page->reads.reads[i].reply->kvs[j]->lease, -1};
    qsort(page->leases, claims, sizeof *page->leases, by_id);
    page->lease_count = 0;
    for (size_t i = 0; i < claims; i++)
        if (page->leases[i].id && (i == 0 || page->leases[i].id != page->leases[i - 1].id))
            page->leases[page->lease_count++] = page->leases[i];
    return HF_OK;
}

static hf_status ask_leases(struct etcd_op *op, struct lease_left *leases, size_t count)
{
    Hfi__LeaseTimeToLiveRequest *questions = calloc(count, sizeof *questions);
    struct hfi_etcd_request *requests = questions ? calloc(count, sizeof *requests) : NULL;
    if (!requests) {
        free(questions);
        return hfi_no_memory();
    }
    for (size_t i = 0; i < count; i++) {
        hfi__lease_time_to_live_request__init(&questions[i]);
        questions[i].id = leases[i].id;
        requests[i].message = &questions[i];
    }
    hf_status status = hfi_etcd_send_renewing(op, requests, count, NULL, 0);
    for (size_t i = 0; i < count; i++) {
        const Hfi__LeaseTimeToLiveResponse *reply = requests[i].reply;
        if (reply) /* etcd rounds down to seconds, so the middle of one is the best guess */
            leases[i].ms = hfi_max(hfi_etcd_time_to_live_s(reply), 0) * 1000 + 500;
    }
    hfi_etcd_free_requests(requests, count);
    free(questions);
    return status;
}

/* Copies text to *room, which has space for it and a NUL. */
static const char *keep(char **room, ProtobufCBinaryData text)
{
    char *copy = *room;
    size_t length = text.len < HF_NAME_MAX ? text.len : HF_NAME_MAX;
    if (length > 0)
        memcpy(copy, text.data, length);
    copy[length] = '\0';
    *room += length + 1;
    return copy;
}

static hf_claim_info describe(const struct etcd_store *etcd, const struct page *page,
                              const struct etcd_entry *entry, bool held, char **room)
{
    const Hfi__KeyValue *kv = entry->kv;
    const struct lease_left *left = bsearch(&(struct lease_left){.id = kv->lease}, page->leases,
                                            page->lease_count, sizeof *left, by_id);
    hf_claim_info info = {.mode = entry->mode,
                          .limit = entry->limit,
                          .held = held,
                          .revoked = entry->revoked,
                          .token = hfi_etcd_token(etcd, kv->create_revision),
                          .held_ms = -1,
                          .lease_left_ms = left ? left->ms : -1,
                          .pid = entry->pid};
    if (held && entry->ours) /* a hold is dated soon after its grant */
        info.held_ms = entry->granted_ms ? hfi_max(hfi_etcd_wall_ms() - entry->granted_ms, 0) : 0;
    /* A peer's value is its proposal in an election. The application's data is never shown. */
    bool proposes = !entry->ours && hfi_etcd_looks_like_claim(kv);
    info.id = keep(room, hfi_etcd_key_id(kv));
    info.host = keep(room, entry->host);
    info.user = keep(room, entry->user);
    info.label = keep(room, proposes ? kv->value : entry->label);
    return info;
}

/* The core expects a claim for each seat: see seats.h. */
static hf_claim_info other_seat(hf_claim_info claim, uint32_t index, char **room)
{
    struct hfi_claim whole = {0};
    snprintf(whole.id, sizeof whole.id, "%s", claim.id);
    struct hfi_claim seat = hfi_claim_seat(&whole, index);
    claim.id = keep(room, hfi_etcd_bytes(seat.id));
    return claim;
}

static hf_status show(const struct etcd_store *etcd, const struct page *page, size_t index,
                      struct hfi_visitor *visitor, bool *done)
{
    struct etcd_queue queue;
    hf_status status = hfi_etcd_queue_parse(&queue, page->reads.reads[index].reply);
    size_t seats = 0;
    size_t text_size = 0;
    for (size_t i = 0; i < queue.count; i++) {
        const struct etcd_entry *entry = &queue.entries[i];
        seats += entry->permits;
        text_size += entry->kv->key.len + entry->kv->value.len + 4 +
                     (size_t)entry->permits * (HFI_CLAIM_ID_LENGTH + 1);
    }
    hf_claim_info *claims = seats ? malloc(seats * sizeof *claims + text_size) : NULL;
    if (claims) {
        char *room = (char *)(claims + seats);
        hf_claim_info *next = claims;
        for (size_t i = 0; i < queue.count; i++) {
            hf_claim_info claim = describe(etcd, page, &queue.entries[i], i < queue.holders, &room);
            for (uint32_t seat = queue.entries[i].permits - 1; seat > 0; seat--)
                *next++ = other_seat(claim, seat, &room);
            *next++ = claim;
        }
        *done |= !visitor->visit(visitor, page->locks[index].name, claims, seats);
    } else if (seats) {
        status = hfi_no_memory();
    }
    free(claims);
    free(queue.entries);
    return status;
}

/* Reads and shows the page's names, and empties it. */
static hf_status flush(struct etcd_op *op, struct page *page, struct hfi_visitor *visitor,
                       bool *done)
{
    page->leases = NULL;
    hf_status status = hfi_etcd_reads_init(&page->reads, page->count);
    for (size_t i = 0; i < page->count && status == HF_OK; i++) {
        struct page_lock *lock = &page->locks[i];
        hfi_etcd_lock_span(op->etcd, lock->name, &lock->span);
        page->reads.reads[i].request = hfi_etcd_get_span(&lock->span);
    }
    if (status == HF_OK)
        status = hfi_etcd_reads_send(op, &page->reads, NULL, 0);
    if (status == HF_OK)
        status = collect_leases(page);
    for (size_t i = 0; status == HF_OK && i < page->lease_count; i += QUESTIONS_AT_ONCE) {
        size_t rest = page->lease_count - i;
        status =
            ask_leases(op, page->leases + i, rest < QUESTIONS_AT_ONCE ? rest : QUESTIONS_AT_ONCE);
    }
    for (size_t i = 0; i < page->count && status == HF_OK && !*done; i++)
        status = show(op->etcd, page, i, visitor, done);
    hfi_etcd_reads_free(&page->reads);
    free(page->leases);
    page->count = 0;
    return status;
}

hf_status hfi_etcd_inspect(struct hfi_store *store, const char *name, struct hfi_visitor *visitor,
                           const struct hfi_call *call)
{
    struct etcd_op op = hfi_etcd_op(store, call);
    struct page_lock lock;
    stpcpy(lock.name, name);
    struct page page = {.count = 1, .locks = &lock};
    return flush(&op, &page, visitor, &(bool){false});
}

struct walk {
    struct page page;
    struct hfi_visitor *visitor;
    const char *prefix;
    char last[HF_NAME_MAX + 1];
};

/* Each page has a call of its own, since the visitor may be slow. */
static hf_status flush_walk(struct etcd_store *etcd, struct walk *walk, bool *stopped)
{
    struct hfi_call call = hfi_store_call(&etcd->base);
    struct etcd_op op = hfi_etcd_op(&etcd->base, &call);
    return flush(&op, &walk->page, walk->visitor, stopped);
}

static hf_status walk_keys(struct etcd_op *op, const Hfi__RangeResponse *keys, void *arg,
                           bool *done)
{
    struct walk *walk = arg;
    struct page *page = &walk->page;
    hf_status status = HF_OK;
    bool stopped = false;
    for (size_t i = 0; i < keys->n_kvs && status == HF_OK && !stopped; i++) {
        char name[ETCD_KEY_SIZE];
        if (!hfi_etcd_lock_name(op->etcd, keys->kvs[i], name) || strcmp(name, walk->last) == 0 ||
            strncmp(name, walk->prefix, strlen(walk->prefix)) != 0)
            continue;
        stpcpy(walk->last, name);
        stpcpy(page->locks[page->count++].name, name);
        if (page->count == NAMES_AT_ONCE)
            status = flush_walk(op->etcd, walk, &stopped);
    }
    if (status == HF_OK && page->count > 0)
        status = flush_walk(op->etcd, walk, &stopped);
    *done |= stopped;
    return status;
}

hf_status hfi_etcd_list(struct hfi_store *store, const char *prefix, struct hfi_visitor *visitor)
{
    struct walk walk = {.visitor = visitor, .prefix = prefix};
    walk.page.locks = malloc(NAMES_AT_ONCE * sizeof *walk.page.locks);
    if (!walk.page.locks)
        return hfi_no_memory();
    struct etcd_span span;
    hfi_etcd_locks_span((struct etcd_store *)store, prefix, &span);
    hf_status status = hfi_etcd_scan(store, &span, walk_keys, &walk);
    free(walk.page.locks);
    return status;
}
