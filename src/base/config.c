#include "base/config.h"

#include <errno.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fork_gate.h"
#include "base/invisible.h"
#include "base/secret.h"
#include "base/text.h"
#include "base/url_spellings.h"

enum { STORE_FILE_MAX = 65536 };

/* The environment's part in the choice. NULL is unset. */
struct settings {
    const char *store;
    const char *config_home;
    const char *state_home;
};

/* The XDG specification says to ignore a relative path. */
static const char *xdg_folder(const char *variable)
{
    const char *folder = secure_getenv(variable);
    return folder && *folder == '/' ? folder : NULL;
}

static struct settings our_settings(void)
{
    return (struct settings){secure_getenv("HOLDFAST_STORE"), xdg_folder("XDG_CONFIG_HOME"),
                             xdg_folder("XDG_STATE_HOME")};
}

/* A file of ours in an XDG folder, which defaults to ~/`fallback`. */
static bool user_file(char path[PATH_MAX], const char *folder, const char *fallback,
                      const char *file)
{
    if (folder)
        return snprintf(path, PATH_MAX, "%s/holdfast/%s", folder, file) < PATH_MAX;

    /* A system service has no $HOME, and must still meet the same user's shell. */
    const char *home = secure_getenv("HOME");
    struct passwd entry;
    struct passwd *found = NULL;
    char strings[4096];
    if (!home || *home != '/') {
        hfi_hold_forks();
        getpwuid_r(geteuid(), &entry, strings, sizeof strings, &found);
        hfi_allow_forks();
        home = found ? found->pw_dir : NULL;
    }
    return home && snprintf(path, PATH_MAX, "%s/%s/holdfast/%s", home, fallback, file) < PATH_MAX;
}

/* Finds the one line that is neither blank nor a comment. */
static hf_status parse_store_file(struct hfi_url *url, char *text)
{
    const char *found = NULL;
    while (text) {
        char *line = hfi_trim(strsep(&text, "\r\n"));
        char *comment = strchr(line, '#');
        while (comment && comment != line && comment[-1] != ' ' && comment[-1] != '\t')
            comment = strchr(comment + 1, '#');
        if (comment)
            *comment = '\0';
        if (*line && found)
            return hfi_fail(HF_INVALID, "holds more than one URL; start the others with '#'");
        if (*line)
            found = line;
    }
    return found ? hfi_url_parse(url, found) : hfi_fail(HF_INVALID, "holds no store URL");
}

hf_status hfi_read_store_file(struct hfi_url *url, const char *path)
{
    struct stat link;
    if (lstat(path, &link) != 0 && (errno == ENOENT || errno == ENOTDIR))
        return HF_NOT_FOUND;
    char *text;
    hf_status status = hfi_secret_read(path, STORE_FILE_MAX, &text);
    if (status != HF_OK)
        return status;
    status = parse_store_file(url, text);
    hfi_secret_free(text, STORE_FILE_MAX);
    return status == HF_OK ? HF_OK : hfi_fail_in(status, path);
}

static hf_status default_url(struct hfi_url *url, const char *state_home)
{
    char path[PATH_MAX];
    if (!user_file(path, state_home, ".local/state", "locks.db"))
        return hfi_fail(HF_INVALID, "no store is configured and this user has no home folder; "
                                    "set HOLDFAST_STORE");
    char text[3 * PATH_MAX + 16] = "sqlite:";
    hfi_percent_encode(text + strlen(text), path);
    hf_status status = hfi_url_parse(url, text);
    snprintf(url->shown, sizeof url->shown, "sqlite://%.240s", path);
    hfi_make_printable(url->shown);
    return status;
}

static hf_status choose(const struct settings *settings, struct hfi_url *url,
                        struct hfi_origin *origin)
{
    *origin = (struct hfi_origin){.text = "$HOLDFAST_STORE"};
    if (settings->store && !*settings->store)
        return hfi_fail(HF_INVALID, "HOLDFAST_STORE is empty; give it a URL or unset it");
    if (settings->store)
        return hfi_url_parse(url, settings->store) == HF_OK
                   ? HF_OK
                   : hfi_fail_in(HF_INVALID, "HOLDFAST_STORE");

