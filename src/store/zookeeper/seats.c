#include "store/zookeeper/seats.h"

#include <inttypes.h>

typedef char zk_path[ZK_PATH_SIZE];

/* Returns the room for the paths, which follows the steps. NULL if memory ran out. */
static zk_path *make_steps(struct zk_operation *op)
{
    size_t count = op->step->claim->permits;
    free(op->seat_steps);
    op->seat_steps = malloc(count * (sizeof(zoo_op_t) + sizeof(zk_path)));
    return op->seat_steps ? (zk_path *)(op->seat_steps + count) : NULL;
}

hf_status hfi_zk_seats_create(struct zk_operation *op, size_t size, struct zk_request *request)
{
    const struct hfi_claim *claim = op->step->claim;
    zk_path *paths = make_steps(op);
    if (!paths)
        return hfi_no_memory();
    for (uint32_t i = 0; i < claim->permits; i++) {
        struct hfi_claim seat = hfi_claim_seat(claim, claim->permits - 1 - i);
        char prefix[ZK_OWN_NODE_SIZE];
        hfi_zk_node_prefix(op->zk->layout, &seat, prefix);
        zoo_create_op_init(&op->seat_steps[i], hfi_zk_join(paths[i], op->lock, prefix),
                           op->description, (int)size, op->zk->acl, ZOO_EPHEMERAL | ZOO_SEQUENCE,
                           NULL, 0);
    }
    *request =
        (struct zk_request){ZK_MULTI, op->lock, .size = claim->permits, .steps = op->seat_steps};
    return HF_OK;
}

static bool is_seat(const char *node, const struct hfi_claim *claim)
{
    char id[HFI_CLAIM_ID_LENGTH + 1];
    return strlen(node) < ZK_OWN_NODE_SIZE && hfi_zk_node_id(node, id) &&
           hfi_is_seat_of(id, claim->id);
}

hf_status hfi_zk_seats_delete(struct zk_operation *op, const struct zk_queue *queue,
                              struct zk_request *request)
{
    const struct hfi_claim *claim = op->step->claim;
    zk_path *paths = make_steps(op);
    if (!paths)
        return hfi_no_memory();
    size_t count = 0;
    for (size_t i = 0; i < queue->count && count < claim->permits; i++) {
        if (!is_seat(queue->places[i].node, claim))
            continue;
        zoo_delete_op_init(&op->seat_steps[count],
                           hfi_zk_join(paths[count], op->lock, queue->places[i].node), -1);
        count++;
    }
    *request = (struct zk_request){ZK_MULTI, op->lock, .size = count, .steps = op->seat_steps};
    return HF_OK;
}

size_t hfi_zk_seats_found(const struct hfi_claim *claim, const struct zk_queue *queue)
{
    size_t count = 0;
    for (size_t i = 0; i < queue->count; i++)
        count += is_seat(queue->places[i].node, claim);
    return count;
}

bool hfi_zk_seats_remain(const struct hfi_claim *claim, const struct zk_reply *listing)
{
    for (size_t i = 0; hfi_has_seats(claim) && i < listing->size; i++)
        if (is_seat(listing->children[i], claim))
            return true;
    return false;
}

bool hfi_zk_seats_would_wait(const struct hfi_claim *claim, const struct zk_queue *queue)
{
    bool waits = queue->count + claim->permits > claim->limit;
    for (size_t i = 0; i < queue->count; i++) {
        if (queue->places[i].mode == HF_EXCLUSIVE)
            waits = true;
        else if (queue->places[i].limit != claim->limit)
            return false;
    }
    return waits;
}

const char *hfi_zk_seat_node(const struct hfi_claim *seat, char room[ZK_OWN_NODE_SIZE])
{
    const struct zk_claim *state = seat->state;
    struct zk_place last;
    if (!state->has_seats || !hfi_zk_parse_place(state->node, &last))
        return state->node;
    hfi_zk_node_prefix(ZK_NATIVE, seat, room);
    size_t length = strlen(room);
    snprintf(room + length, ZK_OWN_NODE_SIZE - length, "%010" PRId64,
             last.sequence - hfi_seat_index(seat->id));
    return room;
}
