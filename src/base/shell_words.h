/* Reading as much of a shell's text as is certain without running it. */
#ifndef HOLDFAST_SHELL_WORDS_H
#define HOLDFAST_SHELL_WORDS_H

#include <stddef.h>

/* Splits the first simple command of `text` into words, in place, and takes off their quotes. $NAME
 * is left as it is. `words` ends with NULL, early if the syntax is anything harder. Returns the
 * text of the next command, or NULL unless ';', "&&" or a newline plainly ended this one. */
char *hfi_shell_words(char *text, const char **words, size_t room);

#endif
