/* Versioned records and fences. */
#include <holdfast/record.h>

#include "fixture.h"

static hf_status put(hf_client *client, const char *value, int64_t expected, int64_t fence)
{
    return hf_record_put(client, "k", value, strlen(value), expected, fence, NULL);
}

static int64_t assert_value(hf_client *client, const char *value)
{
    hf_record record;
    assert_ok(hf_record_get(client, "k", 0, &record));
    assert_string_equal(record.value, value);
    free(record.value);
    return record.version;
}

TEST_NEEDING("records", a_write_needs_the_current_version)
{
    hf_client *client = open_client(LONG_LEASE_MS);
    hf_record record;
    assert_status(hf_record_get(client, "k", 0, &record), HF_NOT_FOUND);
    assert_int_equal(record.version, HF_VERSION_ABSENT);
    assert_status(put(client, "x", 5, 0), HF_CONFLICT);
    assert_status(hf_record_delete(client, "k", 5, 0), HF_CONFLICT);
    assert_status(hf_record_delete(client, "k", HF_VERSION_ANY, 0), HF_NOT_FOUND);

    int64_t first;
    assert_ok(hf_record_put(client, "k", "one", 3, HF_VERSION_ABSENT, 0, &first));
    assert_int_equal(assert_value(client, "one"), first);
    assert_status(put(client, "x", HF_VERSION_ABSENT, 0), HF_CONFLICT);
    assert_ok(put(client, "two", first, 0));
    assert_status(put(client, "x", first, 0), HF_CONFLICT);
    assert_status(hf_record_delete(client, "k", first, 0), HF_CONFLICT);
    assert_ok(hf_record_delete(client, "k", assert_value(client, "two"), 0));
    assert_status(hf_record_get(client, "k", 0, &record), HF_NOT_FOUND);
}

TEST_NEEDING("records", a_version_is_not_reused_after_a_delete)
{
    hf_client *client = open_client(LONG_LEASE_MS);
    int64_t versions[6];
    for (size_t i = 0; i < COUNT(versions); i++) {
        assert_ok(hf_record_put(client, "k", "v", 1, HF_VERSION_ABSENT, 0, &versions[i]));
        assert_true(versions[i] > 0);
        for (size_t j = 0; j < i; j++)
            assert_status(put(client, "x", versions[j], 0), HF_CONFLICT);
        assert_ok(hf_record_delete(client, "k", versions[i], 0));
    }
}

TEST_NEEDING("records", values_are_any_bytes_up_to_the_limit)
{
    hf_client *client = open_client(LONG_LEASE_MS);
    static unsigned char bytes[HF_VALUE_MAX + 1];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (unsigned char)(i * 7);
    const size_t sizes[] = {0, 1, 256, HF_VALUE_MAX};
    for (size_t i = 0; i < COUNT(sizes); i++) {
        assert_ok(hf_record_put(client, "k", bytes, sizes[i], HF_VERSION_ANY, 0, NULL));
        hf_record record;
        assert_ok(hf_record_get(client, "k", 0, &record));
        assert_int_equal(record.size, sizes[i]);
        assert_memory_equal(record.value, bytes, sizes[i]);
        free(record.value);
    }
    assert_status(hf_record_put(client, "k", bytes, sizeof bytes, HF_VERSION_ANY, 0, NULL),
                  HF_INVALID);
    assert_error_has("512 KiB");
}

TEST_NEEDING("records", keys_are_unrelated_to_each_other_and_to_locks)
{
    hf_client *client = open_client(LONG_LEASE_MS);
    take(client, "k", exclusive());
    const char *keys[] = {"k", "K", "k ", "k/k", "'", "é", "e"};
    for (size_t i = 0; i < COUNT(keys); i++)
        assert_ok(hf_record_put(client, keys[i], keys[i], strlen(keys[i]), 0, 0, NULL));
    assert_value(client, "k");
    assert_int_equal(count_claims(client, "k"), 1);
}

TEST_NEEDING("records", a_record_refuses_a_lower_fence_even_while_it_is_absent)
{
    hf_client *client = open_client(LONG_LEASE_MS);
    hf_record record;
    assert_status(hf_record_get(client, "k", 10, &record), HF_NOT_FOUND);
    assert_status(put(client, "x", HF_VERSION_ANY, 9), HF_FENCED);
    assert_ok(put(client, "ten", HF_VERSION_ABSENT, 10));

    int64_t version = assert_value(client, "ten");
    assert_ok(hf_record_get(client, "k", 11, &record));
    free(record.value);
    assert_int_equal(assert_value(client, "ten"), version); /* a fenced read is no write */
    assert_status(put(client, "x", version, 10), HF_FENCED);
    assert_status(hf_record_get(client, "k", 10, &record), HF_FENCED);
    assert_status(hf_record_delete(client, "k", version, 10), HF_FENCED);
    assert_ok(put(client, "unfenced", version, 0));
    assert_status(put(client, "x", HF_VERSION_ANY, 10), HF_FENCED);

    assert_ok(hf_record_delete(client, "k", HF_VERSION_ANY, INT64_MAX));
    assert_status(put(client, "x", HF_VERSION_ABSENT, INT64_MAX - 1), HF_FENCED);
    assert_ok(put(client, "last", HF_VERSION_ABSENT, INT64_MAX));
}

static hf_status add_one(const hf_record *current, const void **value, size_t *size, void *text)
{
    long count = current->value ? strtol(current->value, NULL, 10) : 0;
    *size = (size_t)snprintf(text, 24, "%ld", count + 1);
    *value = text;
    return count == 80 ? HF_CANCELLED : HF_OK;
}

static void *add_ten(void *client)
{
    char text[24];
    for (int i = 0; i < 10; i++)
        if (hf_record_update(client, "k", PATIENCE_MS, 0, add_one, text, NULL) != HF_OK)
            return strdup(hf_last_error());
    return NULL;
}

TEST_NEEDING("records", concurrent_updates_lose_nothing_and_a_callback_can_refuse)
{
    hf_client *client = open_client(LONG_LEASE_MS);
    run_threads(8, add_ten, client);
    char text[24];
    assert_status(hf_record_update(client, "k", PATIENCE_MS, 0, add_one, text, NULL), HF_CANCELLED);
    assert_value(client, "80");
}

static hf_status interfere(const hf_record *current, const void **value, size_t *size, void *client)
{
    (void)current;
    *value = "mine";
    *size = 4;
    return put(client, "theirs", HF_VERSION_ANY, 0);
}

TEST_NEEDING("records", an_update_that_always_conflicts_ends_at_its_deadline)
{
    hf_client *client = open_client(LONG_LEASE_MS);
    assert_status(hf_record_update(client, "k", 100, 0, interfere, client, NULL), HF_CONFLICT);
    assert_value(client, "theirs");
}
