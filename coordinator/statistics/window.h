/* coordinator/statistics/window.h: a span of time, and how many of a run's unsent requests were due
 * inside it. Windows that adjoin share them out with none lost or counted twice. */
#pragma once

#include <jansson.h>
#include <stdint.h>

/* In microseconds, since the run's start unless its user says otherwise. It leaves out `to_us`. */
struct window {
    int64_t from_us;
    int64_t to_us;
};

/* Requests that were never sent, taken as spread evenly over when they were due. */
struct unsent_span {
    int64_t count;
    struct window due;
};

/* From an agent's "unsent" event, whose numbers are held to what a run can have. */
struct unsent_span unsent_from_event(const json_t *event);

struct unsent_span unsent_within(struct unsent_span unsent, struct window window);
