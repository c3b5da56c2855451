/* The stored form of claims, and the rule that grants them. No I/O.
 *
 * A claim's node is named _c_UUID-MARKER and ten digits, which give its place. Everything that the
 * rule needs is in the name, so one listing decides; a new format takes new markers. */
#ifndef HOLDFAST_ZK_QUEUE_H
#define HOLDFAST_ZK_QUEUE_H

#include "store/zookeeper/zk.h"

enum {
    ZK_ID_PREFIX_LENGTH = 40, /* of _c_UUID- */
    ZK_OWN_NODE_SIZE = 80,
    ZK_DESCRIPTION_SIZE = 640,
};

struct zk_place {
    const char *node;
    int64_t sequence;
    hf_mode mode;
    uint32_t limit;
    enum zk_layout layout;
    bool kazoo;
};

struct zk_queue {
    struct zk_place *places; /* in order; for the caller to free */
    size_t count;
};

/* What keeps a claim waiting. */
struct zk_obstacle {
    const struct zk_place *nearest; /* the last claim ahead that conflicts with it, or NULL */
    bool only;                      /* that claim's going is the grant */
    bool full;                      /* the limit is reached */
};

/* The consecutive tokens that a claim's node stands for, and the first of them: 0 if the zxid is
 * too great to have any. In a peer's layout the one token is the zxid, which the peer can read. */
int64_t hfi_zk_tokens_per_node(enum zk_layout layout);
int64_t hfi_zk_token(enum zk_layout layout, const struct Stat *node);

/* The name of a claim's node, up to the digits. */
void hfi_zk_node_prefix(enum zk_layout layout, const struct hfi_claim *claim,
                        char prefix[ZK_OWN_NODE_SIZE]);

/* Turns the path of a __WRIT__ node into that of the __READ__ node that a downgrade leaves in its
 * place, with the same number. False for any other node. The claim's state keeps the first name, so
 * whoever finds that gone must try the second. */
bool hfi_zk_rename_as_reader(char *path);

/* The claim's id from its node's name. False if it is not named that way. */
bool hfi_zk_node_id(const char *node, char id[HFI_CLAIM_ID_LENGTH + 1]);

/* The child that is this claim's node, or NULL. */
const char *hfi_zk_find_node(const struct hfi_claim *claim, char *const *children, size_t count);

/* False if the node is not a claim of any known layout. */
bool hfi_zk_parse_place(const char *node, struct zk_place *place);

/* Whether the server's counter had run out when it numbered this place. */
bool hfi_zk_out_of_numbers(const struct zk_place *place);

/* Puts the children of the lock at `path` in order. With `strict`, a claim of another layout or
 * format is an error; without, it is left out. The queue points into `children`. */
hf_status hfi_zk_parse_queue(enum zk_layout layout, const char *path, char *const *children,
                             size_t count, bool strict, struct zk_queue *queue);

struct zk_obstacle hfi_zk_obstacle(const struct zk_queue *queue, size_t index);

/* How many claims, from the first, are granted. */
size_t hfi_zk_holders(const struct zk_queue *queue);

/* These write a node's data, which has a NUL in it, and return its size. */
size_t hfi_zk_write_description(const hf_claim_info *info, char data[ZK_DESCRIPTION_SIZE]);
size_t hfi_zk_describe(const struct hfi_claim *claim, char data[ZK_DESCRIPTION_SIZE]);

/* Fills in the holder from a node's data, which it cuts up and points into. */
void hfi_zk_parse_description(const struct zk_place *place, char *data, size_t size,
                              hf_claim_info *info);

#endif
