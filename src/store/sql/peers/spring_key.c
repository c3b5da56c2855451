/* MD5 is written out, as in RFC 1321, because the servers' and OpenSSL's are refused in FIPS mode.
 * It only names a row. */
#include "store/sql/peers/spring_key.h"

#include <holdfast.h>
#include <stdio.h>
#include <string.h>

enum { BLOCK_SIZE = 64, LENGTH_SIZE = 8, DIGEST_SIZE = 16 };

static const char form[] = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";

static const uint32_t sines[64] = {
    0xd76aa478, 0xe8c7b756, 0x242070db, 0xc1bdceee, 0xf57c0faf, 0x4787c62a, 0xa8304613, 0xfd469501,
    0x698098d8, 0x8b44f7af, 0xffff5bb1, 0x895cd7be, 0x6b901122, 0xfd987193, 0xa679438e, 0x49b40821,
    0xf61e2562, 0xc040b340, 0x265e5a51, 0xe9b6c7aa, 0xd62f105d, 0x02441453, 0xd8a1e681, 0xe7d3fbc8,
    0x21e1cde6, 0xc33707d6, 0xf4d50d87, 0x455a14ed, 0xa9e3e905, 0xfcefa3f8, 0x676f02d9, 0x8d2a4c8a,
    0xfffa3942, 0x8771f681, 0x6d9d6122, 0xfde5380c, 0xa4beea44, 0x4bdecfa9, 0xf6bb4b60, 0xbebfbc70,
    0x289b7ec6, 0xeaa127fa, 0xd4ef3085, 0x04881d05, 0xd9d4d039, 0xe6db99e5, 0x1fa27cf8, 0xc4ac5665,
    0xf4292244, 0x432aff97, 0xab9423a7, 0xfc93a039, 0x655b59c3, 0x8f0ccc92, 0xffeff47d, 0x85845dd1,
    0x6fa87e4f, 0xfe2ce6e0, 0xa3014314, 0x4e0811a1, 0xf7537e82, 0xbd3af235, 0x2ad7d2bb, 0xeb86d391};

static void digest_block(uint32_t state[4], const unsigned char *block)
{
    static const struct {
        size_t first_word, stride;
        unsigned shifts[4];
    } rounds[] = {{0, 1, {7, 12, 17, 22}},
                  {1, 5, {5, 9, 14, 20}},
                  {5, 3, {4, 11, 16, 23}},
                  {0, 7, {6, 10, 15, 21}}};
    uint32_t a = state[0];
    uint32_t b = state[1];
    uint32_t c = state[2];
    uint32_t d = state[3];
    for (size_t step = 0; step < 64; step++) {
        size_t round = step / 16;
        const uint32_t mixes[] = {(b & c) | (~b & d), (d & b) | (~d & c), b ^ c ^ d, c ^ (b | ~d)};
        const unsigned char *word =
            block + 4 * ((rounds[round].first_word + rounds[round].stride * step) % 16);
        uint32_t sum = a + mixes[round] + sines[step];
        for (unsigned i = 0; i < 4; i++)
            sum += (uint32_t)word[i] << 8 * i;
        unsigned shift = rounds[round].shifts[step % 4];
        a = d;
        d = c;
        c = b;
        b += sum << shift | sum >> (32 - shift);
    }
    state[0] += a;
    state[1] += b;
    state[2] += c;
    state[3] += d;
}

static void md5(unsigned char digest[DIGEST_SIZE], const char *name)
{
    unsigned char message[HF_NAME_MAX + LENGTH_SIZE + BLOCK_SIZE] = {0};
    size_t size = strnlen(name, HF_NAME_MAX);
    memcpy(message, name, size);
    message[size] = 0x80;
    size_t padded = ((size + LENGTH_SIZE) / BLOCK_SIZE + 1) * BLOCK_SIZE;
    for (size_t i = 0; i < LENGTH_SIZE; i++)
        message[padded - LENGTH_SIZE + i] = (unsigned char)((uint64_t)size * 8 >> 8 * i);
    uint32_t state[] = {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476};
    for (size_t at = 0; at < padded; at += BLOCK_SIZE)
        digest_block(state, message + at);
    for (size_t i = 0; i < DIGEST_SIZE; i++)
        digest[i] = (unsigned char)(state[i / 4] >> 8 * (i % 4));
}

bool hfi_is_uuid(const char *name)
{
    if (strlen(name) != strlen(form))
        return false;
    for (size_t i = 0; form[i]; i++)
        if (!strchr(form[i] == '-' ? "-" : "0123456789abcdefABCDEF", name[i]))
            return false;
    return true;
}

void hfi_spring_key(char key[HFI_SPRING_KEY_SIZE], const char *name)
{
    if (hfi_is_uuid(name)) {
        for (size_t i = 0; i < HFI_SPRING_KEY_SIZE; i++)
            key[i] = (char)(name[i] >= 'A' && name[i] <= 'F' ? name[i] - 'A' + 'a' : name[i]);
        return;
    }
    unsigned char digest[DIGEST_SIZE];
    md5(digest, name);
    digest[6] = (digest[6] & 0x0f) | 0x30; /* the version */
    digest[8] = (digest[8] & 0x3f) | 0x80; /* the variant */
    for (size_t i = 0, at = 0; i < DIGEST_SIZE; i++, at += 2) {
        if (form[at] == '-')
            key[at++] = '-';
        snprintf(key + at, 3, "%02x", digest[i]);
    }
}
