/* Bad input is refused with its cause, before anything reaches the store. */
#include "fixture.h"

static void assert_refused(hf_client *client, const char *name, hf_lock_options options,
                           const char *cause)
{
    uint64_t before = info_of(client).round_trips;
    hf_hold hold;
    assert_status(hf_lock(client, name, HF_FOREVER, &options, &hold), HF_INVALID);
    assert_error_has(cause);
    assert_status(hf_unlock(hold), HF_NOT_OWNER);
    assert_int_equal(info_of(client).round_trips, before);
}

TEST(bad_names_and_options_are_refused_with_their_cause)
{
    hf_client *client = open_client(LONG_LEASE_MS);
    char long_name[HF_NAME_MAX + 2] = {0};
    memset(long_name, 'n', HF_NAME_MAX + 1);
    assert_refused(client, long_name, exclusive(), "255");
    assert_refused(client, NULL, exclusive(), "empty");
    assert_refused(client, "a\tb", exclusive(), "control");

    size_t size = sizeof(hf_lock_options);
    assert_refused(client, "n", (hf_lock_options){0}, "_INIT");
    assert_refused(client, "n", (hf_lock_options){.size = size, .limit = 2}, "HF_SHARED");
    assert_refused(client, "n", (hf_lock_options){.size = size, .lease_ms = 499}, "500ms");
    assert_refused(client, "n", (hf_lock_options){.size = size, .lease_ms = 86400001}, "24h");
    assert_refused(client, "n", (hf_lock_options){.size = size, .max_hold_ms = -1}, "500ms");
    assert_refused(client, "n", (hf_lock_options){.size = size, .label = "\x1b"}, "label");
}

TEST(options_from_a_later_release_work_unless_they_ask_for_more)
{
    hf_client *client = open_client(LONG_LEASE_MS);
    struct {
        hf_lock_options known;
        uint64_t later;
    } options = {exclusive(), 1};
    options.known.size = sizeof options;
    hf_hold hold;
    assert_status(hf_lock(client, "n", HF_TRY, &options.known, &hold), HF_UNSUPPORTED);
    options.later = 0;
    assert_ok(hf_lock(client, "n", HF_TRY, &options.known, &hold));
}

TEST(an_unknown_parameter_or_layout_is_refused_by_name)
{
    static const char *const cases[][2] = {{"leese=5s", "leese"}, {"compat=hazel", "compat="}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        char url[1024];
        snprintf(url, sizeof url, "%s&%s", getenv("TEST_STORE"), cases[i][0]);
        hf_client *client;
        assert_int_not_equal(hf_open(url, &client), HF_OK);
        assert_null(client);
        assert_error_has(cases[i][1]);
    }
}
