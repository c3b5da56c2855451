#include "base/url_translate.h"

#include <stdio.h>
#include <string.h>

/* A parameter as it was written, and its row of the table. */
struct written {
    struct hfi_param param;
    const struct hfi_spelling *row;
};

static hf_status cannot_honour(const char *key, const char *mend)
{
    return hfi_fail(HF_INVALID, "holdfast cannot honour this %s=; %s", key, mend);
}

/* As in charset=utf8;useSSL=true, where ignoring the first would lose the second unnoticed. */
static bool hides_a_parameter(const struct written *written)
{
    const char *separator = strchr(written->param.value, ';');
    bool secret = written->row->key && strcmp(written->row->key, "password") == 0;
    return !secret && separator && strchr(separator, '=');
}

static hf_status apply(struct hfi_url *url, const struct written *written)
{
    const struct hfi_spelling *row = written->row;
    const char *key = written->param.key;
    if (hides_a_parameter(written))
        return hfi_fail(HF_INVALID, "another parameter has run into %s=; join them with '&'", key);
    if (row->rule == HFI_REFUSED)
        return cannot_honour(key, row->value);
    if (row->rule == HFI_IGNORED || (row->rule == HFI_WITHOUT_CA && hfi_url_find(url, "ssl-ca")))
        return HF_OK;

    const char *value = row->value ? row->value : written->param.value;
    const struct hfi_param *present = hfi_url_find(url, row->key);
    bool agrees = present && strcmp(present->value, value) == 0;
    if (row->rule == HFI_NEEDS && !agrees)
        return hfi_fail(HF_INVALID, "holdfast can honour this %s= only with %s=%s; remove it", key,
                        row->key, value);
    if (row->rule == HFI_MEANS && present && !agrees)
        return hfi_fail(HF_INVALID, "%s= contradicts another parameter that sets %s=", key,
                        row->key);
    if (!present)
        url->params[url->param_count++] = (struct hfi_param){.key = row->key, .value = value};
    return HF_OK;
}

/* Whether `a` is applied after `b`: by rule, and an implication by its place in the table. */
static bool comes_after(const struct hfi_spelling *a, const struct hfi_spelling *b)
{
    return a->rule != b->rule ? a->rule > b->rule : a->rule == HFI_IMPLIES && a > b;
}

static hf_status translate_params(struct hfi_url *url, enum hfi_url_kind kind)
{
    struct written later[HFI_URL_MAX_PARAMS];
    size_t later_count = 0;
    size_t count = url->param_count;
    url->param_count = 0;
    for (size_t i = 0; i < count; i++) {
        struct written one = {url->params[i], NULL};
        one.row = hfi_find_spelling(kind, one.param.key, one.param.value);
        if (!one.row && hfi_find_spelling(kind, one.param.key, NULL))
            return cannot_honour(one.param.key, "remove it, or give it another value");
        /* One that keeps its key keeps its place, because for libpq the last word counts. */
        if (!one.row) {
            url->params[url->param_count++] = one.param;
        } else if (one.row->rule == HFI_MEANS && strcmp(one.row->key, one.param.key) == 0) {
            if (apply(url, &one) != HF_OK)
                return HF_INVALID;
        } else {
            size_t at = later_count++;
            for (; at > 0 && comes_after(later[at - 1].row, one.row); at--)
                later[at] = later[at - 1];
            later[at] = one;
        }
    }
    for (size_t i = 0; i < later_count; i++)
        if (apply(url, &later[i]) != HF_OK)
            return HF_INVALID;
    return HF_OK;
}

/* Removes the parameter, and returns its value unless that is empty. */
static const char *extract(struct hfi_url *url, const char *key)
{
    struct hfi_param *param = hfi_url_find(url, key);
    if (!param)
        return NULL;
    const char *value = param->value;
    url->param_count--;
    memmove(param, param + 1, (size_t)(url->params + url->param_count - param) * sizeof *param);
    return *value ? value : NULL;
}

static hf_status move_credential(struct hfi_url *url, const char *key, const char **part,
                                 enum hfi_url_kind kind)
{
    const char *value = extract(url, key);
    /* libpq lets the parameter win. */
    if (value && *part && **part && strcmp(*part, value) != 0 && kind != HFI_URL_LIBPQ)
        return hfi_fail(HF_INVALID, "%s= differs from the one before the '@'", key);
    if (value)
        *part = value;
    return HF_OK;
}

static hf_status move_database(struct hfi_url *url)
{
    const char *database = extract(url, "db");
    if (!database)
        return HF_OK;
    /* Behind Sentinel, the primary's name comes first. */
    size_t kept =
        strstr(url->scheme, "+sentinel") && *url->path ? strcspn(url->path + 1, "/") + 1 : 0;
    const char *named = url->path + kept + (url->path[kept] == '/');
    if (*named)
        return strcmp(named, database) == 0
                   ? HF_OK
                   : hfi_fail(HF_INVALID, "db= differs from the database in the path");
    if (snprintf(url->joined_path, sizeof url->joined_path, "%.*s/%s", (int)kept, url->path,
                 database) >= (int)sizeof url->joined_path)
        return hfi_fail(HF_INVALID, "db= makes the path longer than the limit of %zu bytes",
                        sizeof url->joined_path - 1);
    size_t end = strlen(url->shown);
    snprintf(url->shown + end, sizeof url->shown - end, "%s%s", url->path[kept] ? "" : "/",
             database);
    url->path = url->joined_path;
    return HF_OK;
}

static hf_status translate_file(struct hfi_url *url, enum hfi_url_kind kind)
{
    if (url->host_count > 0 || url->user || url->password)
        return HF_OK; /* which the store refuses */
    /* SQLAlchemy's path starts after the third slash. */
    if (kind == HFI_URL_SQLITE_ALCHEMY && *url->path == '/')
        url->path++;
    if (*url->path == ':' || strncmp(url->path, "file:", 5) == 0)
        return hfi_fail(HF_INVALID, "name the file by its path, as in sqlite:///absolute/path.db");
    snprintf(url->shown, sizeof url->shown, "sqlite:%s%s", *url->path == '/' ? "//" : "",
             url->path);
    return HF_OK;
}

hf_status hfi_url_translate(struct hfi_url *url, const struct hfi_scheme *scheme)
{
    if (translate_params(url, scheme->kind) != HF_OK)
        return HF_INVALID;
    if (strcmp(scheme->store, "sqlite") == 0)
        return scheme->plain ? translate_file(url, scheme->kind) : HF_OK;
    if (move_credential(url, "user", &url->user, scheme->kind) != HF_OK ||
        move_credential(url, "password", &url->password, scheme->kind) != HF_OK)
        return HF_INVALID;
    /* A socket's path has no room for a database, and ZooKeeper and etcd have none. */
    bool in_path =
        !(scheme->kind & (HFI_URL_ZOOKEEPER | HFI_URL_ETCD)) && !strstr(url->scheme, "+unix");
    return in_path ? move_database(url) : HF_OK;
}
