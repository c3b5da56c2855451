/* An application's own connection to any of the three databases, as a request describes it. */
#ifndef HOLDFAST_TESTS_OWN_CONNECTION_H
#define HOLDFAST_TESTS_OWN_CONNECTION_H

#include <holdfast/connection.h>
#include <jansson.h>

/* Serves the agent's request, which is one of these:
 *   connect    dialect, and then url, or path, or port, user, password, database and ca. It aborts
 *              on failure.
 *   start      sql, which is left unfinished
 *   any other  sql -> rows, as from own_run() */
void own_serve(hf_connection *own);

/* Gives the rows, whose cells are text or null, or else the error as a string. */
json_t *own_run(hf_connection connection, const char *statement);

void own_close(hf_connection connection);

#endif
