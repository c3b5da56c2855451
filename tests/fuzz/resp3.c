/* The rewriting of RESP3 as RESP2. The input serves twice: as any bytes that a server may send, and
 * as the recipe for a valid stream, whose rewriting is known. */
#include "store/redis/wire/resp3.h"

#include "fuzz.h"

/* A reader that is never asked for a reply keeps all that it is fed. */
static redisReader *rewrite(const char *bytes, size_t size, size_t piece)
{
    redisReader *reader = redisReaderCreate();
    require(reader);
    struct hfi_redis_resp3 stream = {0};
    for (size_t at = 0; at < size; at += piece)
        require(hfi_redis_resp3_feed(&stream, reader, bytes + at,
                                     piece < size - at ? piece : size - at));
    return reader;
}

static void require_rewriting(const char *bytes, size_t size, size_t piece, const char *wanted,
                              size_t wanted_size)
{
    redisReader *reader = rewrite(bytes, size, piece);
    require(reader->len == wanted_size && memcmp(reader->buf, wanted, wanted_size) == 0);
    redisReaderFree(reader);
}

/* A byte of the recipe gives a type and a number, and a string takes the bytes that follow. */
static void write_both(const uint8_t *recipe, size_t size, FILE *resp3, FILE *resp2)
{
    for (size_t at = 0; at < size;) {
        char type = "$*>%_:+-"[recipe[at] % 8];
        size_t number = recipe[at++] / 8;
        if (type == '_') {
            fputs(number % 2 ? "_\r\n" : "$-1\r\n", resp3);
            fputs("$-1\r\n", resp2);
            continue;
        }
        if (type == '$' && number > size - at)
            number = size - at;
        fprintf(resp3, "%c%zu\r\n", type, number);
        fprintf(resp2, "%c%zu\r\n", strchr(">%", type) ? '*' : type,
                type == '%' ? 2 * number : number);
        if (type != '$')
            continue;
        for (int i = 0; i < 2; i++) {
            fwrite(recipe + at, 1, number, i ? resp2 : resp3);
            fputs("\r\n", i ? resp2 : resp3);
        }
        at += number;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    size_t piece = 1 + data[size - 1] % 16;
    redisReader *whole = rewrite((const char *)data, size, size);
    require_rewriting((const char *)data, size, piece, whole->buf, whole->len);
    redisReaderFree(whole);

    char *sent, *wanted;
    size_t sent_size, wanted_size;
    FILE *resp3 = open_memstream(&sent, &sent_size);
    FILE *resp2 = open_memstream(&wanted, &wanted_size);
    require(resp3 && resp2);
    write_both(data, size, resp3, resp2);
    require(fclose(resp3) == 0 && fclose(resp2) == 0);
    require_rewriting(sent, sent_size, piece, wanted, wanted_size);
    free(sent);
    free(wanted);
    return 0;
}
