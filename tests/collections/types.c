/* What each type of collection does. */
#include "elements.h"

static int join(const void *data, size_t size, void *text)
{
    strncat(text, data, size);
    return 0;
}

static const char *range(hf_client *client, int64_t first, int64_t last)
{
    static char text[64];
    *text = '\0';
    assert_ok(hf_list_range(client, "c", first, last, join, text));
    return text;
}

static hf_client *with_list(const char *letters)
{
    hf_client *client = open_client(0);
    for (; *letters; letters++)
        assert_ok(hf_list_append(client, "c", letters, 1));
    return client;
}

TEST(a_queue_is_pushed_popped_and_peeked_at_either_end)
{
    hf_client *client = open_client(0);
    assert_ok(hf_queue_push(client, "c", HF_BACK, TEXT("b")));
    assert_ok(hf_queue_push(client, "c", HF_BACK, TEXT("c")));
    assert_ok(hf_queue_push(client, "c", HF_FRONT, TEXT("a")));
    assert_element(hf_queue_peek(client, "c", HF_FRONT, &element), "a");
    assert_element(hf_queue_peek(client, "c", HF_BACK, &element), "c");
    assert_number(hf_queue_length(client, "c", &number), 3);
    assert_element(hf_queue_pop(client, "c", HF_BACK, HF_TRY, NULL, &element), "c");
    assert_element(hf_queue_pop(client, "c", HF_FRONT, HF_FOREVER, NULL, &element), "a");
    assert_element(hf_queue_pop(client, "c", HF_FRONT, -1, NULL, &element), "b");

    hf_element none = {&none, 1};
    assert_status(hf_queue_pop(client, "c", HF_FRONT, HF_TRY, NULL, &none), HF_NOT_FOUND);
    assert_null(none.data);
    assert_status(hf_queue_peek(client, "c", HF_BACK, &none), HF_NOT_FOUND);
    assert_error_has("'c' is empty");
    assert_number(hf_queue_length(client, "c", &number), 0);
}

TEST(a_list_is_changed_by_index_even_among_equal_elements)
{
    hf_client *client = with_list("aaa");
    assert_ok(hf_list_insert(client, "c", 2, TEXT("b")));
    assert_ok(hf_list_insert(client, "c", 0, TEXT("<")));
    assert_ok(hf_list_insert(client, "c", 5, TEXT(">")));
    assert_ok(hf_list_insert(client, "c", -1, TEXT("c")));
    assert_string_equal(range(client, 0, -1), "<aabac>");
    assert_ok(hf_list_remove_at(client, "c", -3));
    assert_ok(hf_list_set(client, "c", -1, TEXT("a")));
    assert_string_equal(range(client, 0, -1), "<aabca");
    assert_ok(hf_list_remove(client, "c", TEXT("a")));
    assert_string_equal(range(client, 0, -1), "<abca");
    assert_element(hf_list_get(client, "c", -2, &element), "c");
    assert_number(hf_list_length(client, "c", &number), 5);
}

TEST(an_index_outside_the_list_is_not_found_and_changes_nothing)
{
    hf_client *client = with_list("ab");
    const int64_t outside[] = {3, -3, INT64_MAX, INT64_MIN};
    for (size_t i = 0; i < COUNT(outside); i++) {
        assert_status(hf_list_get(client, "c", outside[i], &(hf_element){0}), HF_NOT_FOUND);
        assert_status(hf_list_set(client, "c", outside[i], TEXT("x")), HF_NOT_FOUND);
        assert_status(hf_list_insert(client, "c", outside[i], TEXT("x")), HF_NOT_FOUND);
        assert_status(hf_list_remove_at(client, "c", outside[i]), HF_NOT_FOUND);
    }
    assert_status(hf_list_remove(client, "c", TEXT("x")), HF_NOT_FOUND);
    assert_string_equal(range(client, 0, -1), "ab");

    assert_status(hf_list_set(client, "new", 0, TEXT("x")), HF_NOT_FOUND);
    assert_ok(hf_list_insert(client, "new", 0, TEXT("x")));
    assert_ok(hf_list_remove_at(client, "new", 0));
    assert_number(hf_list_length(client, "new", &number), 0);
}

TEST(a_range_includes_its_ends_as_far_as_the_list_has_them)
{
    hf_client *client = with_list("abcde");
    assert_string_equal(range(client, 1, 3), "bcd");
    assert_string_equal(range(client, -2, -1), "de");
    assert_string_equal(range(client, INT64_MIN, INT64_MAX), "abcde");
    assert_string_equal(range(client, 3, 1), "");
    assert_string_equal(range(client, 0, -6), "");
    assert_string_equal(range(client, INT64_MAX, INT64_MAX), "");
}

static int append_again(const void *data, size_t size, void *client)
{
    return hf_list_append(client, "c", data, size) != HF_OK;
}

