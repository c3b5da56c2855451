#include <holdfast/handle.h>

#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = copy_of(data, size);
    char name[HF_NAME_MAX + 1];
    int64_t token;
    if (hf_handle_parse(text, name, &token) == HF_OK) {
        require_one_line(name);
        require(token > 0);
    } else {
        require_one_line(hf_last_error());
    }
    free(text);
    return 0;
}
