#include "store/kubernetes/clocks.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/fork_gate.h"
#include "base/process.h"
#include "base/text.h"

static bool hash_file(uint64_t *hash, const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    char text[256];
    ssize_t size = read(fd, text, sizeof text);
    close(fd);
    if (size > 0)
        *hash = hfi_hash(*hash, text, (size_t)size);
    return size > 0;
}

void hfi_kube_name_clock(char id[KUBE_CLOCK_SIZE])
{
    uint64_t hash = 0;
    if (!hash_file(&hash, "/proc/sys/kernel/random/boot_id"))
        hash = hfi_random();
    /* A time namespace shifts the clock. Kernels that have none lack this file. */
    hash_file(&hash, "/proc/self/timens_offsets");
    snprintf(id, KUBE_CLOCK_SIZE, "%016" PRIx64, hash);
}

void hfi_kube_note_date(struct kube_store *kube, int64_t unix_s)
{
    /* Date has whole seconds, so the highest of the estimates that agree is the best. */
    int64_t boot_ms = unix_s * 1000 - hfi_now() / HFI_MS;
    int64_t before = kube->server_boot_ms;
    if (boot_ms > before || boot_ms < before - 1000)
        kube->server_boot_ms = boot_ms;
}

int64_t hfi_kube_server_ms(const struct kube_store *kube)
{
    return hfi_max(kube->server_boot_ms + hfi_now() / HFI_MS, 0);
}

void hfi_kube_format_time(char text[KUBE_TIME_SIZE], int64_t unix_ms)
{
    struct tm parts = {0};
    hfi_hold_forks(); /* the C library locks its time zone */
    gmtime_r(&(time_t){(time_t)(unix_ms / 1000)}, &parts);
    hfi_allow_forks();
    snprintf(text, KUBE_TIME_SIZE, "%04d-%02d-%02dT%02d:%02d:%02d.%03d000Z", parts.tm_year + 1900,
             parts.tm_mon + 1, parts.tm_mday, parts.tm_hour, parts.tm_min, parts.tm_sec,
             (int)(unix_ms % 1000));
}

int64_t hfi_kube_parse_time(const char *text)
{
    struct tm parts = {0};
    const char *rest = text ? strptime(text, "%Y-%m-%dT%H:%M:%S", &parts) : NULL;
    if (!rest)
        return -1;
    hfi_hold_forks();
    int64_t ms = (int64_t)timegm(&parts) * 1000;
    hfi_allow_forks();
    if (*rest++ == '.')
        for (int64_t place = 100; place > 0 && *rest >= '0' && *rest <= '9'; place /= 10)
            ms += (*rest++ - '0') * place;
    return hfi_max(ms, -1);
}
