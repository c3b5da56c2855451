/* From the URL and libpq's environment to settings and a list of hosts. */
#include <stdio.h>
#include <stdlib.h>

#include "base/fork_gate.h"
#include "store/sql/postgres/postgres.h"

void hfi_postgres_set(struct hfi_postgres_options *options, const char *key, const char *value)
{
    if (value) {
        options->keys[options->count] = key;
        options->values[options->count++] = value;
    }
}

static const PQconninfoOption *find(const PQconninfoOption *known, const char *key)
{
    while (known->keyword && strcmp(known->keyword, key) != 0)
        known++;
    return known;
}

/* The URL's, or else the environment's, unless the URL names a service that might override that. */
static const char *setting(struct hfi_url *url, const PQconninfoOption *defaults, const char *key)
{
    const char *value = hfi_url_take(url, key);
    if (!value && !hfi_url_take(url, "service"))
        value = find(defaults, key)->val;
    return value && *value ? value : NULL;
}

static hf_status split_hosts(struct hfi_postgres *postgres, const char *list)
{
    snprintf(postgres->host_list, sizeof postgres->host_list, "%s", list);
    for (char *rest = postgres->host_list; rest;) {
        if (postgres->host_count == HFI_URL_MAX_HOSTS)
            return hfi_fail(HF_INVALID, "more hosts than the limit of %d", HFI_URL_MAX_HOSTS);
        postgres->hosts[postgres->host_count++].name = strsep(&rest, ",");
    }
    return HF_OK;
}

/* Gives a port to each host that has none: the only one in the list, or the one in its place. */
static hf_status assign_ports(struct hfi_postgres *postgres, const char *list)
{
    for (size_t i = 0; i < postgres->host_count; i++) {
        char *end;
        long port = strtol(list, &end, 10);
        if ((*end && *end != ',') || port < 0 || port > UINT16_MAX)
            return hfi_fail(HF_INVALID, "a port is a number from 1 to 65535");
        if (postgres->hosts[i].port == 0)
            postgres->hosts[i].port = (int)port;
        if (*end)
            list = end + 1;
    }
    return HF_OK;
}

/* Left to itself, a libpq that does not block would wait for ever on the first host. */
static hf_status list_hosts(struct hfi_postgres *postgres, struct hfi_url *url,
                            const PQconninfoOption *defaults)
{
    const char *hosts = setting(url, defaults, "host");
    const char *ports = setting(url, defaults, "port");
    hf_status status = HF_OK;
    if (url->host_count > 0 && !hfi_url_take(url, "host")) {
        memcpy(postgres->hosts, url->hosts, sizeof url->hosts);
        postgres->host_count = url->host_count;
    } else if (hosts && !setting(url, defaults, "hostaddr")) {
        status = split_hosts(postgres, hosts);
        if (url->host_count == 1)
            postgres->hosts[0].port = url->hosts[0].port;
    }
    return status == HF_OK && ports ? assign_ports(postgres, ports) : status;
}

/* The sslmode for ssl=true. In libpq's own URLs it undoes an sslmode=verify-full before it. */
static const char *take_ssl(struct hfi_url *url)
{
    hfi_url_take(url, "ssl");
    const char *mode = hfi_url_take(url, "sslmode");
    return mode && strncmp(mode, "verify-", strlen("verify-")) == 0 ? mode : "require";
}

hf_status hfi_postgres_configure(struct hfi_postgres *postgres, struct hfi_url *url)
{
    struct hfi_postgres_options *options = &postgres->options;
    if (*url->path && *url->path != '/')
        return hfi_fail(HF_INVALID, "a PostgreSQL URL looks like postgres://user@host/database");
    hfi_hold_forks(); /* it looks the user up */
    PQconninfoOption *defaults = PQconndefaults();
    hfi_allow_forks();
    if (!defaults)
        return hfi_no_memory();

    hfi_postgres_set(options, "fallback_application_name", "holdfast");
    hfi_postgres_set(options, "keepalives_idle", "15");
    hfi_postgres_set(options, "keepalives_interval", "5");
    hfi_postgres_set(options, "keepalives_count", "3");
    hfi_postgres_set(options, "dbname", *url->path ? url->path + 1 : NULL);
    for (size_t i = 0; i < url->param_count; i++) {
        const struct hfi_param *param = &url->params[i];
        if (find(defaults, param->key)->keyword)
            hfi_postgres_set(options, param->key, hfi_url_take(url, param->key));
        else if (strcmp(param->key, "ssl") == 0 && strcmp(param->value, "true") == 0)
            hfi_postgres_set(options, "sslmode", take_ssl(url));
    }
    hfi_postgres_set(options, "client_encoding", "UTF8");
    hfi_postgres_set(options, "target_session_attrs", "read-write");

    hf_status status = list_hosts(postgres, url, defaults);
    if (status == HF_OK)
        status = hfi_postgres_take_search_path(&postgres->search_path, url,
                                               setting(url, defaults, "options"));
    /* libpq reads .pgpass at each connection, and by default the database is the user's name. */
    bool names_database = (*url->path && url->path[1]) || setting(url, defaults, "dbname");
    struct hfi_login_rules rules = {.driver_looks = true, .user_names_data = !names_database};
    if (status == HF_OK)
        status = hfi_login_open(&postgres->sql.store, url, rules, &postgres->sql.login);
    const char *sslmode = setting(url, defaults, "sslmode");
    postgres->checks_name = sslmode && strcmp(sslmode, "verify-full") == 0;
    postgres->has_address = setting(url, defaults, "hostaddr") != NULL;
    PQconninfoFree(defaults);
    return status;
}