static int stop(const void *data, size_t size, void *text)
{
    return !join(data, size, text);
}

TEST(a_visitor_may_stop_or_use_the_client)
{
    hf_client *client = with_list("ab");
    assert_ok(hf_list_range(client, "c", 0, -1, append_again, client));
    assert_string_equal(range(client, 0, -1), "abab");
    char text[8] = "";
    assert_ok(hf_list_range(client, "c", 0, -1, stop, text));
    assert_string_equal(text, "a");
}

TEST(a_set_holds_each_member_once)
{
    hf_client *client = open_client(0);
    int added;
    assert_ok(hf_set_add(client, "c", TEXT("a"), &added));
    assert_true(added);
    assert_ok(hf_set_add(client, "c", TEXT("a"), &added));
    assert_false(added);
    assert_ok(hf_set_add(client, "c", TEXT("A"), NULL));
    assert_number(hf_set_size(client, "c", &number), 2);
    assert_ok(hf_set_contains(client, "c", TEXT("a")));
    assert_ok(hf_set_remove(client, "c", TEXT("a")));
    assert_status(hf_set_contains(client, "c", TEXT("a")), HF_NOT_FOUND);
    assert_status(hf_set_remove(client, "c", TEXT("a")), HF_NOT_FOUND);
    char text[8] = "";
    assert_ok(hf_set_members(client, "c", join, text));
    assert_string_equal(text, "A");
}

static int join_entry(const void *key, size_t key_size, const void *value, size_t size, void *text)
{
    return join(key, key_size, text) || join(value, size, text);
}

TEST(a_map_replaces_a_value_unless_asked_to_keep_it)
{
    hf_client *client = open_client(0);
    assert_ok(hf_map_put_if_absent(client, "c", TEXT("k"), TEXT("1")));
    assert_status(hf_map_put_if_absent(client, "c", TEXT("k"), TEXT("2")), HF_CONFLICT);
    assert_element(hf_map_get(client, "c", TEXT("k"), &element), "1");
    assert_ok(hf_map_put(client, "c", TEXT("k"), TEXT("3")));
    assert_ok(hf_map_put(client, "c", NULL, 0, NULL, 0));
    assert_number(hf_map_size(client, "c", &number), 2);
    assert_element(hf_map_get(client, "c", TEXT(""), &element), "");
    assert_ok(hf_map_remove(client, "c", TEXT("")));
    assert_status(hf_map_remove(client, "c", TEXT("")), HF_NOT_FOUND);
    assert_status(hf_map_get(client, "c", TEXT(""), &(hf_element){0}), HF_NOT_FOUND);
    char text[8] = "";
    assert_ok(hf_map_entries(client, "c", join_entry, text));
    assert_string_equal(text, "k3");
}

TEST(keys_with_the_same_digest_are_told_apart)
{
    const char *one = "8yn0iYCKYHlIj4-BwPqk"; /* the two have the same 64-bit FNV-1a hash */
    const char *other = "GReLUrM4wMqfg9yzV3KQ";
    hf_client *client = open_client(0);
    assert_ok(hf_map_put(client, "m", TEXT(one), TEXT("1")));
    assert_status(hf_map_get(client, "m", TEXT(other), &(hf_element){0}), HF_NOT_FOUND);
    assert_status(hf_map_remove(client, "m", TEXT(other)), HF_NOT_FOUND);
    assert_ok(hf_map_put_if_absent(client, "m", TEXT(other), TEXT("2")));
    assert_ok(hf_map_remove(client, "m", TEXT(one)));
    assert_ok(hf_map_put(client, "m", TEXT(one), TEXT("3")));
    assert_ok(hf_map_put(client, "m", TEXT(one), TEXT("4")));
    assert_element(hf_map_get(client, "m", TEXT(other), &element), "2");
    assert_element(hf_map_get(client, "m", TEXT(one), &element), "4");
    assert_number(hf_map_size(client, "m", &number), 2);

    assert_ok(hf_list_append(client, "c", TEXT(one)));
    assert_status(hf_list_remove(client, "c", TEXT(other)), HF_NOT_FOUND);
}

TEST(a_counter_starts_at_zero_and_is_exact_in_64_bits)
{
    hf_client *client = open_client(0);
    assert_number(hf_counter_get(client, "c", &number), 0);
    assert_number(hf_counter_compare_and_set(client, "c", 0, INT64_MAX - 2, &number), 0);
    assert_number(hf_counter_add(client, "c", 1, &number), INT64_MAX - 1);
    int64_t found;
    assert_status(hf_counter_compare_and_set(client, "c", INT64_MAX, 0, &found), HF_CONFLICT);
    assert_int_equal(found, INT64_MAX - 1);
    assert_ok(hf_counter_set(client, "c", -5));
    assert_number(hf_counter_add(client, "c", -1, &number), -6);
}

