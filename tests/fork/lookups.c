/* Name lookups and fork(), with a name server that never answers. */
#include <netdb.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sanitizers.h"
#include "test.h"

/* Takes the place of the C library's. Only the name "known" gets an answer, and that is an error.
 */
__attribute__((visibility("default"))) int getaddrinfo(const char *name, const char *service,
                                                       const struct addrinfo *req,
                                                       struct addrinfo **pai)
{
    (void)service, (void)pai;
    if (req->ai_flags & AI_NUMERICHOST)
        return EAI_NONAME;
    while (strcmp(name, "known") != 0)
        pause();
    return EAI_SERVICE;
}

static bool ping_fails_with(const char *url, const char *words)
{
    hf_client *client;
    bool found = hf_open(url, &client) == HF_OK && hf_ping(client) == HF_UNAVAILABLE &&
                 strstr(hf_last_error(), words);
    hf_close(client);
    return found;
}

TEST(a_child_is_not_held_back_by_its_parents_abandoned_lookups)
{
    for (int i = 0; !ping_fails_with("redis://silent?timeout=20ms", "name server does not"); i++)
        assert_true(i < 100);
    if (SANITIZED)
        return;
    pid_t child = fork();
    if (child == 0)
        _exit(!ping_fails_with("redis://known", gai_strerror(EAI_SERVICE)));
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}
