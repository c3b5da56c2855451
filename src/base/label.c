/* Everyone who can list the locks sees a label, and arguments may be secret. So a word is shown
 * only if it stands where a program or a script must, and looks like one. */
#include "base/label.h"

#include <errno.h>
#include <fcntl.h>
#include <holdfast/admin.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/runner.h"
#include "base/shell_words.h"
#include "base/text.h"

enum { TEXT_SIZE = 4096, WORDS_MAX = 64 };

/* A shell's commands that only prepare for the one that matters. */
static const char preparations[] = ". : cd export set source trap ulimit umask unset";
static const char keywords[] = "! [ [[ case coproc eval for function if select until while";

/* The start of a shell's text, and the words of one command in it. */
struct shell_text {
    char text[TEXT_SIZE];
    const char *words[WORDS_MAX];
};

static const char *without_folder(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* How much of a word can be a path. Unless there is such a file, it is a command line that was
 * quoted whole, or an assignment that was meant for a shell. */
static size_t path_length(const char *word)
{
    size_t length = strcspn(word, " \t\n=");
    return word[length] && access(word, F_OK) == 0 ? strlen(word) : length;
}

static bool looks_like_a_name(const char *word)
{
    const char *name = without_folder(word);
    return *name && !strchr("-+@", *word) && !strpbrk(word, "=:") && !strpbrk(name, "$*?[") &&
           strncmp(word, "/dev/", strlen("/dev/")) != 0 &&
           strncmp(word, "/proc/", strlen("/proc/")) != 0 && !word[path_length(word)];
}

static bool is_assignment(const char *word)
{
    size_t length = strspn(word, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_");
    return length > 0 && word[length] == '=';
}

/* The first command of `text` that does some work, or NULL. `text` may lie within `shell`. */
static const char *const *first_command(struct shell_text *shell, const char *text)
{
    size_t length = strnlen(text, TEXT_SIZE - 2);
    bool cut = text[length];
    memmove(shell->text, text, length);
    shell->text[length] = cut ? '\\' : '\0'; /* so that half a word is not taken for a whole one */
    shell->text[length + 1] = '\0';
    for (char *next = shell->text; next;) {
        next = hfi_shell_words(next, shell->words, WORDS_MAX);
        const char *const *words = shell->words;
        while (*words && is_assignment(*words))
            words++;
        if (*words && !hfi_is_among(*words, preparations))
            return hfi_is_among(*words, keywords) ? NULL : words;
    }
    return NULL;
}

static void set_label(char label[HF_NAME_MAX + 1], const char *path)
{
    snprintf(label, HF_NAME_MAX + 1, "%.*s", HF_NAME_MAX, without_folder(path));
    hfi_make_printable(label);
}

static void label_words(const char *const *words, char label[HF_NAME_MAX + 1])
{
    struct shell_text shell;
    size_t length = path_length(*words);
    if ((*words)[length]) {
        snprintf(shell.text, sizeof shell.text, "%.*s", (int)length, *words);
        set_label(label, shell.text);
        return;
    }
    set_label(label, *words);
    for (enum hfi_target target = HFI_TARGET_COMMAND; target != HFI_TARGET_SCRIPT;) {
        words++;
        target = hfi_runner_target(label, &words);
        if (target == HFI_TARGET_SHELL_TEXT)
            words = first_command(&shell, *words);
        if (target == HFI_TARGET_UNKNOWN || !words || !looks_like_a_name(*words))
            return;
        set_label(label, *words);
    }
}

hf_status hf_command_label(char *const argv[], char label[HF_NAME_MAX + 1])
{
    if (!argv || !*argv || !label)
        return hfi_fail(HF_INVALID,
                        "hf_command_label: it needs a command, and a place for its label");
    label_words((const char *const *)argv, label);
    return HF_OK;
}

void hfi_own_label(char label[HF_NAME_MAX + 1])
{
    set_label(label, program_invocation_short_name);
    int fd = hfi_is_runner(label) ? open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return;
    char line[TEXT_SIZE];
    ssize_t size = read(fd, line, sizeof line);
    close(fd);

    const char *words[WORDS_MAX] = {0};
    const char *word = line;
    for (size_t count = 0; count + 1 < WORDS_MAX && word - line < size; count++) {
        const char *end = memchr(word, '\0', (size_t)(size - (word - line)));
        if (!end)
            break;
        words[count] = word;
        word = end + 1;
    }
    /* A program may have written a title of its own over its arguments. */
    if (*words && strcmp(without_folder(*words), label) == 0)
        label_words(words, label);
}
