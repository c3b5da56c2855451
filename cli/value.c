#include "value.h"

#include <stdio.h>
#include <string.h>

#include "report.h"

int value_of(const char *operand, const void **bytes, size_t *size)
{
    static char input[HF_VALUE_MAX + 1];
    *bytes = operand;
    *size = strlen(operand);
    if (strcmp(operand, "-") != 0)
        return 0;
    *bytes = input;
    *size = fread(input, 1, sizeof input, stdin);
    if (ferror(stdin))
        return fail(EX_IOERR, "cannot read the value from stdin: %m");
    if (*size > HF_VALUE_MAX)
        return fail(EX_USAGE, "the value is larger than the limit of 512 KiB");
    return 0;
}
