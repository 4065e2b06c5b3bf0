/* coordinator/scrape/run_scrapers.h: keeps what the targets' metrics pages say during one run.
 *
 * Readings go into the run's journal. A page that gives none is complained of once. */
#pragma once

#include "coordinator/store/run_writer.h"

/* Start with all but the samplers set. */
struct run_scrapers {
    uv_loop_t *loop;
    struct run_writer *run_writer;
    void (*on_note)(void *owner, const char *note);
    void *owner;

    struct scraper *scrapers[MAX_TARGETS];
};

/* `length_ns` is the run's, or 0 if nobody can know. */
void run_scrapers_start(struct run_scrapers *sampling, const struct plan *plan, int64_t length_ns);

/* Nothing is written after it. It need not have started. */
void run_scrapers_stop(struct run_scrapers *sampling);
