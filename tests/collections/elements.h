/* Elements that are C strings, to keep the tests short. */
#ifndef HOLDFAST_ELEMENTS_H
#define HOLDFAST_ELEMENTS_H

#include <holdfast/collection.h>

#include "fixture.h"

#define TEXT(text) (text), strlen(text)

/* `call` must succeed and set `element` to the text. */
#define assert_element(call, text)                                                                 \
    do {                                                                                           \
        hf_element element;                                                                        \
        assert_ok(call);                                                                           \
        assert_int_equal(element.size, strlen(text));                                              \
        assert_string_equal(element.data, text);                                                   \
        free(element.data);                                                                        \
    } while (0)

/* `call` must succeed and set `number`. */
#define assert_number(call, wanted)                                                                \
    do {                                                                                           \
        int64_t number = -12345;                                                                   \
        assert_ok(call);                                                                           \
        assert_int_equal(number, wanted);                                                          \
    } while (0)

#endif
