#include "coordinator/fleet/gathering.h"

#include <stdlib.h>

#include "common/input/quantity.h"
#include "common/memory.h"
#include "common/timer.h"

static const int64_t LOOK_PERIOD_NS = 5 * MILLISECOND_NS;
static const int64_t SLOW_LOOK_PERIOD_NS = 50 * MILLISECOND_NS;

/* Once there are enough agents, the rest get time for one more round of dialling. */
static const int64_t STRAGGLER_NS = 3 * SECOND_NS;

struct gathering {
    struct hub *hub;
    const struct spec *spec;
    size_t wanted;
    int64_t began_ns;
    int64_t deadline_ns;
    struct timer *timer;
    gathering_handler *handler;
    void *owner;
};

static void give_up(struct gathering *gathering, struct muster muster, int64_t waited_ns)
{
    struct buffer failure = {0};
    buffer_format(&failure, "%zu of %zu agents were there after %s", muster.idle_agents,
                  gathering->wanted ? gathering->wanted : muster.idle_agents + 1,
                  label_duration(waited_ns / SECOND_NS * SECOND_NS).text);
    if (muster.missing_region)
        buffer_format(&failure, ", and none in region %s, which the spec names",
                      muster.missing_region);
    gathering->handler(gathering->owner, failure.data);
    buffer_fini(&failure);
}

static void look(void *argument)
{
    struct gathering *gathering = argument;
    struct muster muster = roster_muster(gathering->hub, gathering->spec);
    int64_t now_ns = clock_monotonic_ns();
    int64_t waited_ns = now_ns - gathering->began_ns;
    bool enough = muster.idle_agents > 0 && muster.idle_agents >= gathering->wanted;
    if (enough && (gathering->wanted > 0 || !muster.missing_region))
        gathering->deadline_ns = least(gathering->deadline_ns, now_ns + STRAGGLER_NS);
    if (enough && !muster.missing_region &&
        (gathering->wanted > 0 || now_ns >= gathering->deadline_ns))
        gathering->handler(gathering->owner, NULL);
    else if (now_ns >= gathering->deadline_ns)
        give_up(gathering, muster, waited_ns);
    else
        timer_start(gathering->timer, waited_ns < SECOND_NS ? LOOK_PERIOD_NS : SLOW_LOOK_PERIOD_NS);
}

struct gathering *gathering_new(uv_loop_t *loop, struct hub *hub, const struct spec *spec,
                                size_t wanted, int64_t wait_ns, gathering_handler *handler,
                                void *owner)
{
    struct gathering *gathering = memory_new(1, sizeof *gathering);
    int64_t now_ns = clock_monotonic_ns();
    *gathering = (struct gathering){
        .hub = hub,
        .spec = spec,
        .wanted = wanted,
        .began_ns = now_ns,
        .deadline_ns = now_ns + wait_ns,
        .timer = timer_new(loop, look, gathering),
        .handler = handler,
        .owner = owner,
    };
    timer_start(gathering->timer, 0);
    return gathering;
}

void gathering_free(struct gathering *gathering)
{
    if (!gathering)
        return;
    timer_free(gathering->timer);
    free(gathering);
}
