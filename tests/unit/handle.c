#include <holdfast/handle.h>

#include "test.h"

#define ID "0123456789abcdef0123456789abcdef"

TEST(a_handle_of_the_first_format_reads_even_with_its_line_ending)
{
    char name[HF_NAME_MAX + 1];
    int64_t token;
    assert_ok(hf_handle_parse("hf1." ID ".42.s.3.30000.a%2Fb%2Ec\r\n", name, &token));
    assert_string_equal(name, "a/b.c");
    assert_int_equal(token, 42);
    assert_ok(hf_handle_parse("hf1." ID ".42-5.x.0.30000.a", name, &token));
    assert_int_equal(token, 47);
}

TEST(a_damaged_handle_is_refused)
{
    static const char *const texts[] = {"",
                                        "hf2." ID ".42.x.0.30000.a",
                                        "hf1." ID ".42.x.0.30000.",
                                        "hf1." ID ".42.x.0.30000.a.b",
                                        "hf1." ID ".42.x.0.30000.a b",
                                        "hf1." ID ".42.x.0.30000.%0A",
                                        "hf1." ID ".0.x.0.30000.a",
                                        "hf1." ID ".42-.x.0.30000.a",
                                        "hf1." ID ".9223372036854775807-1.x.0.30000.a",
                                        "hf1." ID ".42.y.0.30000.a",
                                        "hf1." ID "0.42.x.0.30000.a"};
    for (size_t i = 0; i < COUNT(texts); i++)
        assert_status(hf_handle_parse(texts[i], NULL, NULL), HF_INVALID);
}
