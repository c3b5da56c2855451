#include "store/zookeeper/queue.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "store/zookeeper/path.h"

enum { DIGITS = 10 };

/* Enough for a cohort. A zxid's upper half counts elections, so this lasts for 2^25 of them. */
enum { NATIVE_TOKENS = 64 };

static const char description_format[] = "holdfast1";

/* A native exclusive claim is marked as Curator's is. A shared one has its limit before the marker.
 */
static const struct marker {
    const char *text;
    enum zk_layout layout;
    hf_mode mode;
    bool kazoo;
} markers[] = {
    {"-share-", ZK_NATIVE, HF_SHARED, false},      {"lock-", ZK_CURATOR, HF_EXCLUSIVE, false},
    {"__READ__", ZK_CURATOR_RW, HF_SHARED, false}, {"__WRIT__", ZK_CURATOR_RW, HF_EXCLUSIVE, false},
    {"__lock__", ZK_CURATOR, HF_EXCLUSIVE, true},  {"__rlock__", ZK_CURATOR_RW, HF_SHARED, true},
};

enum { MARKER_COUNT = sizeof markers / sizeof *markers };

int64_t hfi_zk_tokens_per_node(enum zk_layout layout)
{
    return layout == ZK_NATIVE ? NATIVE_TOKENS : 1;
}

int64_t hfi_zk_token(enum zk_layout layout, const struct Stat *node)
{
    int64_t token;
    return __builtin_mul_overflow(node->czxid, hfi_zk_tokens_per_node(layout), &token) ? 0 : token;
}

void hfi_zk_node_prefix(enum zk_layout layout, const struct hfi_claim *claim,
                        char prefix[ZK_OWN_NODE_SIZE])
{
    const char *id = claim->id;
    char *end = prefix + sprintf(prefix, "_c_%.8s-%.4s-%.4s-%.4s-%.12s-", id, id + 8, id + 12,
                                 id + 16, id + 20);
    if (layout == ZK_NATIVE && claim->mode == HF_SHARED)
        sprintf(end, "%" PRIu32 "-share-", claim->limit);
    else if (layout == ZK_CURATOR_RW)
        stpcpy(end, claim->mode == HF_SHARED ? "__READ__" : "__WRIT__");
    else
        stpcpy(end, "lock-");
}

bool hfi_zk_rename_as_reader(char *path)
{
    static const char reader[] = "__READ__";
    char *marker = strstr(strrchr(path, '/'), "__WRIT__");
    if (marker)
        memcpy(marker, reader, sizeof reader - 1);
    return marker != NULL;
}

bool hfi_zk_node_id(const char *node, char id[HFI_CLAIM_ID_LENGTH + 1])
{
    if (strncmp(node, "_c_", 3) != 0 || strnlen(node, ZK_ID_PREFIX_LENGTH) < ZK_ID_PREFIX_LENGTH)
        return false;
    size_t length = 0;
    for (size_t i = 3; i < ZK_ID_PREFIX_LENGTH && length < HFI_CLAIM_ID_LENGTH; i++)
        if (node[i] != '-')
            id[length++] = node[i];
    id[length] = '\0';
    return length == HFI_CLAIM_ID_LENGTH;
}

const char *hfi_zk_find_node(const struct hfi_claim *claim, char *const *children, size_t count)
{
    char id[HFI_CLAIM_ID_LENGTH + 1];
    for (size_t i = 0; i < count; i++)
        if (strlen(children[i]) < ZK_OWN_NODE_SIZE && hfi_zk_node_id(children[i], id) &&
            strcmp(id, claim->id) == 0)
            return children[i];
    return NULL;
}

static bool parse_limit(const char *node, const char *marker, uint32_t *limit)
{
    char digits[DIGITS + 1] = "";
    ptrdiff_t length = marker - node - ZK_ID_PREFIX_LENGTH;
    if (length < 1 || length > DIGITS)
        return false;
    memcpy(digits, marker - length, (size_t)length);
    int64_t value;
    if (!hfi_parse_int(digits, &value) || value < 0 || value > UINT32_MAX)
        return false;
    *limit = (uint32_t)value;
    return true;
}

/* Tries the split of a node's name that leaves `tail` bytes for its number. */
static bool parse_split(const char *node, size_t length, size_t tail, struct zk_place *place)
{
    if (length < tail || !hfi_parse_int(node + length - tail, &place->sequence))
        return false;
    for (const struct marker *marker = markers; marker < markers + MARKER_COUNT; marker++) {
        size_t size = strlen(marker->text);
        if (length - tail < size || memcmp(node + length - tail - size, marker->text, size) != 0)
            continue;
        place->mode = marker->mode;
        place->layout = marker->layout;
        place->kazoo = marker->kazoo;
        return marker->layout != ZK_NATIVE ||
               parse_limit(node, node + length - tail - size, &place->limit);
    }
    return false;
}

