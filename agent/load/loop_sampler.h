/* agent/load/loop_sampler.h: wakes a measuring loop for its monitor's samples, as often as the
 * monitor asks. Use it on that loop's thread. */
#pragma once

#include "agent/load/loop_monitor.h"
#include "agent/load/precise_timer.h"

struct loop_sampler {
    struct loop_monitor monitor;
    struct precise_timer *timer;
    bool has_begun;
    loop_handler *on_sample;
    void *owner;
};

/* Call loop_sampler_fini whether or not it succeeds. */
bool loop_sampler_init(struct loop_sampler *sampler, uv_loop_t *loop, loop_handler *on_sample,
                       void *owner, struct error *error);
void loop_sampler_fini(struct loop_sampler *sampler);

void loop_sampler_begin(struct loop_sampler *sampler);

/* Call it when the number of the loop's requests in flight changes. */
void loop_sampler_set_streams(struct loop_sampler *sampler, int64_t streams);

/* Call it when another timer of the loop fires, so that a delay between sparse samples shows. */
void loop_sampler_note_timer(struct loop_sampler *sampler, int64_t due_ns);

/* Brings the monitor up to now, without calling the handler. */
void loop_sampler_sample(struct loop_sampler *sampler);
