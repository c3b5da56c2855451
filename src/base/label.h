/* The label of a claim that is given none. */
#ifndef HOLDFAST_LABEL_H
#define HOLDFAST_LABEL_H

#include <holdfast.h>

/* hf_command_label() of this process's own command line. */
void hfi_own_label(char label[HF_NAME_MAX + 1]);

#endif
