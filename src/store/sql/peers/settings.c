#include "store/sql/peers/settings.h"

#include <stdio.h>
#include <strings.h>

#include "base/text.h"
#include "store/sql/peers/dialect.h"

enum { DEFAULT_SKEW_MS = 1000, LONGEST_SKEW_MS = 3600000, WIDEST_OFFSET_MINUTES = 14 * 60 };

#define DIGITS "0123456789"
#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

/* Java pastes its settings into SQL, so a name means what it would there: it keeps its case only
 * between quotes. Returns what follows the name, or NULL if it is not one. */
static const char *read_name(char name[HFI_PEER_WORD_SIZE], const struct hfi_sql *sql,
                             const char *text)
{
    char quote = sql->dialect->quote;
    bool quoted = *text == quote;
    size_t length = 0;
    for (text += quoted; *text && (quoted ? *text != quote : !strchr(".,", *text)); text++) {
        unsigned char c = (unsigned char)*text;
        bool allowed = quoted ? c >= ' ' && !strchr("\"'`\\{}", c)
                              : c >= 0x80 || strchr(LETTERS DIGITS "_$", c);
        if (!allowed || length == HFI_PEER_WORD_SIZE - 1)
            return NULL;
        bool lowered = !quoted && sql->dialect->peers->folds_case && c >= 'A' && c <= 'Z';
        name[length++] = (char)(lowered ? c - 'A' + 'a' : c);
    }
    name[length] = '\0';
    return length > 0 && (!quoted || *text) ? text + quoted : NULL;
}

static bool read_table(struct hfi_peer_settings *settings, const struct hfi_sql *sql,
                       const char *text)
{
    text = read_name(settings->table, sql, text);
    if (text && *text == '.') {
        memcpy(settings->schema, settings->table, sizeof settings->schema);
        text = read_name(settings->table, sql, text + 1);
    }
    return text && !*text;
}

static bool read_columns(struct hfi_peer_settings *settings, const struct hfi_sql *sql,
                         const char *text, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        text = read_name(settings->columns[i], sql, text);
        if (!text || *text++ != (i + 1 < count ? ',' : '\0'))
            return false;
    }
    return true;
}

/* Short names such as CET and GMT+2 mean different things to Java and to the servers. */
static bool read_zone(struct hfi_peer_zone *zone, const char *text)
{
    if (strcasecmp(text, "UTC") == 0 || strcmp(text, "Etc/UTC") == 0)
        text = "+00:00";
    size_t length = strlen(text);
    if (length >= sizeof zone->text)
        return false;
    memcpy(zone->text, text, length + 1);
    zone->named = strspn(text, LETTERS) > 0;
    if (zone->named)
        return strchr(text, '/') && strspn(text, LETTERS DIGITS "/_+-") == length;
    if (length != strlen("+00:00") || !strchr("+-", *text) || strspn(text + 1, DIGITS) != 2 ||
        text[3] != ':' || strspn(text + 4, DIGITS) != 2 || text[4] > '5')
        return false;
    int64_t hours = (text[1] - '0') * 10 + text[2] - '0';
    int64_t minutes = hours * 60 + (int64_t)(text[4] - '0') * 10 + text[5] - '0';
    zone->offset_us = (*text == '-' ? -minutes : minutes) * 60000000;
    return minutes <= WIDEST_OFFSET_MINUTES;
}

static const char *take_or(struct hfi_url *url, const char *key, const char *otherwise)
{
    const char *value = hfi_url_take(url, key);
    return value ? value : otherwise;
}

static hf_status configure_shedlock(struct hfi_peer_settings *settings, const struct hfi_sql *sql,
                                    struct hfi_url *url)
{
    settings->library = HFI_SHEDLOCK;
    if (!read_table(settings, sql, take_or(url, "table", "shedlock")))
        return hfi_fail(HF_INVALID, "table= is a name as withTableName() takes it, such as "
                                    "shedlock or jobs.shedlock");
    if (!read_columns(settings, sql, take_or(url, "columns", "name,lock_until,locked_at,locked_by"),
                      HFI_PEER_OWNER + 1))
        return hfi_fail(HF_INVALID, "columns= is four names in the order of ShedLock's "
                                    "ColumnNames, such as name,lock_until,locked_at,locked_by");
    const char *time = take_or(url, "peer_time", "");
    settings->db_time = strcmp(time, "db") == 0;
    if (!read_zone(&settings->zone, settings->db_time ? "UTC" : time))
        return hfi_fail(HF_INVALID,
                        "compat=shedlock needs peer_time=db if Java calls usingDbTime(), and "
                        "otherwise the zone that Java writes its times in, such as peer_time=UTC, "
                        "+05:30 or Europe/Berlin");
    return HF_OK;
}

static hf_status configure_spring(struct hfi_peer_settings *settings, const struct hfi_sql *sql,
                                  struct hfi_url *url)
{
    settings->library = HFI_SPRING;
    read_zone(&settings->zone, "UTC");
    read_columns(settings, sql, "LOCK_KEY,EXPIRED_AFTER,CREATED_DATE,CLIENT_ID,REGION",
                 HFI_PEER_COLUMNS);
    char table[HFI_URL_MAX + sizeof "LOCK"];
    snprintf(table, sizeof table, "%sLOCK", take_or(url, "prefix", "INT_"));
    if (!read_table(settings, sql, table))
        return hfi_fail(HF_INVALID, "prefix= is the start of a table's name, as setPrefix() takes "
                                    "it, such as INT_ or jobs.INT_");
    settings->region = take_or(url, "region", "DEFAULT");
    int64_t ttl_ms = INT64_MIN;
    if (hfi_check_name("region", settings->region) != HF_OK ||
        hfi_url_take_duration(url, "ttl", &ttl_ms) != HF_OK)
        return HF_INVALID;
    if (ttl_ms != INT64_MIN && (ttl_ms <= 0 || ttl_ms > INT32_MAX))
        return hfi_fail(HF_INVALID, "ttl= is Spring's time to live, from 1ms to 24d");
    settings->ttl_ms = hfi_max(ttl_ms, 0);
    return HF_OK;
}

hf_status hfi_peer_configure(struct hfi_peer_settings *settings, const struct hfi_sql *sql,
                             struct hfi_url *url)
{
    const char *compat = sql->store.compat;
    bool shedlock = strcmp(compat, "shedlock") == 0;
    if (!shedlock && strcmp(compat, "spring") != 0)
        return hfi_fail(HF_INVALID, "compat=%s: a SQL server has the layouts shedlock and spring",
                        compat);
    hf_status status =
        shedlock ? configure_shedlock(settings, sql, url) : configure_spring(settings, sql, url);
    if (status != HF_OK)
        return status;
    const char *session_zone = hfi_url_take(url, "session_zone");
    if (session_zone && !read_zone(&settings->session_zone, session_zone))
        return hfi_fail(HF_INVALID, "session_zone= is a zone such as UTC, +05:30 or Europe/Berlin");
    settings->skew_ms = settings->db_time ? 0 : DEFAULT_SKEW_MS;
    if (hfi_url_take_duration(url, "skew", &settings->skew_ms) != HF_OK)
        return HF_INVALID;
    if (settings->skew_ms < 0 || settings->skew_ms > LONGEST_SKEW_MS)
        return hfi_fail(HF_INVALID, "skew= must be from 0 to 1h");
    return HF_OK;
}
