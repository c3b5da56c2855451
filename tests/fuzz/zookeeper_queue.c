/* The input is a lock's children, a line each. Each line serves as its node's data too. */
#include "fuzz.h"
#include "store/zookeeper/queue.h"

static void check_queue(const struct zk_queue *queue)
{
    size_t holders = hfi_zk_holders(queue);
    require(holders <= queue->count && (holders > 0) == (queue->count > 0));
    for (size_t i = 0; i < queue->count; i++) {
        const struct zk_place *place = &queue->places[i];
        struct zk_obstacle obstacle = hfi_zk_obstacle(queue, i);
        require(i == 0 || place->mode == HF_SHARED || obstacle.nearest);
        char id[HFI_CLAIM_ID_LENGTH + 1];
        require(!hfi_zk_node_id(place->node, id) || strlen(id) == HFI_CLAIM_ID_LENGTH);

        char *description = strdup(place->node);
        hfi_zk_parse_description(place, description, strlen(description), &(hf_claim_info){0});
        free(description);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = copy_of(data, size);
    char *children[32];
    size_t count = 0;
    for (char *rest = text; rest && count < 32;)
        children[count++] = strsep(&rest, "\n");
    for (enum zk_layout layout = ZK_NATIVE; layout <= ZK_CURATOR_RW; layout++) {
        struct zk_queue queue;
        if (hfi_zk_parse_queue(layout, "/lock", children, count, size % 2, &queue) == HF_OK)
            check_queue(&queue);
        free(queue.places);
    }
    free(text);
    return 0;
}