bool hfi_zk_parse_place(const char *node, struct zk_place *place)
{
    *place = (struct zk_place){.node = node};
    size_t length = strlen(node);
    /* A counter that has wrapped adds a minus sign. */
    return length <= ZK_NODE_MAX && (parse_split(node, length, DIGITS, place) ||
                                     parse_split(node, length, DIGITS + 1, place));
}

bool hfi_zk_out_of_numbers(const struct zk_place *place)
{
    return place->sequence < 0 || place->sequence >= INT32_MAX;
}

static bool fits(enum zk_layout layout, const struct zk_place *place)
{
    if (layout == ZK_NATIVE)
        return place->layout != ZK_CURATOR_RW && !place->kazoo;
    return place->layout == layout || place->kazoo;
}

static hf_status refuse(const char *path, const struct zk_place *place, bool known)
{
    static const char *const mends[] = {[ZK_NATIVE] = "without compat=",
                                        [ZK_CURATOR] = "with compat=curator",
                                        [ZK_CURATOR_RW] = "with compat=curator-rw"};
    if (known)
        return hfi_fail(HF_INVALID, "%s has a claim of another layout, %s; try %s", path,
                        place->node, mends[place->layout]);
    return hfi_fail(HF_UNSUPPORTED,
                    "%s has the node %.80s, which is in a newer format or is not a claim; "
                    "upgrade holdfast, or check the namespace",
                    path, place->node);
}

static int by_sequence(const void *left, const void *right)
{
    const struct zk_place *a = left;
    const struct zk_place *b = right;
    if (a->sequence != b->sequence)
        return a->sequence < b->sequence ? -1 : 1;
    /* Curator numbers a read that is inside a write like that write. */
    return (int)a->mode - (int)b->mode;
}

hf_status hfi_zk_parse_queue(enum zk_layout layout, const char *path, char *const *children,
                             size_t count, bool strict, struct zk_queue *queue)
{
    *queue = (struct zk_queue){.places = calloc(count + 1, sizeof *queue->places)};
    if (!queue->places)
        return hfi_no_memory();
    for (size_t i = 0; i < count; i++) {
        struct zk_place *place = &queue->places[queue->count];
        bool known = hfi_zk_parse_place(children[i], place);
        /* Where names are paths, any other child is a lock further down. */
        if (known && fits(layout, place))
            queue->count++;
        else if (strict && (known || layout == ZK_NATIVE))
            return refuse(path, place, known);
    }
    qsort(queue->places, queue->count, sizeof *queue->places, by_sequence);
    return HF_OK;
}

static bool conflict(const struct zk_place *a, const struct zk_place *b)
{
    return a->mode == HF_EXCLUSIVE || b->mode == HF_EXCLUSIVE || a->limit != b->limit;
}

struct zk_obstacle hfi_zk_obstacle(const struct zk_queue *queue, size_t index)
{
    const struct zk_place *own = &queue->places[index];
    struct zk_obstacle obstacle = {.full = own->limit > 0 && index >= own->limit};
    for (const struct zk_place *place = queue->places; place < own; place++) {
        if (conflict(place, own)) {
            obstacle.only = !obstacle.nearest && !obstacle.full;
            obstacle.nearest = place;
        }
    }
    return obstacle;
}

size_t hfi_zk_holders(const struct zk_queue *queue)
{
    const struct zk_place *first = queue->places;
    size_t count = queue->count > 0;
    while (count < queue->count && (first->limit == 0 || count < first->limit) &&
           (!conflict(first, first + count) || first[count].sequence == first->sequence))
        count++;
    return count;
}

/* Earlier releases read as far as the first NUL, so the user comes last. */
size_t hfi_zk_write_description(const hf_claim_info *info, char data[ZK_DESCRIPTION_SIZE])
{
    return (size_t)snprintf(data, ZK_DESCRIPTION_SIZE, "%s %.255s %" PRId64 " %.255s%c%.64s",
                            description_format, info->host, info->pid,
                            info->label ? info->label : "", '\0', info->user);
}

size_t hfi_zk_describe(const struct hfi_claim *claim, char data[ZK_DESCRIPTION_SIZE])
{
    hf_claim_info info = {.host = claim->host,
                          .user = hfi_stored_user(claim->host, claim->host_size),
                          .pid = claim->pid,
                          .label = claim->label};
    return hfi_zk_write_description(&info, data);
}

void hfi_zk_parse_description(const struct zk_place *place, char *data, size_t size,
                              hf_claim_info *info)
{
    size_t length = strlen(description_format);
    if (strncmp(data, description_format, length) != 0 || data[length] != ' ') {
        /* Curator stores its host's address, and kazoo a text of its user's choice. */
        *(place->kazoo ? &info->label : &info->host) = data;
        return;
    }
    info->user = hfi_stored_user(data, size);
    char *rest = data + length + 1;
    info->host = strsep(&rest, " ");
    const char *pid = strsep(&rest, " ");
    if (!pid || !hfi_parse_int(pid, &info->pid))
        info->pid = 0;
    info->label = rest;
}
