#include "store/redis/wire/settings.h"

#include <string.h>

#include "base/text.h"
#include "store/tls_settings.h"

enum { DEFAULT_PORT = 6379, SENTINEL_PORT = 26379, REPLICAS_MAX = 1000 };

static hf_status read_database(struct hfi_redis *redis, const char *number)
{
    if (number && *number && (!hfi_parse_int(number, &redis->database) || redis->database < 0))
        return hfi_fail(HF_INVALID, "the database must be a number, as in redis://host/2");
    return HF_OK;
}

static hf_status read_hosts(const struct hfi_url *url, int port, struct hfi_redis_seeds *seeds)
{
    for (; seeds->count < url->host_count && *url->hosts[seeds->count].name; seeds->count++) {
        const struct hfi_host *host = &url->hosts[seeds->count];
        seeds->addresses[seeds->count] =
            (struct hfi_redis_address){host->name, host->port ? host->port : port};
    }
    if (seeds->count == 0 || seeds->count < url->host_count)
        return hfi_fail(HF_INVALID, "the URL needs a host, as in redis://localhost");
    return HF_OK;
}

static hf_status check_credentials(const char *user, bool has_password)
{
    if (user && !has_password) /* it may be a password, so it is not shown */
        return hfi_fail(HF_INVALID, "write credentials as :PASSWORD@host or USER:PASSWORD@host");
    return HF_OK;
}

static hf_status check_sentinel_credentials(const char *user, bool has_password)
{
    if (user && !has_password)
        return hfi_fail(HF_INVALID, "sentinel_user= needs sentinel_password=");
    return HF_OK;
}

static hf_status read_sentinel(struct hfi_redis *redis, struct hfi_url *url, const char *path,
                               struct hfi_redis_seeds *seeds)
{
    size_t length = strcspn(path, "/");
    if (length == 0 || length >= sizeof seeds->group)
        return hfi_fail(HF_INVALID,
                        "the URL needs the primary's name, of %d bytes at most, as in "
                        "redis+sentinel://host:26379/mymaster",
                        HF_NAME_MAX);
    memcpy(seeds->group, path, length);
    struct hfi_login_rules rules = {.sentinel = true, .check = check_sentinel_credentials};
    hf_status status = hfi_login_open(&redis->base, url, rules, &redis->sentinel_login);
    if (status == HF_OK)
        status = read_hosts(url, SENTINEL_PORT, seeds);
    return status == HF_OK && path[length] ? read_database(redis, path + length + 1) : status;
}

static hf_status read_servers(struct hfi_redis *redis, struct hfi_url *url,
                              struct hfi_redis_seeds *seeds)
{
    if (strstr(url->scheme, "+unix")) {
        if (url->host_count > 0 || *url->path != '/')
            return hfi_fail(HF_INVALID, "write a socket as redis+unix:///absolute/path");
        seeds->addresses[seeds->count++].host = url->path;
        return read_database(redis, hfi_url_take(url, "db"));
    }
    const char *path = url->path + (*url->path == '/');
    if (strstr(url->scheme, "+sentinel"))
        return read_sentinel(redis, url, path, seeds);
    hf_status status = read_hosts(url, DEFAULT_PORT, seeds);
    return status == HF_OK ? read_database(redis, path) : status;
}

static hf_status read_safety(struct hfi_redis *redis, struct hfi_url *url)
{
    const char *replicas = hfi_url_take(url, "replicas");
    redis->replicas = HFI_REDIS_ALL_ONLINE;
    if (replicas && (!hfi_parse_int(replicas, &redis->replicas) || redis->replicas < 0 ||
                     redis->replicas > REPLICAS_MAX))
        return hfi_fail(HF_INVALID, "replicas= must be a number from 0 to %d", REPLICAS_MAX);
    return hfi_url_take_duration(url, "restart_wait", &redis->restart_wait_ms);
}

static hf_status read_tls(struct hfi_redis *redis, struct hfi_url *url)
{
    bool wanted = strncmp(url->scheme, "rediss", 6) == 0 || strcmp(url->scheme, "valkeys") == 0;
    struct hfi_tls_rules rules = {.wanted = wanted, .schemes = "rediss:// or rediss+sentinel://"};
    return hfi_tls_client_open(&redis->tls, url, rules);
}

hf_status hfi_redis_read_url(struct hfi_redis *redis, struct hfi_url *url,
                             struct hfi_redis_seeds *seeds)
{
    *seeds = (struct hfi_redis_seeds){0};
    struct hfi_login_rules rules = {.check = check_credentials};
    hf_status status = hfi_login_open(&redis->base, url, rules, &redis->login);
    if (status == HF_OK)
        status = read_servers(redis, url, seeds);
    if (status == HF_OK)
        status = read_safety(redis, url);
    return status == HF_OK ? read_tls(redis, url) : status;
}
