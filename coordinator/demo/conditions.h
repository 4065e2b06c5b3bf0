/* coordinator/demo/conditions.h: puts the story on the calendar, and says how each server answers
 * each region at any moment. The made-up past and the live simulators both follow it, so they
 * agree. Times are Unix microseconds, which the caller supplies. */
#pragma once

#include "coordinator/demo/story.h"
#include "coordinator/sim/latency_model.h"

struct conditions {
    int64_t began_us; /* when the demo did */
    struct zone *zones[STORY_REGION_COUNT];
};

/* Call conditions_fini whether or not it succeeds. */
bool conditions_init(struct conditions *conditions, int64_t now_us, struct error *error);
void conditions_fini(struct conditions *conditions);

/* When one of the story's times was. */
int64_t conditions_time_us(const struct conditions *conditions, int64_t ago_s);

bool conditions_is_during(const struct conditions *conditions, struct story_period period,
                          int64_t at_us);

struct model_settings conditions_model(const struct conditions *conditions,
                                       enum story_server_id server, int64_t at_us);

/* How long the region's requests are held back: for its distance, its daily peak and incidents. */
int64_t conditions_delay_ns(const struct conditions *conditions, enum story_server_id server,
                            enum story_region_id region, int64_t at_us);
