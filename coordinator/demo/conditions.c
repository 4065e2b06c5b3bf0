#include "coordinator/demo/conditions.h"

#include <math.h>

#include "common/clock.h"
#include "common/random.h"

enum {
    WEEK_DAYS = 7,
    FIRST_SATURDAY = 2, /* in days since 1970 began */
};

static const double PEAK_HOUR = 15;
static const double PEAK_WIDTH_HOURS = 3;
static const double WEEKEND_SHARE = 0.4; /* of a weekday's peak */
static const double HOURLY_VARIATION = 0.15;

bool conditions_init(struct conditions *conditions, int64_t now_us, struct error *error)
{
    *conditions = (struct conditions){.began_us = now_us};
    for (size_t i = 0; i < STORY_REGION_COUNT; i++) {
        conditions->zones[i] = zone_new(STORY.regions[i].timezone, error);
        if (!conditions->zones[i])
            return false;
    }
    return true;
}

void conditions_fini(struct conditions *conditions)
{
    for (size_t i = 0; i < STORY_REGION_COUNT; i++)
        zone_free(conditions->zones[i]);
}

int64_t conditions_time_us(const struct conditions *conditions, int64_t ago_s)
{
    int64_t began_s = conditions->began_us / SECOND_US;
    return (began_s - began_s % HOUR_S - ago_s) * SECOND_US;
}

bool conditions_is_during(const struct conditions *conditions, struct story_period period,
                          int64_t at_us)
{
    return at_us >= conditions_time_us(conditions, period.from_ago_s) &&
           at_us < conditions_time_us(conditions, period.to_ago_s);
}

static bool affects(const struct conditions *conditions, const struct story_incident *incident,
                    enum story_server_id server, int64_t at_us)
{
    return incident->server == server && conditions_is_during(conditions, incident->period, at_us);
}

struct model_settings conditions_model(const struct conditions *conditions,
                                       enum story_server_id server, int64_t at_us)
{
    const struct story_server *healthy = &STORY.servers[server];
    struct model_settings model = MODEL_DEFAULTS;
    model.slots = healthy->slots;
    model.base_ns = healthy->base_ms * MILLISECOND_NS;
    model.prefill_per_1k_ns = healthy->prefill_per_1k_ms * MILLISECOND_NS;
    model.token_ns = healthy->token_ms * MILLISECOND_NS;
    model.slowdown = healthy->slowdown;
    for (size_t i = 0; i < STORY.incident_count; i++) {
        const struct story_incident *incident = &STORY.incidents[i];
        if (!affects(conditions, incident, server, at_us))
            continue;
        model.base_ns += incident->base_ms * MILLISECOND_NS;
        model.token_ns += incident->token_ms * MILLISECOND_NS;
        model.error_share += incident->error_share;
        model.stall_share += incident->stall_share;
    }
    return model;
}

/* About 1 at the height of a weekday's peak, and 0 at night. No two hours are quite alike. */
static double busyness(int64_t local_s, enum story_server_id server)
{
    double hours_from_peak = remainder((double)(local_s % DAY_S) / HOUR_S - PEAK_HOUR, 24);
    double height = exp(-pow(hours_from_peak / PEAK_WIDTH_HOURS, 2) / 2);
    bool is_weekend = (local_s / DAY_S - FIRST_SATURDAY) % WEEK_DAYS < 2;
    struct random random = random_for(server, RANDOM_OTHER, (uint64_t)(local_s / HOUR_S));
    double variation = 1 + HOURLY_VARIATION * (2 * random_unit(&random) - 1);
    return height * variation * (is_weekend ? WEEKEND_SHARE : 1);
}

int64_t conditions_delay_ns(const struct conditions *conditions, enum story_server_id server,
                            enum story_region_id region, int64_t at_us)
{
    int64_t delay_ms = STORY.regions[region].distance_ms;
    for (size_t i = 0; i < STORY.incident_count; i++) {
        if (affects(conditions, &STORY.incidents[i], server, at_us))
            delay_ms += STORY.incidents[i].delays_ms[region];
    }
    int64_t at_s = at_us / SECOND_US;
    int64_t local_s = at_s + zone_offset_s(conditions->zones[region], at_s);
    double peak_ns = (double)(STORY.servers[server].peak_ms * MILLISECOND_NS);
    return delay_ms * MILLISECOND_NS + llround(peak_ns * busyness(local_s, server));
}
