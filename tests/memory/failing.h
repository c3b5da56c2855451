/* An allocator that fails on request. Only calls from the library and its modules count, since how
 * a driver copes is not ours to mend. */
#ifndef HOLDFAST_FAILING_H
#define HOLDFAST_FAILING_H

#include <stdbool.h>

/* Notes where the library and the modules loaded so far lie. Call it with no client open. */
void find_our_code(void);

/* Makes the nth allocation from now fail, and if `for_good`, all that follow. */
void fail_allocation(long nth, bool for_good);

/* Ends the failures, and says whether there was one. */
bool stop_failing(void);

#endif