    char own_file[PATH_MAX];
    const char *where = own_file;
    hf_status status = HF_NOT_FOUND;
    if (user_file(own_file, settings->config_home, ".config", "store"))
        status = hfi_read_store_file(url, own_file);
    if (status == HF_NOT_FOUND) {
        where = "/etc/holdfast/store";
        status = hfi_read_store_file(url, where);
    }
    if (status == HF_NOT_FOUND) {
        origin->is_default = true;
        where = settings->state_home ? "the default, under $XDG_STATE_HOME" : "the default";
        status = default_url(url, settings->state_home);
    } else {
        snprintf(origin->file, sizeof origin->file, "%s", where);
    }
    snprintf(origin->text, sizeof origin->text, "%.*s", (int)sizeof origin->text - 1, where);
    hfi_make_printable(origin->text);
    return status;
}

hf_status hfi_configured_url(struct hfi_url *url, struct hfi_origin *origin)
{
    struct settings settings = our_settings();
    return choose(&settings, url, origin);
}

static const char *param_or(struct hfi_url *url, const char *key, const char *fallback)
{
    const char *value = hfi_url_take(url, key);
    return value ? value : fallback;
}

static bool same_file(const char *a, const char *b)
{
    struct stat one;
    struct stat other;
    return stat(a, &one) == 0 && stat(b, &other) == 0 && one.st_dev == other.st_dev &&
           one.st_ino == other.st_ino;
}

static const char *namespace_of(struct hfi_url *url)
{
    return param_or(url, "namespace", HFI_DEFAULT_NAMESPACE);
}

/* One store has several schemes, such as postgres and postgresql. */
static bool same_address(const struct hfi_url *a, const struct hfi_url *b)
{
    return strcmp(hfi_store_of_scheme(a->scheme), hfi_store_of_scheme(b->scheme)) == 0 &&
           strcmp(strchrnul(a->shown, ':'), strchrnul(b->shown, ':')) == 0;
}

static bool same_locks(struct hfi_url *a, struct hfi_url *b)
{
    bool files = strcmp(a->scheme, "sqlite") == 0 && strcmp(b->scheme, "sqlite") == 0;
    static const char *const places[] = {"compat", "table", "prefix", "region"};
    for (size_t i = 0; i < sizeof places / sizeof *places; i++)
        if (strcmp(param_or(a, places[i], ""), param_or(b, places[i], "")) != 0)
            return false;
    return (same_address(a, b) || (files && same_file(a->path, b->path))) &&
           strcmp(namespace_of(a), namespace_of(b)) == 0;
}

/* `ours` and `bare` are room for the URLs with this process's variables and without. */
static void compare_choices(struct hfi_url *ours, struct hfi_url *bare, hf_warning_fn warn,
                            void *arg)
{
    struct settings settings = our_settings();
    struct hfi_origin our_origin;
    struct hfi_origin bare_origin;
    /* A process that cannot choose at all fails, and takes no lock elsewhere. */
    if (choose(&settings, ours, &our_origin) != HF_OK ||
        choose(&(struct settings){0}, bare, &bare_origin) != HF_OK || same_locks(ours, bare))
        return;
    /* With nothing else configured, the variable is how this host is set up, as in a container. */
    if (settings.store && bare_origin.is_default)
        return;

    const char *variable = settings.store                                    ? "HOLDFAST_STORE"
                           : our_origin.is_default && bare_origin.is_default ? "XDG_STATE_HOME"
                                                                             : "XDG_CONFIG_HOME";
    char problem[HFI_MESSAGE_SIZE];
    snprintf(problem, sizeof problem,
             "%s chooses this store; where it is not set, as in cron, locks are taken on %s in the "
             "namespace '%.64s' (from %s), and do not exclude these",
             variable, bare->shown, namespace_of(bare), bare_origin.text);
    warn(problem,
         "put the URL in /etc/holdfast/store and nowhere else, or set the variable for cron and "
         "services too",
         arg);
}

void hfi_diagnose_environment(hf_warning_fn warn, void *arg)
{
    struct hfi_url urls[2];
    compare_choices(&urls[0], &urls[1], warn, arg);
    explicit_bzero(urls, sizeof urls);
}
