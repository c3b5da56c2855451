#include "store/sql/peers/owner.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"

enum { MARK_LENGTH = sizeof HFI_OWNER_MARK - 1, HALF_ID = 16, HALF_ID_DIGITS = 11 };

static const char digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz-_";

static char *put_number(char *at, uint64_t number, size_t width)
{
    for (size_t i = width; i-- > 0; number /= 64)
        at[i] = digits[number % 64];
    return at + width;
}

static uint64_t get_number(const char *at, size_t width)
{
    uint64_t number = 0;
    for (size_t i = 0; i < width; i++)
        number = number * 64 + (uint64_t)(strchr(digits, at[i]) - digits);
    return number;
}

/* Adds a space and as many whole characters as fit, escaping all that is not plain ASCII. */
static char *put_field(char *at, const char *end, const char *field)
{
    if (at < end)
        *at++ = ' ';
    while (field && *field) {
        size_t size = 1;
        while (((unsigned char)field[size] & 0xc0) == 0x80)
            size++;
        bool plain = size == 1 && *field >= ' ' && *field <= '~' && *field != '%';
        if ((size_t)(end - at) < (plain ? 1 : 3 * size))
            break;
        if (plain)
            *at++ = *field++;
        for (; !plain && size > 0; size--)
            at += sprintf(at, "%%%02X", (unsigned char)*field++);
    }
    return at;
}

void hfi_owner_write(char text[HFI_OWNER_SIZE], const struct hfi_owner *owner, size_t length)
{
    char *at = stpcpy(text, HFI_OWNER_MARK);
    for (size_t start = 0; start < HFI_CLAIM_ID_LENGTH; start += HALF_ID) {
        char half[HALF_ID + 1] = "";
        memcpy(half, owner->id + start, HALF_ID);
        at = put_number(at, strtoull(half, NULL, 16), HALF_ID_DIGITS);
    }
    at = put_number(at, (uint64_t)owner->token, HFI_OWNER_TOKEN_END - HFI_OWNER_ID_END);
    *at++ = (char)owner->state;

    const char *end = text + (length < HFI_OWNER_SIZE ? length : HFI_OWNER_SIZE - 1);
    char numbers[48];
    snprintf(numbers, sizeof numbers, "%" PRId64 " %" PRId64, owner->at_least_ms, owner->pid);
    const char *fields[] = {numbers, owner->host, owner->user, owner->label};
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++)
        at = put_field(at, end, fields[i]);
    *at = '\0';
}

static const char *get_field(char **rest, const char *separators)
{
    char *field = strsep(rest, separators);
    return field && hfi_percent_decode(field) ? field : "";
}

static int64_t get_decimal(char **rest)
{
    int64_t number;
    return hfi_parse_int(get_field(rest, " "), &number) ? hfi_max(number, 0) : 0;
}

void hfi_owner_read(struct hfi_owner *owner, char *text)
{
    *owner = (struct hfi_owner){.host = "", .user = "", .label = ""};
    if (!text || strncmp(text, HFI_OWNER_MARK, MARK_LENGTH) != 0 ||
        strspn(text + MARK_LENGTH, digits) != HFI_OWNER_HEAD_LENGTH - MARK_LENGTH)
        return;
    char state = text[HFI_OWNER_TOKEN_END];
    owner->state = state == '0' || state == '1' ? HFI_OWNER_HELD
                   : state == HFI_OWNER_PENDING ? HFI_OWNER_PENDING
                                                : HFI_OWNER_RELEASED;
    snprintf(owner->id, sizeof owner->id, "%016" PRIx64 "%016" PRIx64,
             get_number(text + MARK_LENGTH, HALF_ID_DIGITS),
             get_number(text + MARK_LENGTH + HALF_ID_DIGITS, HALF_ID_DIGITS));
    owner->token =
        (int64_t)get_number(text + HFI_OWNER_ID_END, HFI_OWNER_TOKEN_END - HFI_OWNER_ID_END);
    char *rest = text[HFI_OWNER_HEAD_LENGTH] ? text + HFI_OWNER_HEAD_LENGTH + 1 : NULL;
    owner->at_least_ms = hfi_min(get_decimal(&rest), HF_LEASE_MAX_MS);
    owner->pid = get_decimal(&rest);
    owner->host = get_field(&rest, " ");
    owner->user = get_field(&rest, " ");
    owner->label = get_field(&rest, "");
}
