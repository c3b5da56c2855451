#include "store/redis/topology/request.h"

#include <string.h>

void hfi_redis_add_bytes(struct hfi_redis_request *request, const void *bytes, size_t size)
{
    request->words[request->count] = bytes;
    request->sizes[request->count++] = size;
}

void hfi_redis_add(struct hfi_redis_request *request, const char *word)
{
    hfi_redis_add_bytes(request, word, strlen(word));
}

void hfi_redis_add_int(struct hfi_redis_request *request, int64_t number)
{
    char *text = request->numbers[request->number_count++];
    hfi_redis_add_bytes(request, text, (size_t)(hfi_redis_print_int(text, number) - text));
}

void hfi_redis_command(struct hfi_redis_request *request, const char *name, const char *key)
{
    request->key = key;
    request->script = NULL;
    request->server = NULL;
    request->more = NULL;
    request->lease_ms = 0;
    request->count = request->number_count = 0;
    request->reply = NULL;
    hfi_redis_add(request, name);
    if (key)
        hfi_redis_add(request, key);
}

void hfi_redis_long_script(struct hfi_redis_request *request, const struct hfi_redis_script *script,
                           size_t key_count, const char *key, const struct hfi_redis_words *words)
{
    hfi_redis_command(request, "EVALSHA", NULL);
    request->key = key;
    request->script = script;
    hfi_redis_add(request, script->sha1);
    hfi_redis_add_int(request, (int64_t)key_count);
    request->more = words;
}

void hfi_redis_script(struct hfi_redis_request *request, const struct hfi_redis_script *script,
                      int key_count, const char *key)
{
    hfi_redis_long_script(request, script, (size_t)key_count, key, NULL);
    hfi_redis_add(request, key);
}
