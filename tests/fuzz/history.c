/* The input is the record of a name's history. */
#include "data/history.c" /* NOLINT(bugprone-suspicious-include): parse() is static */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct hfi_history old = {.record = {.value = copy_of(data, size), .size = size}};
    if (parse(&old)) { /* then it can take another run, and is still a history */
        struct hfi_run run = {.id = "a", .token = 1, .host = "u@h", .period = "p q"};
        char *text = malloc((old.count + 2) * LINE_SIZE);
        require(text);
        char *end = print_runs(stpcpy(text, HEADING "n\n"), &old, &run);
        struct hfi_history added = {.record = {.value = text, .size = (size_t)(end - text)}};
        require(parse(&added));
        require(hfi_history_find(&added, "a"));
        hfi_history_free(&added);
    }
    hfi_history_free(&old);
    return 0;
}
