#ifndef HOLDFAST_CLOSE_H
#define HOLDFAST_CLOSE_H

#include "lock/client.h"

/* Ends the client's waits, stops its threads and releases its claims. Call without the mutex. */
void hfi_wind_up(hf_client *client);

#endif
