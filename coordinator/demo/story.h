/* coordinator/demo/story.h: what the simulated fleet is made of, and what happened to it in the two
 * weeks before the demo began. Only data.
 *
 * A time is in seconds before the start of the hour in which the demo began. In a spec, `@NAME`
 * stands for the URL of the server of that name. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "coordinator/time/zone.h"

#define AGO(days, hours, minutes)                                                                  \
    ((int64_t)(days)*DAY_S + (int64_t)(hours)*HOUR_S + (int64_t)(minutes)*MINUTE_S)

/* As the end of a period: it goes on for as long as the demo does. */
#define NO_END AGO(-100000, 0, 0)

struct story_period {
    int64_t from_ago_s;
    int64_t to_ago_s;
};

/* In order of name, as in a run's roster. */
enum story_region_id {
    REGION_AP_SOUTH,
    REGION_EU_WEST,
    REGION_US_EAST,
    STORY_REGION_COUNT,
};

/* It has one agent, of the same name. */
struct story_region {
    const char *name;
    const char *timezone;
    int64_t distance_ms; /* from every server */
};

enum story_server_id {
    SERVER_CHAT,
    SERVER_PROVIDER_A,
    SERVER_PROVIDER_B,
    SERVER_A100,
    SERVER_H100,
    STORY_SERVER_COUNT,
};

struct story_server {
    const char *name;
    int64_t slots; /* these five are as in struct model_settings */
    int64_t base_ms;
    int64_t prefill_per_1k_ms;
    int64_t token_ms;
    double slowdown;
    int64_t peak_ms; /* added to a region's requests at the height of its weekday afternoon */
};

/* While it lasts, its figures are added to those of its server. Only a delay may last into the
 * present, since the simulators follow nothing else. */
struct story_incident {
    enum story_server_id server;
    struct story_period period;
    int64_t base_ms;
    int64_t token_ms;
    double error_share;
    double stall_share;
    int64_t delays_ms[STORY_REGION_COUNT];
};

/* Each spec has an open loop, names its regions, and has no warm-up. */
struct story_schedule {
    const char *spec;          /* without its `schedule` */
    const char *earlier_slots; /* that section, before STORY.rescheduled_ago_s */
    const char *slots;         /* and since then */
    int64_t paused_ago_s;      /* 0 if it is not paused */
};

struct story_run {
    int64_t
        ago_s; /* a whole minute, at which the schedules leave the agents free for long enough */
    const char *spec;
    const char *sweep; /* as --sweep takes it, or NULL */
};

struct story_note {
    int64_t ago_s;
    const char *text;
};

/* An agent that was lost. Its region had none until today's took its place. */
struct story_departure {
    enum story_region_id region;
    const char *name;
    const char *reason;
    struct story_period absence;
};

struct story {
    int64_t began_ago_s;
    struct story_region regions[STORY_REGION_COUNT];
    struct story_server servers[STORY_SERVER_COUNT];

    const struct story_incident *incidents;
    size_t incident_count;
    const struct story_schedule *schedules; /* in order of name, as `serve` starts them */
    size_t schedule_count;
    const struct story_run *runs;
    size_t run_count;
    const struct story_note *notes;
    size_t note_count;
    const struct story_period *downtimes; /* of `serve` */
    size_t downtime_count;

    int64_t rescheduled_ago_s;
    struct story_departure departure;
    const char *live_spec; /* of the run that begins with the demo */
};

extern const struct story STORY;
