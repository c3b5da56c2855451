/* The input is a record's node. */
#include "fuzz.h"
#include "store/zookeeper/record.c" /* NOLINT(bugprone-suspicious-include): decode() is static */

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct step step = {.node = {.value = copy_of(data, size), .size = size}};
    if (decode(&step) == HF_OK) {
        require(step.found.version >= 0);
        require(step.found.value + step.found.size == step.node.value + size);
    }
    free(step.node.value);
    return 0;
}