TEST(overflow_is_an_error_that_leaves_the_counter_alone)
{
    hf_client *client = open_client(0);
    const int64_t cases[][2] = {{INT64_MAX, 1}, {INT64_MIN, -1}, {-1, INT64_MIN}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_ok(hf_counter_set(client, "c", cases[i][0]));
        assert_status(hf_counter_add(client, "c", cases[i][1], NULL), HF_INVALID);
        assert_error_has("overflow");
        assert_number(hf_counter_get(client, "c", &number), cases[i][0]);
    }
}

TEST(elements_are_any_bytes_up_to_the_limit)
{
    static unsigned char bytes[HF_VALUE_MAX + 1];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (unsigned char)(i * 7);
    hf_client *client = open_client(0);
    assert_status(hf_list_append(client, "c", bytes, sizeof bytes), HF_INVALID);
    assert_error_has("512 KiB");
    assert_status(hf_map_put(client, "m", bytes, sizeof bytes, "", 0), HF_INVALID);

    assert_ok(hf_list_append(client, "c", bytes, HF_VALUE_MAX));
    assert_ok(hf_list_insert(client, "c", 0, bytes, HF_VALUE_MAX));
    assert_ok(hf_map_put(client, "m", bytes, HF_VALUE_MAX, bytes, HF_VALUE_MAX));
    assert_ok(hf_list_append(client, "c", bytes, HF_VALUE_MAX));
    hf_element read[4];
    assert_ok(hf_queue_pop(client, "c", HF_BACK, HF_TRY, NULL, &read[3]));
    assert_ok(hf_list_get(client, "c", 0, &read[0]));
    assert_ok(hf_list_get(client, "c", 1, &read[1]));
    assert_ok(hf_map_get(client, "m", bytes, HF_VALUE_MAX, &read[2]));
    for (size_t i = 0; i < COUNT(read); i++) {
        assert_int_equal(read[i].size, HF_VALUE_MAX);
        assert_memory_equal(read[i].data, bytes, HF_VALUE_MAX);
        free(read[i].data);
    }
}

TEST(a_name_of_another_type_is_refused_and_left_alone)
{
    hf_client *client = with_list("a");
    assert_status(hf_counter_set(client, "c", 1), HF_INVALID);
    assert_error_has("c' holds a queue or list, not a counter");
    assert_status(hf_set_add(client, "c", TEXT("x"), NULL), HF_INVALID);
    assert_error_has("not a set");
    assert_status(hf_map_entries(client, "c", join_entry, NULL), HF_INVALID);
    assert_error_has("not a map");
    assert_string_equal(range(client, 0, -1), "a");

    assert_ok(hf_counter_set(client, "n", 1));
    assert_status(hf_queue_pop(client, "n", HF_FRONT, HF_FOREVER, NULL, &(hf_element){0}),
                  HF_INVALID);
    assert_error_has("n' holds a counter");
}

TEST(a_name_is_free_for_another_type_once_it_is_emptied_and_after_a_refused_write)
{
    hf_client *client = with_list("");
    assert_ok(hf_list_append(client, "c", NULL, 0));
    assert_element(hf_queue_pop(client, "c", HF_FRONT, HF_TRY, NULL, &element), "");
    assert_ok(hf_set_add(client, "c", TEXT("x"), NULL));
    assert_ok(hf_set_remove(client, "c", TEXT("x")));
    assert_status(hf_list_insert(client, "c", 1, TEXT("x")), HF_NOT_FOUND);
    assert_status(hf_counter_compare_and_set(client, "c", 1, 2, NULL), HF_CONFLICT);
    assert_ok(hf_map_put(client, "c", TEXT("k"), TEXT("v")));
    assert_ok(hf_map_remove(client, "c", TEXT("k")));
    assert_ok(hf_counter_set(client, "c", 0));
    assert_status(hf_list_append(client, "c", TEXT("x")), HF_INVALID);
}

TEST(bad_arguments_are_refused_before_anything_is_taken)
{
    hf_client *client = with_list("a");
    hf_element element;
    assert_status(hf_queue_pop(client, "c", HF_FRONT, HF_TRY, NULL, NULL), HF_INVALID);
    assert_status(hf_queue_pop(client, "c", (hf_end)2, HF_TRY, NULL, &element), HF_INVALID);
    assert_status(hf_queue_pop(NULL, "c", HF_FRONT, HF_TRY, NULL, &element), HF_INVALID);
    assert_status(hf_queue_push(client, "", HF_BACK, TEXT("x")), HF_INVALID);
    assert_status(hf_queue_push(client, NULL, HF_BACK, TEXT("x")), HF_INVALID);
    assert_status(hf_queue_push(client, "c", HF_BACK, NULL, 1), HF_INVALID);
    assert_status(hf_list_length(client, "c", NULL), HF_INVALID);
    assert_status(hf_list_range(client, "c", 0, -1, NULL, NULL), HF_INVALID);
    assert_string_equal(range(client, 0, -1), "a");
}
