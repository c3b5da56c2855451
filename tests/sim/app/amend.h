/* A holder's changes to its hold. */
#ifndef SIM_AMEND_H
#define SIM_AMEND_H

#include "model.h"

/* Changes the hold's label or downgrades it, and checks the result against the store. */
void amend_hold(struct request *request);

#endif
