#include <inttypes.h>

#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = copy_of(data, size);
    int64_t ms;
    if (hf_parse_duration(text, &ms) == HF_OK) {
        char written[32];
        snprintf(written, sizeof written, "%" PRId64 "ms", ms);
        int64_t again;
        require(hf_parse_duration(written, &again) == HF_OK && again == ms);
    } else {
        require_one_line(hf_last_error());
    }
    free(text);
    return 0;
}
