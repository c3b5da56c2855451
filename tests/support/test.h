/* cmocka tests that register themselves. `PROGRAM --list` names them, and `PROGRAM NAME` runs one.
 *
 * Only the main thread may assert: other threads record what they saw. */
#ifndef HOLDFAST_TEST_H
#define HOLDFAST_TEST_H

#include <holdfast.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

void register_test(const char *name, const char *needs, CMUnitTestFunction run);

#define TEST(name) TEST_NEEDING("", name)

/* For a test that needs features which a store may lack, with spaces between them. They are those
 * of harness/stores/__init__.py. */
#define TEST_NEEDING(features, name)                                                               \
    static void name(void **state);                                                                \
    __attribute__((constructor)) static void register_##name(void)                                 \
    {                                                                                              \
        register_test(#name, features, name);                                                      \
    }                                                                                              \
    static void name(__attribute__((unused)) void **state)

void check_status(hf_status got, hf_status wanted, const char *error, const char *file, int line);
void check_text(const char *text, const char *words, const char *file, int line);

#define assert_status(call, wanted)                                                                \
    do {                                                                                           \
        hf_status status_got = (call);                                                             \
        check_status(status_got, wanted, hf_last_error(), __FILE__, __LINE__);                     \
    } while (0)
#define assert_ok(call) assert_status(call, HF_OK)
#define assert_text_has(text, words) check_text(text, words, __FILE__, __LINE__)
#define assert_error_has(words) assert_text_has(hf_last_error(), words)

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

#endif
