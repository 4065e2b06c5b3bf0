/* agent/llm/timing_errors.h: how far the times of a run's token events can be from the truth.
 *
 * No event is timed early, so an error is how late its time can be. A zeroed struct is empty. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "common/histogram.h"

struct timing_errors {
    int64_t stamped_count;         /* events that have the kernel's stamp of their own arrival */
    struct histogram unstamped_us; /* the most by which each of the rest can be late */
    int64_t largest_ns;
};

void timing_errors_add_stamped(struct timing_errors *errors, int64_t count);
void timing_errors_add_unstamped(struct timing_errors *errors, int64_t count, int64_t bound_ns);
void timing_errors_merge(struct timing_errors *errors, const struct timing_errors *other);

/* Adds its fields to the "strain" event of docs/protocol.md. */
void timing_errors_write(const struct timing_errors *errors, json_t *event);

void timing_errors_fini(struct timing_errors *errors);
