#include "caller.h"

#include <errno.h>
#include <holdfast/admin.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { LINE_SIZE = 4096, WORDS_MAX = 64 };

bool caller_label(char label[HF_NAME_MAX + 1])
{
    char line[LINE_SIZE];
    snprintf(line, sizeof line, "/proc/%d/cmdline", getppid());
    FILE *file = fopen(line, "re");
    if (!file)
        return false;
    char *end = line + fread(line, 1, sizeof line, file);
    fclose(file);

    char *words[WORDS_MAX] = {0};
    size_t count = 0;
    for (char *word = line; count + 1 < WORDS_MAX && memchr(word, '\0', (size_t)(end - word));
         word += strlen(word) + 1)
        words[count++] = word;
    if (hf_command_label(words, label) != HF_OK ||
        strcmp(label, program_invocation_short_name) == 0)
        return false;
    /* A script is one of the arguments, which an interactive shell and the text of -c are not. */
    for (size_t i = 1; i < count; i++)
        if (strcmp(basename(words[i]), label) == 0)
            return true;
    return false;
}
