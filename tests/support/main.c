#include <stdio.h>

#include "test.h"

static struct CMUnitTest tests[256];
static const char *test_needs[COUNT(tests)];
static size_t test_count;

void register_test(const char *name, const char *needs, CMUnitTestFunction run)
{
    if (test_count == COUNT(tests))
        abort();
    test_needs[test_count] = needs;
    tests[test_count++] = (struct CMUnitTest){.name = name, .test_func = run};
}

void check_status(hf_status got, hf_status wanted, const char *error, const char *file, int line)
{
    if (got == wanted)
        return;
    print_error("wanted '%s' but got '%s' (%s)\n", hf_status_text(wanted), hf_status_text(got),
                error);
    _fail(file, line);
}

void check_text(const char *text, const char *words, const char *file, int line)
{
    if (strstr(text, words))
        return;
    print_error("wanted '%s' in: %s\n", words, text);
    _fail(file, line);
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "--list") == 0) {
        for (size_t i = 0; i < test_count; i++)
            printf("%s %s\n", tests[i].name, test_needs[i]);
        return 0;
    }
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    cmocka_set_message_output(CM_OUTPUT_TAP);
    return _cmocka_run_group_tests(argv[0], tests, test_count, NULL, NULL);
}
