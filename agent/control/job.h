/* agent/control/job.h: one run, as the agent's control loop sees it.
 *
 * It receives the share, runs the load engine on a thread, passes orders to it, and packs its
 * results into batches. However the job ends, even by refusal, its last batch holds an "ended"
 * event. */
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
    struct wakeup *wakeup; /* signalled when job_send_results should be called soon */
};

/* From a "prepare" message. `streams_taken` is the sum of job_reserved_streams over the other
 * jobs. */
struct job *job_new(const struct job_context *context, const json_t *prepare,
                    int64_t streams_taken);

/* Answers a "prepare" message with the end of a job that never began. */
void job_decline(const struct job_context *context, const json_t *prepare, enum agent_state state,
                 const char *detail);

/* The run and the source that the batches of such a message's job would have, and this one's have.
 */
struct batch_key job_key_for(const struct job_context *context, const json_t *prepare);
const struct batch_key *job_key(const struct job *job);

/* Cancels it if need be, waits for the engine, and hands its last batches to the batch sender. */
void job_free(struct job *job);

const char *job_run(const struct job *job);
int64_t job_reserved_streams(const struct job *job);
bool job_is_receiving(const struct job *job); /* it waits for chunks of the attachment */
bool job_is_probe(const struct job *job);
bool job_has_ended(const struct job *job);

/* Takes the next part of the plan's attachment. The last part starts the engine. */
void job_add_chunk(struct job *job, struct span chunk);

/* From a "keys" message. Each request that starts from now on has them. */
void job_take_keys(struct job *job, const json_t *message);

/* An order in the echo of a heartbeat also renews the lease, from `heartbeat_sent_ns`; pass 0 for
 * any other order. `clock` is NULL until the estimate can be trusted. */
void job_apply_order(struct job *job, const json_t *order, int64_t heartbeat_sent_ns,
                     const struct clock_estimate *clock);

void job_stop(struct job *job, enum stop_mode mode, enum agent_state state, const char *detail);

/* Hands the engine's results so far to the batch sender. */
void job_send_results(struct job *job);

/* Its entry in a heartbeat. */
json_t *job_describe(const struct job *job);
