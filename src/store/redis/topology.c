#include "store/redis/topology.h"

#include <stdlib.h>
#include <string.h>

#include "core/text.h"
#include "store/net.h"

/* With the watchdog's and the listener's, that makes eight connections at most. */
enum { POOL_SIZE = 6, DEFAULT_PORT = 6379 };

struct hfi_redis_topology {
    struct hfi_redis_node primary;
};

static hf_status connect_node(struct hfi_pool *pool, void **connection, const struct hfi_call *call)
{
    struct hfi_redis_node *node = (struct hfi_redis_node *)pool;
    struct hfi_redis_connection *made;
    hf_status status = hfi_redis_connect(hfi_redis_of(pool->store), &node->address, &made, call);
    *connection = made;
    return status;
}

static bool is_alive(void *connection)
{
    return !hfi_readable(((struct hfi_redis_connection *)connection)->fd);
}

static void disconnect(void *connection)
{
    hfi_redis_disconnect(connection);
}

static const struct hfi_pool_ops pool_ops = {connect_node, is_alive, disconnect};

static hf_status parse_database(struct hfi_redis *redis, const char *number)
{
    if (number && *number && (!hfi_parse_int(number, &redis->database) || redis->database < 0))
        return hfi_fail(HF_INVALID, "the database must be a number, as in redis://host/2");
    return HF_OK;
}

static hf_status parse_address(struct hfi_redis *redis, struct hfi_url *url,
                               struct hfi_redis_address *address)
{
    if (strcmp(url->scheme, "redis+unix") == 0) {
        if (url->host_count > 0 || *url->path != '/')
            return hfi_fail(HF_INVALID, "write a socket as redis+unix:///absolute/path");
        *address = (struct hfi_redis_address){.host = url->path};
        return parse_database(redis, hfi_url_take(url, "db"));
    }
    if (strcmp(url->scheme, "redis") != 0 && strcmp(url->scheme, "valkey") != 0)
        return hfi_fail(HF_UNSUPPORTED, "the scheme %s is not supported", url->scheme);
    if (url->host_count != 1 || !*url->hosts[0].name)
        return hfi_fail(HF_INVALID, "the URL needs one host, as in redis://localhost");
    const struct hfi_host *host = &url->hosts[0];
    *address = (struct hfi_redis_address){host->name, host->port ? host->port : DEFAULT_PORT};
    return parse_database(redis, *url->path ? url->path + 1 : NULL);
}

hf_status hfi_redis_topology_new(struct hfi_redis *redis, struct hfi_url *url)
{
    struct hfi_redis_address address;
    hf_status status = parse_address(redis, url, &address);
    if (status != HF_OK)
        return status;
    redis->topology = malloc(sizeof *redis->topology);
    if (!redis->topology)
        return hfi_no_memory();
    redis->topology->primary.address = address;
    hfi_pool_init(&redis->topology->primary.pool, &redis->base, &pool_ops, POOL_SIZE);
    return HF_OK;
}

void hfi_redis_topology_free(struct hfi_redis_topology *topology)
{
    if (topology)
        hfi_pool_destroy(&topology->primary.pool);
    free(topology);
}

struct hfi_redis_node *hfi_redis_primary(struct hfi_redis *redis)
{
    return &redis->topology->primary;
}
