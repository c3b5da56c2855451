#include "base/shell_words.h"

#include <stdbool.h>
#include <string.h>

/* After one of these, only a shell can tell where the word ends. */
static bool is_hard(const char *at, char quote)
{
    if (quote == '\'')
        return false;
    if (*at == '$')
        return at[1] && strchr(quote ? "({[" : "({['\"", at[1]);
    return strchr(quote ? "\\`" : "\\`(){}", *at);
}

/* Moves *at to the character that ends the word. Returns the end of the word without its quotes, or
 * NULL if it is hard to read. */
static char *unquote(char **at)
{
    char *out = *at;
    char quote = 0;
    for (; **at && (quote || !strchr(" \t\n;&|<>", **at)); ++*at) {
        if (is_hard(*at, quote))
            return NULL;
        if (**at == quote)
            quote = 0;
        else if (!quote && (**at == '\'' || **at == '"'))
            quote = **at;
        else
            *out++ = **at;
    }
    return quote ? NULL : out;
}

char *hfi_shell_words(char *text, const char **words, size_t room)
{
    *words = NULL;
    for (size_t count = 0; count + 1 < room;) {
        text += strspn(text, " \t");
        if (*text == '#')
            text += strcspn(text, "\n");
        char *word = text;
        char *end = unquote(&text);
        if (!end)
            return NULL;
        char after = *text;
        bool is_word = text > word;
        *end = '\0';
        bool is_descriptor = (after == '<' || after == '>') && !word[strspn(word, "0123456789")];
        if (is_word && !is_descriptor) {
            words[count++] = word;
            words[count] = NULL;
        }
        if (after == ';' || after == '\n')
            return text + 1;
        if (after != ' ' && after != '\t')
            return after == '&' && text[1] == '&' ? text + 2 : NULL;
        text++;
    }
    return NULL;
}
