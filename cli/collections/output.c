#include "collections/output.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "json.h"
#include "report.h"
#include "text.h"

static bool to_terminal(void)
{
    static int terminal = -1;
    if (terminal < 0)
        terminal = isatty(STDOUT_FILENO);
    return terminal;
}

/* Another client wrote the bytes, so a terminal gets only what is fit to print. */
static int print_bytes(const char *bytes, size_t size)
{
    if (!to_terminal()) {
        fwrite(bytes, 1, size, stdout);
        return 0;
    }
    char *text = calloc(size + 1, 1);
    if (!text)
        return no_memory();
    for (size_t i = 0; i < size; i++)
        text[i] = (char)(bytes[i] ? bytes[i] : '?');
    make_printable(text, INT_MAX);
    fputs(text, stdout);
    free(text);
    return 0;
}

static json_t *json_named(const struct args *args)
{
    return json_pack("{s:s}", "name", args->operands[0]);
}

int print_done(const struct args *args, hf_status result)
{
    return result == HF_OK && given(args, OPT_JSON) ? print_json(json_named(args)) : report(result);
}

int print_flag(const struct args *args, hf_status result, const char *key, bool flag)
{
    if (result != HF_OK || !given(args, OPT_JSON))
        return report(result);
    return print_json(json_pack("{s:s, s:b}", "name", args->operands[0], key, flag));
}

int print_number(const struct args *args, hf_status result, const char *key, int64_t number)
{
    if (result != HF_OK)
        return report(result);
    if (given(args, OPT_JSON))
        return print_json(
            json_pack("{s:s, s:I}", "name", args->operands[0], key, (json_int_t)number));
    printf("%" PRId64 "\n", number);
    return 0;
}

int print_element(const struct args *args, hf_status result, const hf_element *element)
{
    if (result != HF_OK)
        return report(result);
    if (given(args, OPT_JSON))
        return print_json(json_with_bytes(json_named(args), "value", element->data, element->size));
    int status = print_bytes(element->data, element->size);
    if (to_terminal())
        putchar('\n');
    return status;
}

static int print_field(const struct printer *printer, const void *bytes, size_t size, char end)
{
    int status = print_bytes(bytes, size);
    putchar(given(printer->args, OPT_ZERO) ? '\0' : end);
    return status;
}

int print_each_entry(const void *key, size_t key_size, const void *value, size_t size, void *arg)
{
    struct printer *printer = arg;
    if (given(printer->args, OPT_JSON)) {
        fputs(printer->started ? ", " : "[", stdout);
        json_t *entry = key ? json_with_bytes(json_object(), "key", key, key_size) : json_object();
        printer->status = print_json_part(json_with_bytes(entry, "value", value, size));
    } else {
        printer->status = key ? print_field(printer, key, key_size, '\t') : 0;
        if (printer->status == 0)
            printer->status = print_field(printer, value, size, '\n');
    }
    printer->started = true;
    return printer->status != 0 || ferror(stdout);
}

int print_each_element(const void *data, size_t size, void *printer)
{
    return print_each_entry(NULL, 0, data, size, printer);
}

/* After a failure the array stays open, so that nobody takes part of it for the whole. */
int print_end(const struct printer *printer, hf_status result)
{
    int status = result == HF_OK ? printer->status : report(result);
    if (status == 0 && given(printer->args, OPT_JSON))
        puts(printer->started ? "]" : "[]");
    return status;
}
