#include "coordinator/run/dispatcher.h"

#include <stdlib.h>

#include "common/memory.h"

static const int64_t EAGER_LOOK_NS = 5 * MILLISECOND_NS;
static const int64_t LOOK_NS = 50 * MILLISECOND_NS;

struct dispatcher {
    struct station station;
    struct timer *timer;
    int64_t opens_ns;
    bool is_halted;
    TAILQ_HEAD(, campaign) campaigns;
};

/* NULL stands for every region. */
static bool have_a_region_in_common(const json_t *some, json_t *others)
{
    const char *region = NULL;
    json_t *weight = NULL;
    json_object_foreach (others, region, weight) {
        if (json_object_get(some, region))
            return true;
    }
    return !some || !others;
}

static const struct campaign *find_one_ahead(const struct dispatcher *dispatcher,
                                             const struct campaign *campaign)
{
    const struct spec *spec = &campaign->brief->spec;
    const struct campaign *other = NULL;
    bool came_earlier = true;
    if (spec->is_shared)
        return NULL;
    TAILQ_FOREACH (other, &dispatcher->campaigns, siblings) {
        came_earlier &= other != campaign;
        bool has_a_claim = other->has_begun || (came_earlier && !other->is_short_of_agents);
        if (other != campaign && has_a_claim && other->phase < CAMPAIGN_CLOSING &&
            have_a_region_in_common(spec->regions, other->brief->spec.regions))
            return other;
    }
    return NULL;
}

static void let_go(struct dispatcher *dispatcher, struct campaign *campaign)
{
    const struct campaign *other = NULL;
    campaign->lack.text[0] = '\0';
    campaign_go(campaign);
    TAILQ_FOREACH (other, &dispatcher->campaigns, siblings) {
        if (other != campaign && other->conductor && campaign->conductor)
            conductor_note_sharing(campaign->conductor, other->conductor);
    }
}

static void wait_behind(struct campaign *campaign, const struct campaign *ahead, int64_t now_ns)
{
    struct error reason;
    campaign->gathering.enough_since_ns = 0;
    error_set(&campaign->lack, "the run '%s' is ahead of it on its agents", ahead->name);
    if (now_ns < campaign->gathering.deadline_ns)
        return;
    error_set(&reason, "%s after %s; wait longer, or make it `shared`", campaign->lack.text,
              gathering_waited(&campaign->gathering, now_ns).text);
    campaign_turn_away(campaign, reason.text);
}

static void consider(struct dispatcher *dispatcher, struct campaign *campaign, int64_t now_ns)
{
    const struct campaign *ahead = find_one_ahead(dispatcher, campaign);
    if (ahead) {
        wait_behind(campaign, ahead, now_ns);
        return;
    }
    struct muster muster = roster_muster(dispatcher->station.hub, &campaign->brief->spec);
    enum gathering_verdict verdict =
        gathering_judge(&campaign->gathering, muster, now_ns, &campaign->lack);
    campaign->is_short_of_agents = verdict == GATHERING_IS_SHORT;
    if (verdict == GATHERING_SETTLES)
        campaign->lack.text[0] = '\0';
    else if (verdict == GATHERING_GOES)
        let_go(dispatcher, campaign);
    else if (verdict == GATHERING_FAILS)
        campaign_turn_away(campaign, campaign->lack.text);
}

static void release_ended(struct dispatcher *dispatcher)
{
    struct campaign *next = NULL;
    for (struct campaign *campaign = TAILQ_FIRST(&dispatcher->campaigns); campaign;
         campaign = next) {
        next = TAILQ_NEXT(campaign, siblings);
        campaign_tend(campaign);
        if (campaign->phase != CAMPAIGN_ENDED)
            continue;
        TAILQ_REMOVE(&dispatcher->campaigns, campaign, siblings);
        campaign->handlers->on_end(campaign->owner, &campaign->outcome);
        campaign_free(campaign);
    }
}

static void look(void *argument)
{
    struct dispatcher *dispatcher = argument;
    int64_t now_ns = clock_monotonic_ns();
    int64_t pause_ns = NEVER_NS;
    struct campaign *campaign = NULL;
    if (dispatcher->is_halted)
        return;
    release_ended(dispatcher);
    TAILQ_FOREACH (campaign, &dispatcher->campaigns, siblings) {
        if (campaign->phase != CAMPAIGN_WAITING)
            continue;
        if (now_ns >= dispatcher->opens_ns)
            consider(dispatcher, campaign, now_ns);
        bool is_new = now_ns - campaign->gathering.began_ns < SECOND_NS;
        pause_ns = least(pause_ns, is_new ? EAGER_LOOK_NS : LOOK_NS);
    }
    if (pause_ns != NEVER_NS)
        timer_start(dispatcher->timer, pause_ns);
}

struct dispatcher *dispatcher_new(const struct station *station, int64_t grace_ns)
{
    struct dispatcher *dispatcher = memory_new(1, sizeof *dispatcher);
    dispatcher->station = *station;
    dispatcher->timer = timer_new(station->loop, look, dispatcher);
    dispatcher->opens_ns = clock_monotonic_ns() + grace_ns;
    TAILQ_INIT(&dispatcher->campaigns);
    return dispatcher;
}

void dispatcher_free(struct dispatcher *dispatcher)
{
    if (!dispatcher)
        return;
    struct campaign *next = NULL;
    for (struct campaign *campaign = TAILQ_FIRST(&dispatcher->campaigns); campaign;
         campaign = next) {
        next = TAILQ_NEXT(campaign, siblings);
        campaign_free(campaign);
    }
    timer_free(dispatcher->timer);
    free(dispatcher);
}

bool dispatcher_halt(struct dispatcher *dispatcher)
{
    const struct campaign *campaign = NULL;
    dispatcher->is_halted = true;
    TAILQ_FOREACH (campaign, &dispatcher->campaigns, siblings) {
        if (campaign->phase == CAMPAIGN_JUDGING)
            return false;
    }
    return true;
}

struct campaign *dispatcher_submit(struct dispatcher *dispatcher, struct brief *brief,
                                   const struct campaign_handlers *handlers, void *owner)
{
    struct campaign *campaign =
        campaign_new(&dispatcher->station, brief, dispatcher->timer, handlers, owner);
    TAILQ_INSERT_TAIL(&dispatcher->campaigns, campaign, siblings);
    if (brief->stored)
        campaign_go(campaign);
    return campaign;
}

struct campaign *dispatcher_find(struct dispatcher *dispatcher, const char *key)
{
    struct campaign *campaign = TAILQ_FIRST(&dispatcher->campaigns);
    while (campaign && !text_equals(campaign->brief->key, key))
        campaign = TAILQ_NEXT(campaign, siblings);
    return campaign;
}

size_t dispatcher_count(const struct dispatcher *dispatcher)
{
    size_t count = 0;
    const struct campaign *campaign = NULL;
    TAILQ_FOREACH (campaign, &dispatcher->campaigns, siblings)
        count++;
    return count;
}
