#include "store/kubernetes/names.h"

#include <openssl/sha.h>
#include <stdio.h>

#include "base/config.h"
#include "base/fork_gate.h"

#define SUFFIX ".holdfast"

enum { HINT_MAX = 40, DIGEST_BYTES = 16 };

static bool is_plain(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9');
}

bool hfi_kube_is_label(const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (!is_plain(text[i]) && (text[i] != '-' || i == 0 || i == length - 1))
            return false;
    return length > 0;
}

static bool stands_for_itself(const char *lock)
{
    const char *last_dot = strrchr(lock, '.');
    if (strlen(lock) >= KUBE_NAME_SIZE || (last_dot && strcmp(last_dot, SUFFIX) == 0))
        return false;
    for (const char *label = lock;; label++) {
        size_t length = strcspn(label, ".");
        if (!hfi_kube_is_label(label, length))
            return false;
        label += length;
        if (!*label)
            return true;
    }
}

/* As much of the name as helps a reader of `kubectl get lease`. It is empty or ends in a hyphen. */
static char *write_hint(char *start, const char *lock)
{
    char *end = start;
    for (; *lock && end < start + HINT_MAX; lock++) {
        char c = (char)(*lock >= 'A' && *lock <= 'Z' ? *lock - 'A' + 'a' : *lock);
        if (is_plain(c))
            *end++ = c;
        else if (end > start && end[-1] != '-')
            *end++ = '-';
    }
    if (end > start && end[-1] != '-')
        *end++ = '-';
    return end;
}

hf_status hfi_kube_name(const struct kube_store *kube, const char *lock, struct kube_name *name)
{
    name->lock = lock;
    const char *space = kube->base.space;
    if (strcmp(space, HFI_DEFAULT_NAMESPACE) == 0 && stands_for_itself(lock)) {
        stpcpy(name->object, lock);
        return HF_OK;
    }
    char both[2 * (HF_NAME_MAX + 1)];
    snprintf(both, sizeof both, "%s\n%s", space, lock); /* neither has a line break */
    unsigned char digest[SHA256_DIGEST_LENGTH];
    hfi_hold_forks();
    bool hashed = SHA256((const unsigned char *)both, strlen(both), digest) != NULL;
    hfi_allow_forks();
    if (!hashed)
        return hfi_no_memory();

    char *end = write_hint(name->object, lock);
    for (size_t i = 0; i < DIGEST_BYTES; i++)
        end += snprintf(end, 3, "%02x", digest[i]);
    stpcpy(end, SUFFIX);
    return HF_OK;
}
