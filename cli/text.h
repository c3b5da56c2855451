/* Text for people to read. Whatever came from a user or a store goes through make_printable(). */
#ifndef HOLDFAST_CLI_TEXT_H
#define HOLDFAST_CLI_TEXT_H

#include <holdfast/admin.h>
#include <stdbool.h>
#include <stdio.h>

/* Returned by value, so that it can be an argument: printf("%s", duration(ms).text). */
struct phrase {
    char text[640];
};

/* Turns whatever could disturb a terminal into '?', cuts the text to fit `columns`, and returns the
 * columns that it fills. Text is UTF-8 whatever the locale. */
int make_printable(char *text, int columns);

/* A word from the command line, cut short, and before any password if it is a URL. */
struct phrase quotable(const char *word);

/* Such as "250ms", "4.5s", "2m05s" or "3d04h"; "-" if negative, which means unknown. */
struct phrase duration(int64_t ms);

/* Who made a claim: "ann@db1 pid 4242 (backup.sh)". */
struct phrase claimant(const hf_claim_info *claim);

enum colour { PLAIN, BOLD, RED, GREEN, YELLOW };

/* Prints to stdout, in colour if that is a terminal and NO_COLOR allows. */
void print_in(enum colour colour, const char *text);

#endif
