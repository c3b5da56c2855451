/* The script that started this command. */
#ifndef HOLDFAST_CLI_CALLER_H
#define HOLDFAST_CLI_CALLER_H

#include <holdfast.h>
#include <stdbool.h>

/* Its name, for a label. False if the parent process is not known to be running a script. */
bool caller_label(char label[HF_NAME_MAX + 1]);

#endif
