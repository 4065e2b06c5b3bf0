/* coordinator/sim/server.h: a simulated inference server with OpenAI's chat and completions APIs,
 * on the caller's loop. It listens on IPv4. */
#pragma once

#include <uv.h>

#include "common/buffer.h"
#include "common/error.h"
#include "coordinator/sim/latency_model.h"

/* Simulates a region's distance, by holding back each request from its agents. */
struct sim_delay {
    struct span region;
    int64_t delay_ns;
};

struct sim_settings {
    const char *host;
    int port; /* 0 for any that is free */
    struct model_settings model;
    const struct sim_delay *region_delays; /* for a region that is given twice, the last holds */
    size_t region_delay_count;
};

struct sim;

/* NULL if it cannot listen. */
struct sim *sim_new(uv_loop_t *loop, const struct sim_settings *settings, struct error *error);
int sim_port(const struct sim *sim);

/* For the requests that come from now on. */
void sim_set_delay(struct sim *sim, struct sim_delay delay);

/* Requests for an answer so far, and those of them that it failed on purpose. */
struct sim_counts {
    int64_t requests;
    int64_t failures;
};

struct sim_counts sim_counts(const struct sim *sim);

void sim_free(struct sim *sim);
