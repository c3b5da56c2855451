#include "base/text.h"

#include "test.h"

TEST(a_name_is_utf8_without_control_characters)
{
    static const char *const good[] = {"a", " ", "a/b{c}", "\xe9\x94\x81", "\xf0\x9f\x94\x92"};
    static const char *const bad[] = {"",         "a\n",      "\x1b[0m",      "\x7f",
                                      "\xc2\x9b", "\xc0\xaf", "\xed\xa0\x80", "\xf4\x90\x80\x80",
                                      "\xe9\x94", "\x80"};
    for (size_t i = 0; i < COUNT(good); i++)
        assert_ok(hfi_check_name("name", good[i]));
    for (size_t i = 0; i < COUNT(bad); i++)
        assert_status(hfi_check_name("name", bad[i]), HF_INVALID);
}

TEST(only_the_unprintable_part_of_a_text_is_replaced)
{
    char text[] = "\xe9\x94\x81\x1b\xff\xc2\x9b.";
    hfi_make_printable(text);
    assert_string_equal(text, "\xe9\x94\x81????.");
}

/* Clients that disagree on a bucket would lock different keys. */
TEST(buckets_never_change)
{
    assert_int_equal(hfi_bucket("a"), 0x20);      /* FNV-1a e40c292c */
    assert_int_equal(hfi_bucket("foobar"), 0xf4); /* FNV-1a bf9cf968 */
}

TEST(an_integer_is_all_digits_and_in_range)
{
    int64_t value;
    assert_true(hfi_parse_int("-9223372036854775808", &value));
    assert_true(value == INT64_MIN);
    static const char *const bad[] = {"", "-", "+1", " 1", "1 ", "9223372036854775808"};
    for (size_t i = 0; i < COUNT(bad); i++)
        assert_false(hfi_parse_int(bad[i], &value));
}
