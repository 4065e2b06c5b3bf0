/* coordinator/schedule/schedule.h: a spec with a timetable, and what its runs have come to. */
#pragma once

#include "common/text.h"
#include "coordinator/run/outcome.h"
#include "coordinator/run/submission.h"
#include "coordinator/schedule/timetable.h"

/* What outlasts a restart. */
struct standing {
    int64_t added_at_us;
    int64_t reached_us; /* every slot up to here has been run or skipped */
    struct spending spent;
    struct spending last_spent; /* the least that a whole run is known to take */
    bool is_spent;              /* a slot was refused for the budget, so there are no more */
    bool misses_slo;
};

struct schedule {
    char name[NAME_BYTES];
    bool is_from_file;
    bool replaces;
    struct spec spec;
    struct timetable *timetable; /* NULL if it cannot be read */
    struct error problem;        /* why it cannot run, or empty */
    struct standing standing;
};

/* It must have a slot to come. */
struct schedule *schedule_compile(struct submission *submission, int64_t now_us,
                                  struct error *error);

/* `fields` is a submission. It is to be stored, so it may hold no secret. */
struct schedule *schedule_from_client(json_t *fields, const struct key_policy *key_policy,
                                      int64_t now_us, struct error *error);

/* `row` is from schedules_load. A schedule that no longer compiles comes back broken. */
struct schedule *schedule_from_store(const json_t *row, const struct key_policy *key_policy);

/* It takes up the standing of its name among the `rows` of schedules_load. The caller owns
 * `*source`, which is what to store of it. */
struct schedule *schedule_from_file(const char *path, const struct key_policy *key_policy,
                                    const json_t *rows, json_t **source, struct error *error);

/* Takes over what the schedule that it replaces has spent, and a slot of both that has not yet
 * fired. */
void schedule_succeed(struct schedule *schedule, const struct schedule *old);

void schedule_free(struct schedule *schedule); /* accepts NULL */

/* Whether what is left of the budget is less than a run takes. */
bool schedule_lacks_budget(const struct schedule *schedule);

/* It is spent if the run could not even begin under a limit that the budget set. */
void schedule_note_shortfall(struct schedule *schedule, const struct assessment *run);

/* Lowers a run's limits to what is left of it. */
void schedule_apply_budget(const struct schedule *schedule, struct limits *limits);

/* NO_SLOT if none is to come. */
int64_t schedule_next_slot(const struct schedule *schedule);

/* The API's fields, less the slots. The caller owns the result of each. */
json_t *schedule_describe(const struct schedule *schedule);

/* As estimate_describe, with "runs_per_day". `regions` counts if the spec names none. */
json_t *schedule_estimate(const struct schedule *schedule, size_t regions, struct error *error);
