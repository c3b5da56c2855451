#include "base/url.h"

#include "test.h"

static struct hfi_url url;

TEST(a_url_comes_apart_and_is_decoded)
{
    assert_ok(hfi_url_parse(&url, "Redis://me:p%40ss%2F@a:1,[::1]:2,b/3?x=%26&lease=2s"));
    assert_string_equal(url.scheme, "redis");
    assert_string_equal(url.user, "me");
    assert_string_equal(url.password, "p@ss/");
    assert_int_equal(url.host_count, 3);
    assert_string_equal(url.hosts[1].name, "::1");
    assert_int_equal(url.hosts[1].port, 2);
    assert_int_equal(url.hosts[2].port, 0);
    assert_string_equal(url.path, "/3");
    assert_string_equal(url.shown, "redis://a:1,[::1]:2,b/3");

    assert_string_equal(hfi_url_take(&url, "x"), "&");
    assert_status(hfi_url_check_all_taken(&url), HF_INVALID);
    assert_error_has("'lease'");
    int64_t ms;
    assert_ok(hfi_url_take_duration(&url, "lease", &ms));
    assert_int_equal(ms, 2000);
    assert_ok(hfi_url_check_all_taken(&url));
}

TEST(a_file_url_is_absolute_or_relative)
{
    assert_ok(hfi_url_parse(&url, "sqlite:///var/a@b%20c.db"));
    assert_string_equal(url.path, "/var/a@b c.db");
    assert_ok(hfi_url_parse(&url, "sqlite:here.db"));
    assert_string_equal(url.path, "here.db");
    assert_int_equal(url.host_count, 0);
}

TEST(space_around_a_url_is_dropped_and_a_space_that_is_meant_is_kept)
{
    static const char *const texts[] = {
        " redis://h?namespace=a b ", "\tredis://h?namespace=a b\r\n",
        "\xef\xbb\xbfredis://h?namespace=a b\xc2\xa0 \xe2\x80\x8b\xe3\x80\x80"};
    for (size_t i = 0; i < COUNT(texts); i++) {
        assert_ok(hfi_url_parse(&url, texts[i]));
        assert_string_equal(url.shown, "redis://h");
        assert_string_equal(hfi_url_take(&url, "namespace"), "a b");
    }
    assert_ok(
        hfi_url_parse(&url, "sqlite:///my caf\xe9/\xe9\x94\x81 #1.db%20?namespace=a%C2%A0%20"));
    assert_string_equal(url.path, "/my caf\xe9/\xe9\x94\x81 #1.db ");
    assert_string_equal(hfi_url_take(&url, "namespace"), "a\xc2\xa0 ");
}

TEST(a_malformed_url_names_its_fault)
{
    static const char *const cases[][2] = {
        {"", "scheme"},
        {"/var/locks.db", "scheme"},
        {"redis://h:0", "port"},
        {"redis://h:65536", "port"},
        {"redis://::1", "brackets"},
        {"redis://[::1", "IPv6"},
        {"redis://h/%zz", "percent"},
        {"redis://h/%00", "percent"},
        {"redis://h?a", "'='"},
        {"redis://h?a=1&a=2", "twice"},
        {"redis://h\n/0", "line break"},
        {"redis://h?namespace=a\x7f", "U+007F"},
        {"redis://h?namespace=a\xc2\xa0&lease=3", "U+00A0, a no-break space"},
        {"redis://h?namespace=a\xe2\x80\x8bz", "write it as %E2%80%8B"},
        {"redis://h?namespace=a\xe2\x80\x8e", "U+200E, a direction mark"},
        {"redis://h?namespace=a &lease=3", "space"},
        {"redis://h?namespace= a", "space"},
        {"redis://h?namespace=a # ours", "comment"},
        {"sqlite:///a.db ?lease=3", "space"},
        {"sqlite: a.db", "space"},
        {" \t", "scheme"}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_status(hfi_url_parse(&url, cases[i][0]), HF_INVALID);
        assert_error_has(cases[i][1]);
    }
}

TEST(a_url_past_the_limit_is_refused)
{
    static char text[HFI_URL_MAX + 2] = "sqlite:";
    memset(text + 7, 'a', HFI_URL_MAX - 7);
    assert_ok(hfi_url_parse(&url, text));
    text[HFI_URL_MAX] = 'a';
    assert_status(hfi_url_parse(&url, text), HF_INVALID);
    assert_error_has("4096");
}

TEST(no_message_shows_a_password_however_badly_it_is_escaped)
{
    static const char *const texts[] = {
        "redis://:secret@h:x",    "redis://u:secret/x@h",    "redis://u:x/secret@h",
        "redis://u:secret?x@h",   "redis://u:x?secret@h",    "redis://u:x@secret@h",
        "redis://u:secret%@h",    "redis:/u:secret@h",       "redis:u:secret@h",
        "redis://u:1?secret=x@h", "pg://h?password=secret%", "pg://h?password=secret",
    };
    for (size_t i = 0; i < COUNT(texts); i++) {
        if (hfi_url_parse(&url, texts[i]) == HF_OK) {
            assert_null(strstr(url.shown, "secret"));
            hfi_url_check_all_taken(&url);
        }
        assert_null(strstr(hf_last_error(), "secret"));
    }
}
