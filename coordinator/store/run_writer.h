/* coordinator/store/run_writer.h: writes what the coordinator itself knows about one run. What its
 * agents report goes in through batches.h.
 *
 * Each run_writer_save_ call queues work for the writer thread, which does it in order. The struct
 * must stay where it is until run_writer_is_idle, or until writer_free. */
#pragma once

#include "common/credentials.h"
#include "common/event_loop.h"
#include "common/plan/share.h"
#include "common/plan/takeover.h"
#include "common/random.h"
#include "coordinator/store/stop_reason.h"
#include "coordinator/store/writer_thread.h"

struct run_writer {
    struct writer *writer; /* NULL until run_writer_init */
    char key[RANDOM_ID_BYTES];
    int lock; /* from run_lock_take */

    uint64_t submitted; /* writes, so far */
    uint64_t finished;  /* of those, the ones that were committed or that failed */
    bool has_failed;
    struct error failure; /* the first */

    loop_handler *on_written; /* after each write, whether or not it worked */
    void *owner;
};

/* Takes the run's lock, so that readers see the run as live until run_writer_fini. If it cannot,
 * that counts as a failed write, and the owner hears of it after the first real one. */
void run_writer_init(struct run_writer *run_writer, struct writer *writer, const char *key,
                     loop_handler *on_written, void *owner);
void run_writer_fini(struct run_writer *run_writer); /* accepts a zeroed struct */

/* Whether every write has finished. */
bool run_writer_is_idle(const struct run_writer *run_writer);

/* All of it is borrowed for the call. */
struct new_run {
    const char *name;
    const char *parent;   /* the key of the sweep that it is a step of, or empty */
    json_t *spec;         /* as written, with secrets masked */
    json_t *plan;         /* without secrets */
    json_t *resume_state; /* what `serve` needs to resume it; NULL for any other run */
};

/* Adds the run. If it was added while it waited for agents, only its plan is replaced. */
void run_writer_save_run(struct run_writer *run_writer, const struct new_run *run);

/* All of it is borrowed for the call. */
struct new_agent {
    const char *source; /* of its batches */
    const struct identity *identity;
    const char *zone_name;     /* may be empty */
    const struct share *share; /* NULL unless a resumed run could hand it on */

    /* NULL unless it is a successor. */
    const char *process;
    const char *predecessor; /* that one's source */
    const struct takeover *takeover;
};

void run_writer_save_agent(struct run_writer *run_writer, const struct new_agent *agent);

/* A region that the spec names, and that has no agent. `detail` says why, and may be NULL. */
void run_writer_save_absent_region(struct run_writer *run_writer, const char *region,
                                   const char *detail);

/* Marks this run and the other as having used an agent at the same time. */
void run_writer_save_sharing(struct run_writer *run_writer, const char *other_key);

/* A changing key could not be read again. `problem` is for people. */
void run_writer_save_key_failure(struct run_writer *run_writer, const char *problem,
                                 int64_t since_start_ns);

/* Marks the run as one whose spec could not be run on the agents that were there. */
void run_writer_save_refusal(struct run_writer *run_writer);

/* What the agent's preflight found, for each target. */
void run_writer_save_readiness(struct run_writer *run_writer, const char *source,
                               json_t *readiness);

void run_writer_save_clock(struct run_writer *run_writer, const char *agent_name, int64_t offset_ns,
                           int64_t error_ns);

/* Takes over `metrics`, an object of numbers from one reading of the target's metrics page. */
void run_writer_save_server_metrics(struct run_writer *run_writer, const char *target,
                                    json_t *metrics);

void run_writer_save_start(struct run_writer *run_writer, int64_t wall_ns);
void run_writer_save_stop(struct run_writer *run_writer, const struct stop_reason *reason,
                          int64_t since_start_ns);

struct lost_agent {
    const char *source;
    const char *detail;    /* why it was given up on, for people */
    int64_t last_heard_ns; /* since the run's start, or NEVER_NS if that is not known */
    int64_t started;       /* the requests that it had started by then */
};

/* Does nothing if the agent's own end is stored already. */
void run_writer_save_loss(struct run_writer *run_writer, const struct lost_agent *agent);

void run_writer_save_end(struct run_writer *run_writer, int64_t wall_ns);

/* For a resumed run, which may have ended while no coordinator ran. Its end is taken to be that of
 * its last agent or its last request, whichever is later. */
void run_writer_save_inferred_end(struct run_writer *run_writer);
