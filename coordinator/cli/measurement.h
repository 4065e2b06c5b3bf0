/* coordinator/cli/measurement.h: a coordinator for the length of one command. It gathers the
 * agents, and conducts runs on them one after another, with their progress on the terminal. */
#pragma once

#include "common/system.h"
#include "coordinator/fleet/hub.h"
#include "coordinator/spec/spec.h"

struct measurement_settings {
    const char *store_path;

    /* Either agents inside this process, one for each of these regions, */
    const char *const *local_regions;
    /* or, with that NULL, agents that dial in. */
    struct hub_settings listening;
    int64_t wait_ns;
    size_t agent_count;
};

struct outcome {
    char run_key[RANDOM_ID_BYTES]; /* empty if it ended before there was a run */
    enum exit_status status;       /* for that case */
    bool has_started;
    struct error stop_reason; /* empty if nothing stopped it */
    double spent_tokens;
    double spent_cost;
};

struct measurement;

/* The settings must outlive it. */
struct measurement *measurement_new(uv_loop_t *loop, const struct measurement_settings *settings,
                                    struct error *error);
void measurement_free(struct measurement *measurement);

/* Runs the loop until the run has ended. */
struct outcome measurement_conduct(struct measurement *measurement, const struct spec *spec);

struct writer *measurement_writer(const struct measurement *measurement);
