#include "text.h"

#include <inttypes.h>
#include <locale.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>

static locale_t utf8;

static void load_utf8(void)
{
    utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

/* These have no width, but reverse the rest of the line. */
static bool sets_direction(wchar_t c)
{
    return (c >= 0x202a && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

/* The columns of the character at `text`, or -1 if it is not fit to print. */
static int measure(const char *text, size_t *size)
{
    *size = 1;
    if ((unsigned char)*text < 0x80)
        return *text >= ' ' && *text != 0x7f ? 1 : -1;

    /* Loading a locale would slow every start, so it waits for text that needs it. */
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_utf8);
    locale_t before = uselocale(utf8);
    wchar_t c;
    int width = -1;
    size_t length = mbrtowc(&c, text, strnlen(text, 4), &(mbstate_t){0});
    if (length <= 4) {
        *size = length;
        width = sets_direction(c) ? -1 : wcwidth(c);
    }
    uselocale(before);
    return width;
}

int make_printable(char *text, int columns)
{
    int filled = 0;
    char *out = text;
    for (size_t size; *text; text += size) {
        int width = measure(text, &size);
        if (abs(width) > columns - filled)
            break;
        filled += abs(width);
        if (width < 0)
            *out++ = '?';
        else
            out = (char *)memmove(out, text, size) + size;
    }
    *out = '\0';
    return filled;
}

struct phrase quotable(const char *word)
{
    enum { LONGEST = 200 };
    const char *url = strstr(word, "://");
    size_t length = url ? (size_t)(url - word) + strlen("://") : strlen(word);
    int kept = length < LONGEST ? (int)length : LONGEST;
    struct phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%.*s%s", kept, word, word[kept] ? "..." : "");
    return phrase;
}

struct phrase duration(int64_t ms)
{
    static const struct {
        int64_t ms;
        char suffix;
    } units[] = {{86400000, 'd'}, {3600000, 'h'}, {60000, 'm'}, {1000, 's'}};

    struct phrase phrase = {"-"};
    if (ms >= 60000) {
        /* A lease's limit reads 24h, as it does in the manual. */
        size_t i = ms >= 2 * units[0].ms ? 0 : 1 + (ms < units[1].ms);
        int length = snprintf(phrase.text, sizeof phrase.text, "%" PRId64 "%c", ms / units[i].ms,
                              units[i].suffix);
        int rest = (int)(ms % units[i].ms / units[i + 1].ms);
        if (rest)
            snprintf(phrase.text + length, sizeof phrase.text - length, "%02d%c", rest,
                     units[i + 1].suffix);
    } else if (ms >= 1000) {
        int64_t tenths = ms < 10000 ? ms / 100 : ms / 1000 * 10;
        snprintf(phrase.text, sizeof phrase.text, "%gs", (double)tenths / 10);
    } else if (ms >= 0) {
        snprintf(phrase.text, sizeof phrase.text, "%" PRId64 "ms", ms);
    }
    return phrase;
}

struct phrase claimant(const hf_claim_info *claim)
{
    char pid[32] = "";
    if (claim->pid)
        snprintf(pid, sizeof pid, " pid %" PRId64, claim->pid);
    struct phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%.64s%s%.255s%s%s%.255s%s", claim->user,
             *claim->user ? "@" : "", *claim->host ? claim->host : "another client", pid,
             *claim->label ? " (" : "", claim->label, *claim->label ? ")" : "");
    return phrase;
}

static bool colour_wanted(void)
{
    static int wanted = -1;
    if (wanted < 0) {
        const char *no_color = getenv("NO_COLOR");
        const char *term = getenv("TERM");
        wanted = isatty(STDOUT_FILENO) && !(no_color && *no_color) &&
                 !(term && strcmp(term, "dumb") == 0);
    }
    return wanted;
}

void print_in(enum colour colour, const char *text)
{
    static const int codes[] = {[BOLD] = 1, [RED] = 31, [GREEN] = 32, [YELLOW] = 33};
    if (colour != PLAIN && colour_wanted())
        printf("\033[%dm%s\033[0m", codes[colour], text);
    else
        fputs(text, stdout);
}
