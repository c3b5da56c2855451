/* sqlite_agent URL: as tests/agent, for a program that also uses the database file by itself. */
#include <dlfcn.h>
#include <fcntl.h>
#include <holdfast/row.h>
#include <jansson.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static hf_client *client;
static hf_hold hold;
static json_t *request;

static const char *text(const char *key)
{
    return json_string_value(json_object_get(request, key));
}

/* The status is holdfast's, SQLite's or a pid. */
static void answer(int status)
{
    printf("{\"status\": %d}\n", status);
    fflush(stdout);
}

/* library, path, sql, keep: runs statements on a connection of that copy of SQLite. */
static int run_sql(void)
{
    void *library = dlopen(text("library"), RTLD_NOW | RTLD_LOCAL);
    int (*open_db)(const char *, void **);
    int (*exec)(void *, const char *, void *, void *, void *);
    int (*close_db)(void *);
    *(void **)&open_db = dlsym(library, "sqlite3_open");
    *(void **)&exec = dlsym(library, "sqlite3_exec");
    *(void **)&close_db = dlsym(library, "sqlite3_close");
    static void *db;
    if (!db)
        open_db(text("path"), &db);
    int code = exec(db, text("sql"), NULL, NULL, NULL);
    if (!json_is_true(json_object_get(request, "keep"))) {
        close_db(db);
        db = NULL;
    }
    return code;
}

static void serve(void);

/* Calls are served from inside the transaction, until one is "commit". */
static hf_status change_row(hf_row *row, void *arg)
{
    (void)arg;
    answer(HF_OK);
    serve();
    return hf_row_set(row, hf_column_integer("n", 1));
}

/* The test ends the child. */
static int fork_idler(void)
{
    pid_t child = fork();
    if (child != 0)
        return child;
    sleep(120);
    _exit(0);
}

static int perform(const char *call)
{
    if (strcmp(call, "lock") == 0)
        return hf_lock(client, text("name"), HF_TRY, NULL, &hold);
    if (strcmp(call, "renew") == 0)
        return hf_renew(hold);
    if (strcmp(call, "open_and_close") == 0)
        return close(open(text("path"), O_RDONLY));
    if (strcmp(call, "sql") == 0)
        return run_sql();
    if (strcmp(call, "chdir") == 0)
        return chdir(text("path"));
    if (strcmp(call, "fork") == 0)
        return fork_idler();
    if (strcmp(call, "begin") == 0) {
        hf_column key = hf_column_integer("id", 1);
        return hf_row_update(client, "t", &key, 1, HF_FOREVER, NULL, change_row, NULL);
    }
    hf_close(client);
    return hf_open(text("url"), &client); /* "reopen" */
}

static void serve(void)
{
    for (;;) {
        json_decref(request);
        request = json_loadf(stdin, JSON_DISABLE_EOF_CHECK, NULL);
        if (!request || strcmp(text("call"), "commit") == 0)
            return;
        answer(perform(text("call")));
    }
}

int main(int argc, char **argv)
{
    signal(SIGUSR1, SIG_IGN);
    answer(hf_open(argc > 1 ? argv[1] : NULL, &client));
    serve();
    hf_close(client);
    return 0;
}
