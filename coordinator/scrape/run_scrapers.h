/* coordinator/scrape/run_scrapers.h: keeps what the targets' metrics pages say during one run.
 *
 * Readings go into the run's journal. A page that gives none is complained of once. */
#pragma once

#include "coordinator/store/run_writer.h"

/* Start with all but the samplers set. */
struct sampling {
    uv_loop_t *loop;
    struct journal *journal;
    void (*on_note)(void *owner, const char *note);
    void *owner;

    struct sampler *samplers[MAX_TARGETS];
};

/* `length_ns` is the run's, or 0 if nobody can know. */
void sampling_start(struct sampling *sampling, const struct plan *plan, int64_t length_ns);

/* Nothing is written after it. It need not have started. */
void sampling_stop(struct sampling *sampling);
