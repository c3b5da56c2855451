#include "model.h"

#include <stdio.h>
#include <stdlib.h>

struct world world;

struct name *name_new(void)
{
    REQUIRE(world.name_count < NAMES_MAX, "simulator", "too many names");
    struct name *name = world.names[world.name_count] = NEW(struct name);
    name->index = world.name_count++;
    name->shard = below(world.shards);
    snprintf(name->text, sizeof name->text, "n%03u", name->index % NAMES_MAX);
    return name;
}

struct name *name_find(const char *text)
{
    REQUIRE(!looks_freed(&text) && text[0] == 'n', "memory", "the store was given a freed name");
    return world.names[(text[1] - '0') * 100 + (text[2] - '0') * 10 + text[3] - '0'];
}

void note_trouble(struct client *client, unsigned shard, int64_t until)
{
    client->trouble[shard].until = most(client->trouble[shard].until, until);
    client->troubled_until = most(client->troubled_until, until);
}
