#include "store/redis/topology/request.h"

#include <inttypes.h>
#include <stdio.h>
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
    snprintf(text, sizeof *request->numbers, "%" PRId64, number);
    hfi_redis_add(request, text);
}

void hfi_redis_command(struct hfi_redis_request *request, const char *name, const char *key)
{
    request->key = key;
    request->script = NULL;
    request->server = NULL;
    request->lease_ms = 0;
    request->count = request->number_count = 0;
    request->reply = NULL;
    hfi_redis_add(request, name);
    if (key)
        hfi_redis_add(request, key);
}

void hfi_redis_script(struct hfi_redis_request *request, const struct hfi_redis_script *script,
                      int key_count, const char *key)
{
    hfi_redis_command(request, "EVALSHA", NULL);
    request->key = key;
    request->script = script;
    hfi_redis_add(request, script->sha1);
    hfi_redis_add_int(request, key_count);
    hfi_redis_add(request, key);
}
