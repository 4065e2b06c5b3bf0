/* coordinator/store/run_writer.h: what the coordinator itself writes to the store about a run.
 *
 * The writes are done in order and in the background. The journal must stay until it is settled. */
#pragma once

#include "common/event_loop.h"
#include "coordinator/run/roster.h"

struct run_setup {
    const char *key;
    json_t *served; /* what `serve` needs to take the run up again; NULL for any other run */
    const struct spec *spec;
    const struct roster *roster;
};

struct run_writer {
    struct writer *writer;
    char key[RANDOM_ID_BYTES];
    int claim;
    uint64_t submitted; /* writes, so far */
    uint64_t written;
    struct error failure; /* the first, or empty */

    loop_handler *on_written; /* after each write, whether or not it worked */
    void *owner;
};

/* Claims the run. A zeroed struct may be given to run_writer_fini. */
void run_writer_init(struct run_writer *run_writer, struct writer *writer, const char *key,
                     loop_handler *on_written, void *owner);
void run_writer_fini(struct run_writer *run_writer);

bool run_writer_is_settled(const struct run_writer *run_writer);

/* The run's row and those of its agents. It may be written first with an empty roster. */
void run_writer_save_setup(struct run_writer *run_writer, const struct run_setup *setup);
void run_writer_save_sharing(struct run_writer *run_writer, const char *other_key);
void run_writer_save_refusal(struct run_writer *run_writer);
void run_writer_save_readiness(struct run_writer *run_writer, const struct participant *participant,
                               json_t *readiness);
void run_writer_save_clock(struct run_writer *run_writer, const struct participant *participant,
                           const struct agent_status *vitals);
void run_writer_save_server(struct run_writer *run_writer, const char *target,
                            const json_t *readings);
void run_writer_save_start(struct run_writer *run_writer, int64_t wall_ns);
void run_writer_save_stop(struct run_writer *run_writer, const struct stop_reason *reason,
                          int64_t since_start_ns);

/* `since_start_ns` is when it was last heard, or NEVER_NS if that is not known, and `started` its
 * count then. */
void run_writer_save_loss(struct run_writer *run_writer, const struct participant *participant,
                          const char *reason, int64_t since_start_ns, int64_t started);
void run_writer_save_end(struct run_writer *run_writer, int64_t wall_ns);

/* For a run that may have ended unwatched: at the last sign of life in the store. */
void run_writer_save_unseen_end(struct run_writer *run_writer);
