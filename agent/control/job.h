/* agent/control/job.h: one run as the agent's control loop sees it.
 *
 * It receives the share, runs the engine on a thread, passes orders in, and packs what comes out
 * into batches. However it ends, refusal included, its last batch holds an "ended" event. */
#pragma once

#include "agent/control/batch_sender.h"
#include "agent/control/settings.h"
#include "agent/load/mailbox.h"
#include "agent/load/rate_limiter.h"
#include "common/clock_filter.h"

struct job;

/* What the jobs of an agent share. */
struct job_context {
    const struct agent_settings *settings;
    const char *process;
    struct batch_sender *batch_sender;
    struct rate_limiter *rate_limiter;
    struct wakeup *bell; /* rung when job_collect has something that should not wait */
};

/* From a "prepare" message. `streams_taken` is the sum of job_streams over the other jobs. */
struct job *job_new(const struct job_context *context, const json_t *prepare,
                    int64_t streams_taken);

/* Cancels it if need be, waits for the engine, and hands its last batches to the courier. */
void job_free(struct job *job);

const char *job_run(const struct job *job);
int64_t job_streams(const struct job *job);
bool job_is_receiving(const struct job *job);
bool job_has_ended(const struct job *job);

void job_add_chunk(struct job *job, struct span chunk);

/* An order that answers a probe sent at `probe_sent_ns` renews the lease; pass 0 for any other.
 * `clock` is NULL while it has not settled. */
void job_obey(struct job *job, const json_t *order, int64_t probe_sent_ns,
              const struct clock_estimate *clock);

void job_stop(struct job *job, enum stop_manner manner, enum agent_state state, const char *detail);

/* Hands the engine's results so far to the courier. */
void job_collect(struct job *job);

/* Its entry in a probe. */
json_t *job_describe(const struct job *job);
