/* coordinator/sim/server.h: a simulated inference server with OpenAI's chat and completions APIs,
 * on the caller's loop. It listens on IPv4. */
#pragma once

#include <jansson.h>
#include <uv.h>

#include "common/error.h"
#include "coordinator/sim/latency_model.h"

struct sim_settings {
    const char *host;
    int port; /* 0 for any that is free */
    struct model_settings model;
    const json_t *delays; /* region -> nanoseconds added to its requests; may be NULL */
};

struct sim;

/* The settings' delays must outlive it. */
struct sim *sim_new(uv_loop_t *loop, const struct sim_settings *settings, struct error *error);
int sim_port(const struct sim *sim);

/* Requests for an answer so far, and those of them that it failed on purpose. */
struct sim_counts {
    int64_t requests;
    int64_t failures;
};

struct sim_counts sim_counts(const struct sim *sim);

void sim_free(struct sim *sim);
