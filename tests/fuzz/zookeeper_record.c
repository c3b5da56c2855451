/* The input is a record's node. */
#include "fuzz.h"
#include "store/zookeeper/record.c" /* NOLINT(bugprone-suspicious-include): decode() is static */

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct attempt attempt = {.node = {.value = copy_of(data, size), .size = size}};
    if (decode(&attempt) == HF_OK) {
        require(attempt.found.version >= 0);
        require(attempt.found.value + attempt.found.size == attempt.node.value + size);
    }
    free(attempt.node.value);
    return 0;
}
