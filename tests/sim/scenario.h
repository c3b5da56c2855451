/* One run: the seed chooses a store, applications and faults, and they play to the end. */
#ifndef SIM_SCENARIO_H
#define SIM_SCENARIO_H

#include "os/run.h"

/* False if a check failed, which run.failure then describes. */
bool simulate(uint64_t seed, bool tracing);

#endif
