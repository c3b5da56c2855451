/* A password with a stray '/', '?' or '@' spills into the parts after it. So a message here quotes
 * no part that it cannot vouch for. */
#include "base/url.h"

#include <stdio.h>
#include <string.h>

#include "base/invisible.h"
#include "base/text.h"

static hf_status malformed(const char *why)
{
    return hfi_fail(HF_INVALID, "bad store URL: %s", why);
}

static hf_status stray_at(void)
{
    return malformed("it has an '@' after the host; in a password, write '/' as %2F, '?' as %3F "
                     "and '@' as %40");
}

static hf_status decode(char *part)
{
    if (part && !hfi_percent_decode(part))
        return malformed("it has a bad percent escape; write '%' itself as %25");
    return HF_OK;
}

/* A space inside a path or a value can be seen, but one at its edge makes another file or
 * namespace unnoticed. So does a comment that only the store file would have dropped. */
static hf_status check_spaces(const char *part, bool is_value)
{
    if (*part == ' ' || (*part && part[strlen(part) - 1] == ' '))
        return malformed("a path or a value starts or ends with a space; remove it, or write %20");
    if (is_value && strstr(part, " #"))
        return malformed("it has a comment; remove that, or write the space before '#' as %20");
    return HF_OK;
}

/* Ends `text` at the first `mark` and returns what follows, or NULL if there is none. */
static char *split(char *text, char mark)
{
    char *rest = strchr(text, mark);
    if (rest)
        *rest++ = '\0';
    return rest;
}

static hf_status parse_host(struct hfi_host *host, char *text)
{
    char *port;
    if (*text == '[') {
        char *rest = split(++text, ']');
        if (!rest || (*rest && *rest != ':'))
            return malformed("an IPv6 address looks like [::1] or [::1]:6379");
        port = *rest ? rest + 1 : NULL;
    } else {
        port = split(text, ':');
    }
    int64_t number = 0;
    if (port && (!hfi_parse_int(port, &number) || number < 1 || number > 65535))
        return malformed("a port is a number from 1 to 65535, and an IPv6 address needs brackets");
    *host = (struct hfi_host){.name = text, .port = (int)number};
    return decode(text);
}

static hf_status parse_hosts(struct hfi_url *url, char *list)
{
    if (!*list)
        return HF_OK;
    hf_status status = HF_OK;
    while (list && status == HF_OK) {
        if (url->host_count == HFI_URL_MAX_HOSTS)
            return hfi_fail(HF_INVALID, "bad store URL: more hosts than the limit of %d",
                            HFI_URL_MAX_HOSTS);
        status = parse_host(&url->hosts[url->host_count++], strsep(&list, ","));
    }
    return status;
}

static hf_status parse_credentials(struct hfi_url *url, char *user)
{
    char *password = split(user, ':');
    url->user = *user ? user : NULL;
    url->password = password;
    hf_status status = decode(user);
    return status == HF_OK ? decode(password) : status;
}

static struct hfi_param *find_param(struct hfi_url *url, const char *key)
{
    for (size_t i = 0; i < url->param_count; i++)
        if (strcmp(url->params[i].key, key) == 0)
            return &url->params[i];
    return NULL;
}

static hf_status parse_query(struct hfi_url *url, char *query)
{
    while (query) {
        char *key = strsep(&query, "&");
        if (!*key)
            continue;
        char *value = split(key, '=');
        if (strchr(key, '@'))
            return stray_at();
        if (!value)
            return malformed("a parameter has no '='");
        if (check_spaces(value, true) != HF_OK || decode(key) != HF_OK || decode(value) != HF_OK)
            return HF_INVALID;
        if (find_param(url, key))
            return hfi_fail(HF_INVALID, "bad store URL: the parameter '%s' is given twice", key);
        if (url->param_count == HFI_URL_MAX_PARAMS)
            return hfi_fail(HF_INVALID, "bad store URL: more parameters than the limit of %d",
                            HFI_URL_MAX_PARAMS);
        url->params[url->param_count++] = (struct hfi_param){.key = key, .value = value};
    }
    return HF_OK;
}

/* `authority` follows the "//", and is moved back over it to make room for its own NUL. */
static hf_status parse_authority(struct hfi_url *url, char *authority, char **path)
{
    size_t length = strcspn(authority, "/");
    *path = authority + length;
    authority = memmove(authority - 1, authority, length);
    authority[length] = '\0';

    char *hosts = strrchr(authority, '@');
    if (hosts) {
        *hosts++ = '\0';
        if (parse_credentials(url, authority) != HF_OK)
            return HF_INVALID;
    } else {
        hosts = authority;
    }
    if (*hosts && strchr(*path, '@'))
        return stray_at();
    snprintf(url->shown, sizeof url->shown, "%s://%s%s", url->scheme, hosts, *path);
    return parse_hosts(url, hosts);
}

hf_status hfi_url_parse(struct hfi_url *url, const char *text)
{
    memset(url, 0, sizeof *url);
    size_t length = strnlen(text, HFI_URL_MAX + 1);
    if (length > HFI_URL_MAX)
        return hfi_fail(HF_INVALID, "bad store URL: longer than the limit of %d bytes",
                        HFI_URL_MAX);
    char *scheme = hfi_trim(memcpy(url->buffer, text, length));
    if (hfi_refuse_invisible(scheme) != HF_OK)
        return hfi_fail_in(HF_INVALID, "bad store URL");

    size_t end = strspn(scheme, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+");
    if (end == 0 || scheme[end] != ':')
        return malformed("it must start with a scheme, as in redis://host or sqlite:///path");
    scheme[end] = '\0';
    for (char *c = scheme; *c; c++)
        if (*c >= 'A' && *c <= 'Z')
            *c += 'a' - 'A';
    url->scheme = scheme;

    char *path = scheme + end + 1;
    hf_status status = parse_query(url, split(path, '?'));
    if (status == HF_OK && strncmp(path, "//", 2) == 0)
        status = parse_authority(url, path + 2, &path);
    else /* a file, or credentials after a forgotten slash */
        snprintf(url->shown, sizeof url->shown, "%s:%s", scheme, strchr(path, '@') ? "..." : path);
    hfi_make_printable(url->shown);
    url->path = path;
    if (status == HF_OK)
        status = check_spaces(path, false);
    return status == HF_OK ? decode(path) : status;
}

const char *hfi_url_take(struct hfi_url *url, const char *key)
{
    struct hfi_param *param = find_param(url, key);
    if (!param)
        return NULL;
    param->taken = true;
    return param->value;
}

hf_status hfi_url_take_duration(struct hfi_url *url, const char *key, int64_t *ms)
{
    const char *value = hfi_url_take(url, key);
    if (value && hf_parse_duration(value, ms) != HF_OK)
        return hfi_fail(HF_INVALID, "bad store URL: %s=: %s", key, hf_last_error());
    return HF_OK;
}

hf_status hfi_url_check_all_taken(const struct hfi_url *url)
{
    for (const struct hfi_param *param = url->params; param < url->params + url->param_count;
         param++) {
        if (param->taken)
            continue;
        if (!url->user && !*url->path && url->hosts[0].port && strchr(param->value, '@'))
            return stray_at();
        return hfi_fail(HF_INVALID, "bad store URL: unknown parameter '%s'", param->key);
    }
    return HF_OK;
}
