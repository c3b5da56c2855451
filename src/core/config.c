#include "core/config.h"

#include <errno.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/text.h"

enum { STORE_FILE_MAX = 65536 };

/* A file of ours in the XDG folder `variable`, which defaults to ~/`fallback`. */
static bool user_file(char path[PATH_MAX], const char *variable, const char *fallback,
                      const char *file)
{
    const char *folder = secure_getenv(variable);
    if (folder && *folder == '/')
        return snprintf(path, PATH_MAX, "%s/holdfast/%s", folder, file) < PATH_MAX;

    /* A system service has no $HOME, and must still meet the same user's shell. */
    const char *home = secure_getenv("HOME");
    struct passwd entry;
    struct passwd *found = NULL;
    char strings[4096];
    if (!home || *home != '/') {
        getpwuid_r(geteuid(), &entry, strings, sizeof strings, &found);
        home = found ? found->pw_dir : NULL;
    }
    return home && snprintf(path, PATH_MAX, "%s/%s/holdfast/%s", home, fallback, file) < PATH_MAX;
}

/* Finds the one line that is neither blank nor a comment. */
static hf_status parse_store_file(struct hfi_url *url, char *text)
{
    static const char bom[] = "\xef\xbb\xbf";
    if (strncmp(text, bom, strlen(bom)) == 0)
        text += strlen(bom);

    const char *found = NULL;
    while (text) {
        char *line = strsep(&text, "\r\n");
        line += strspn(line, " \t");
        char *end = line;
        for (char *at = line; *at; at++) {
            if (*at == '#' && (at == line || at[-1] == ' ' || at[-1] == '\t'))
                break;
            if (*at != ' ' && *at != '\t')
                end = at + 1;
        }
        *end = '\0';
        if (*line && found)
            return hfi_fail(HF_INVALID, "holds more than one URL; start the others with '#'");
        if (*line)
            found = line;
    }
    return found ? hfi_url_parse(url, found) : hfi_fail(HF_INVALID, "holds no store URL");
}

/* HF_NOT_FOUND only if there is no such file, nor a dangling link in its place. */
static hf_status read_store_file(struct hfi_url *url, const char *path)
{
    struct stat link;
    if (lstat(path, &link) != 0 && (errno == ENOENT || errno == ENOTDIR))
        return HF_NOT_FOUND;
    FILE *file = fopen(path, "re");
    if (!file)
        return hfi_fail(errno == EACCES ? HF_DENIED : HF_INVALID, "%s: %m", path);

    hf_status status;
    char *text = calloc(1, STORE_FILE_MAX + 2);
    size_t size = text ? fread(text, 1, STORE_FILE_MAX + 1, file) : 0;
    if (!text)
        status = hfi_no_memory();
    else if (ferror(file))
        status = hfi_fail(HF_INVALID, "%m");
    else if (size > STORE_FILE_MAX)
        status = hfi_fail(HF_INVALID, "larger than the limit of %d bytes", STORE_FILE_MAX);
    else if (strlen(text) != size)
        status = hfi_fail(HF_INVALID, "is not UTF-8 text");
    else
        status = parse_store_file(url, text);
    free(text);
    fclose(file);
    return status == HF_OK ? HF_OK : hfi_fail_in(status, path);
}

static hf_status default_url(struct hfi_url *url)
{
    char path[PATH_MAX];
    if (!user_file(path, "XDG_STATE_HOME", ".local/state", "locks.db"))
        return hfi_fail(HF_INVALID, "no store is configured and this user has no home folder; "
                                    "set HOLDFAST_STORE");
    char text[3 * PATH_MAX + 16] = "sqlite:";
    hfi_percent_encode(text + strlen(text), path);
    hf_status status = hfi_url_parse(url, text);
    snprintf(url->shown, sizeof url->shown, "sqlite://%.240s", path);
    hfi_make_printable(url->shown);
    return status;
}

hf_status hfi_configured_url(struct hfi_url *url, bool *is_default)
{
    const char *variable = secure_getenv("HOLDFAST_STORE");
    if (variable && !*variable)
        return hfi_fail(HF_INVALID, "HOLDFAST_STORE is empty; give it a URL or unset it");
    if (variable)
        return hfi_url_parse(url, variable) == HF_OK ? HF_OK
                                                     : hfi_fail_in(HF_INVALID, "HOLDFAST_STORE");

    char path[PATH_MAX];
    hf_status status = HF_NOT_FOUND;
    if (user_file(path, "XDG_CONFIG_HOME", ".config", "store"))
        status = read_store_file(url, path);
    if (status == HF_NOT_FOUND)
        status = read_store_file(url, "/etc/holdfast/store");
    *is_default = status == HF_NOT_FOUND;
    return *is_default ? default_url(url) : status;
}
