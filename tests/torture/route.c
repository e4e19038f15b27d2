#include "route.h"

#include "support/parcels.h"
#include "support/saved.h"
#include "support/stats.h"

#include <sys/socket.h>
#include <unistd.h>

void route_open(struct route *route, struct table_config *near, uint64_t *random)
{
    struct table_config far = *near;
    far.remote = true;
    far.writers = 1;
    far.chunk_rows = 1U << chance_below(random, 5);
    far.ring_rows += (uint32_t)chance_below(random, 64);
    far.blocks += far.blocks ? (uint32_t)chance_below(random, 4) : 0;
    near->paced = false;
    near->consumer = chance_below(random, 3);
    near->writers = near->consumer ? 1 : 2;
    *route = (struct route){.far = {.config = far},
                            .upset = (enum upset)chance_below(random, near->consumer ? 2 : 3),
                            .may_lose = !near->consumer,
                            .checkpoint = checkpoint_path("far")};
    checked_create(&route->far);
    int ends[2];
    EQ(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, ends), 0);
    route->near_end = ends[0];
    route->far_end = ends[1];
}

void route_close(struct route *route)
{
    close(route->near_end);
    close(route->far_end);
    checked_remove(&route->far);
    release((void *)route->checkpoint);
    /* A saver that was killed may have left the table that it had loaded. */
    OK(rr_gc(NULL));
}

size_t route_cast(const struct table_config *near, struct actor *actors)
{
    size_t count = 0;
    for (uint32_t seat = 0; seat < near->writers; seat++)
        actors[count++] = (struct actor){.role = WRITES, .seat = seat};
    for (enum role role = PACKS; role <= SAVES_ARRIVALS; role++)
        actors[count++] = (struct actor){.role = role};
    return count;
}

void route_upset(struct route *route)
{
    route->seat += route->upset == NEW_SOURCE;
    if (route->upset != OLDER_CHECKPOINT)
        return;
    checked_remove(&route->far);
    OK(rr_load(route->checkpoint, LOAD(.chunk_rows = route->far.config.chunk_rows), CHECKPOINT(),
               &route->far.table));
    route->may_lose = true;
}

void route_check_remains(struct route *route, const struct checked_table *near)
{
    uint64_t mark = keep_mark();
    rr_table *far = route->far.table;
    if (route->far.config.consumer)
        OK(rr_drop_consumer(far, CHECKED_CONSUMER));
    rr_packer *packer = new_packer(
        near->table,
        PACKER(.writer = route->seat, .consumer = near->config.consumer ? CHECKED_CONSUMER : NULL));
    carry(packer, new_unpacker(far, packer, UNPACKER(.index = 0, .replace = true, .paced = false)));
    arrivals_check_all(route, near, far);

    double sent = stat_number(near->table, "writers.0.inserted");
    double arrived = stat_number(far, "inserted");
    double lost = stat_number(far, "writers.0.source.lost");
    double gaps = stat_number(far, "writers.0.source.gaps");
    /* Of episodes, `lost` also counts the rows of resets. A source that is empty tells no more. */
    bool is_counted =
        near->config.episodes ? arrived <= sent && sent <= arrived + lost : arrived + lost == sent;
    CHECKF(route->upset == NEW_SOURCE ? gaps > 0 : is_counted && (route->may_lose || gaps == 0),
           "lost row: of %.0f, %.0f arrived, and %.0f count as lost in %.0f gaps", sent, arrived,
           lost, gaps);
    release_since(mark);
}
