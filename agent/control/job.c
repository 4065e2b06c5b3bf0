#include "agent/control/job.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "agent/control/capture_json.h"
#include "agent/control/job_keys.h"
#include "agent/control/policy.h"
#include "agent/load/engine.h"
#include "agent/load/events.h"
#include "common/json_fields.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/plan/features.h"
#include "common/system.h"

/* As the clock estimate changes, the run's start is moved by at most this share of the time that
 * has passed, so that no due time jumps. */
static const double MAX_SLEW = 500e-6;

static const double UNREPORTED_RISES = 2;

/* So that a whole window of batches fits a link's queue, and delays a heartbeat but little. */
static const size_t CAPTURED_BYTES_PER_BATCH = (size_t)128 * 1024;

enum job_state {
    JOB_RECEIVING,
    JOB_WORKING,
    JOB_ENDED,
};

struct job {
    const struct job_context *context;
    enum job_state state;
    struct assignment assignment;
    struct attachment *attachment; /* NULL if the plan could not be read */
    size_t attachment_bytes;
    struct job_keys keys;

    pthread_t thread;
    struct mailbox mailbox;
    struct orders orders;
    int64_t origin_set_ns;

    json_t *readiness;
    int64_t started;
    int64_t ended;
    struct commitment commitment;
    struct commitment largest_rise; /* of that, from one batch to the next */
    struct batch_key last_key;
};

/* Should this batch be the last, the agent that takes the share over must not spend what this one
 * may have: all that it has committed, and what it commits before it would have made another. */
static void note_spending(const struct job *job, json_t *notes)
{
    const struct share *share = &job->assignment.share;
    if (job->started == 0 || (share->token_budget == 0 && share->cost_budget == 0))
        return;
    field_set_number(notes, "most_tokens",
                     job->commitment.tokens + UNREPORTED_RISES * job->largest_rise.tokens);
    field_set_number(notes, "most_cost",
                     job->commitment.cost + UNREPORTED_RISES * job->largest_rise.cost);
}

/* Takes over the notes. */
static void send_notes_and_records(struct job *job, json_t *notes, const struct record *records,
                                   size_t count)
{
    struct buffer body = {0};
    struct error error;
    field_set_integer(notes, "started", job->started);
    note_spending(job, notes);
    batch_encode(&body, notes, records, count);
    job->last_key.sequence++;
    if (!batch_sender_add(job->context->batch_sender, &job->last_key, buffer_span(&body), &error))
        job_stop(job, STOP_CANCEL, AGENT_SPOOL_FAILED, error.text);
    json_decref(notes);
    buffer_fini(&body);
}

/* Takes over the events. */
static void send_batch(struct job *job, const struct record *records, size_t count, json_t *events)
{
    send_notes_and_records(job, json_pack("{so*}", "events", events), records, count);
}

static void send_captures(struct job *job, const struct capture_list *captures)
{
    for (size_t next = 0; next < captures->count;) {
        json_t *entries = json_array();
        for (size_t bytes = 0; next < captures->count && bytes < CAPTURED_BYTES_PER_BATCH; next++) {
            bytes += NAME_BYTES + capture_kept_bytes(captures->items[next]);
            json_array_append_new(entries, capture_to_json(captures->items[next]));
        }
        send_notes_and_records(job, json_pack("{so}", "captures", entries), NULL, 0);
    }
}

static void log_ending(const struct job *job, const json_t *events)
{
    const json_t *ended = json_array_get(events, json_array_size(events) - 1);
    const char *detail = field_text(ended, "detail");
    if (!job->context->settings->quiet)
        log_line("run %.12s ended after %lld requests: %s", job->assignment.run,
                 (long long)job->ended, detail[0] ? detail : field_text(ended, "reason"));
}

static void end_unstarted(struct job *job, enum agent_state state, const char *detail)
{
    struct end_cause cause = end_cause_of(state, detail);
    json_t *events = json_pack("[o]", event_ended(&cause, 0));
    job->state = JOB_ENDED;
    log_ending(job, events);
    send_batch(job, NULL, 0, events);
    wakeup_signal(job->context->wakeup);
}

static void *run_engine(void *argument)
{
    struct job *job = argument;
    engine_run(&job->assignment, &job->mailbox);
    return NULL;
}

static void start_engine(struct job *job)
{
    struct error error;
    if (!plan_attach(&job->assignment.plan, job->attachment, &error)) {
        end_unstarted(job, AGENT_FAILED, error.text);
        return;
    }
    mailbox_send_orders(&job->mailbox, &job->orders);
    int status = pthread_create(&job->thread, NULL, run_engine, job);
    if (status == 0)
        job->state = JOB_WORKING;
    else
        end_unstarted(job, AGENT_FAILED, strerror(status));
}

static bool read_prepare(struct job *job, const json_t *prepare, int64_t streams_taken,
                         struct error *error)
{
    struct assignment *assignment = &job->assignment;
    /* A copy, since jansson's values must not be shared between threads. */
    json_t *document = json_deep_copy(json_object_get(prepare, "plan"));
    bool valid = plan_check_needs(document, PLAN_FEATURES, error) &&
                 plan_init(&assignment->plan, document, error) &&
                 share_from_json(&assignment->share, json_object_get(prepare, "share"), error) &&
                 job_keys_init(&job->keys, &assignment->plan, prepare, error);
    json_decref(document);
    if (!valid)
        return false;
    job->orders.lease_until_ns = clock_monotonic_ns() + assignment->plan.lease_ns;
    assignment->is_scheduled = field_is_set(prepare, "patience_ns");
    assignment->patience_ends_ns = clock_monotonic_ns() + field_integer(prepare, "patience_ns");
    job->attachment =
        attachment_new(plan_has_trace(&assignment->plan) ? ATTACHMENT_TRACE : ATTACHMENT_PROMPTS);
    job->attachment_bytes = (size_t)field_integer(prepare, "attachment_bytes");
    if (job->attachment_bytes > MAX_ATTACHMENT_BYTES)
        return FAIL(error, "the run's files are larger than this agent takes");
    return policy_admit(&job->context->settings->policy, system_open_file_limit(), streams_taken,
                        assignment, error);
}

struct batch_key job_key_for(const struct job_context *context, const json_t *prepare)
{
    struct takeover takeover = takeover_from_json(json_object_get(prepare, "takeover"));
    struct batch_key key = batch_key_from(prepare);
    key.sequence = 0;
    memcpy(key.process, takeover_is_set(&takeover) ? takeover.source : context->process,
           RANDOM_ID_BYTES);
    return key;
}

static struct job *create_job(const struct job_context *context, const json_t *prepare)
{
    struct job *job = memory_new(1, sizeof *job);
    job->context = context;
    job->assignment.region = context->settings->region;
    job->assignment.workers = context->settings->workers;
    job->assignment.rate_limiter = context->rate_limiter;
    job->assignment.takeover = takeover_from_json(json_object_get(prepare, "takeover"));
    job->last_key = job_key_for(context, prepare);
    memcpy(job->assignment.run, job->last_key.run, RANDOM_ID_BYTES);
    mailbox_init(&job->mailbox, context->wakeup);
    return job;
}

struct job *job_new(const struct job_context *context, const json_t *prepare, int64_t streams_taken)
{
    struct job *job = create_job(context, prepare);
    struct error error;
    if (!read_prepare(job, prepare, streams_taken, &error))
        end_unstarted(job, AGENT_REFUSED, error.text);
    else if (job->attachment_bytes == 0)
        start_engine(job);
    return job;
}

void job_decline(const struct job_context *context, const json_t *prepare, enum agent_state state,
                 const char *detail)
{
    struct job *job = create_job(context, prepare);
    end_unstarted(job, state, detail);
    job_free(job);
}

void job_add_chunk(struct job *job, struct span chunk)
{
    if (job->state != JOB_RECEIVING)
        return;
    struct error error;
    if (!attachment_receive(job->attachment, chunk, &error))
        end_unstarted(job, AGENT_FAILED, error.text);
    else if (attachment_wire_bytes(job->attachment) >= job->attachment_bytes)
        start_engine(job);
}

void job_take_keys(struct job *job, const json_t *message)
{
    job_keys_take(&job->keys, message);
}

void job_stop(struct job *job, enum stop_mode mode, enum agent_state state, const char *detail)
{
    if (job->state == JOB_RECEIVING)
        end_unstarted(job, state, detail);
    if (job->state != JOB_WORKING || mode <= job->orders.stop)
        return;
    job->orders.stop = mode;
    job->orders.stop_cause = end_cause_of(state, detail);
    mailbox_send_orders(&job->mailbox, &job->orders);
}

/* Converts the run's start from the coordinator's clock to ours. */
static void follow_start(struct job *job, int64_t start_ns, const struct clock_estimate *clock)
{
    int64_t origin_ns = start_ns - clock->offset_ns;
    if (job->orders.go) {
        int64_t reach_ns = (int64_t)(MAX_SLEW * (double)(clock->at_ns - job->origin_set_ns));
        origin_ns = greatest(job->orders.origin_ns - reach_ns,
                             least(job->orders.origin_ns + reach_ns, origin_ns));
    }
    job->orders.go = true;
    job->orders.origin_ns = origin_ns;
    job->origin_set_ns = clock->at_ns;
}

static void renew_lease(struct job *job, int64_t heartbeat_sent_ns)
{
    int64_t from_ns = least(heartbeat_sent_ns, clock_monotonic_ns());
    int64_t until_ns = from_ns + job->assignment.plan.lease_ns;
    job->orders.lease_until_ns = greatest(job->orders.lease_until_ns, until_ns);
}

void job_apply_order(struct job *job, const json_t *order, int64_t heartbeat_sent_ns,
                     const struct clock_estimate *clock)
{
    if (field_is(order, "order", "cancel"))
        job_stop(job, STOP_CANCEL, AGENT_STOPPED, field_text(order, "why"));
    if (field_is(order, "order", "drain"))
        job_stop(job, STOP_DRAIN, AGENT_STOPPED, field_text(order, "why"));
    if (heartbeat_sent_ns > 0)
        renew_lease(job, heartbeat_sent_ns);
    if (job->state != JOB_WORKING)
        return;
    if (field_is(order, "order", "go") && clock)
        follow_start(job, field_integer(order, "start_ns"), clock);
    mailbox_send_orders(&job->mailbox, &job->orders);
}

/* Events go with the last batch, so that "ended" follows every record. */
static void send_results(struct job *job, struct engine_results *results)
{
    const struct record *records = results->records.items;
    size_t count = results->records.count;
    while (count > BATCH_MAX_RECORDS) {
        send_batch(job, records, BATCH_MAX_RECORDS, NULL);
        records += BATCH_MAX_RECORDS;
        count -= BATCH_MAX_RECORDS;
    }
    send_batch(job, records, count, results->events);
}

static void follow_commitment(struct job *job, struct commitment latest)
{
    struct commitment *rise = &job->largest_rise;
    rise->tokens = fmax(rise->tokens, latest.tokens - job->commitment.tokens);
    rise->cost = fmax(rise->cost, latest.cost - job->commitment.cost);
    job->commitment = latest;
}

static void take_results(struct job *job)
{
    struct engine_results results = mailbox_take_results(&job->mailbox);
    bool has_changed =
        results.started != job->started || results.records.count > 0 || results.events;
    job->started = results.started;
    job->ended = results.ended;
    follow_commitment(job, results.commitment);
    if (results.readiness) {
        json_decref(job->readiness);
        job->readiness = results.readiness;
    }
    if (results.is_last) {
        job->state = JOB_ENDED;
        log_ending(job, results.events);
    }
    /* First, so that no record is stored without its capture. */
    send_captures(job, &results.captures);
    if (has_changed)
        send_results(job, &results);
    capture_list_fini(&results.captures);
    record_list_fini(&results.records);
}

void job_send_results(struct job *job)
{
    if (job->state != JOB_WORKING)
        return;
    take_results(job);
    if (job->state == JOB_ENDED)
        pthread_join(job->thread, NULL);
}

json_t *job_describe(const struct job *job)
{
    json_t *entry = json_pack("{ss}", "run", job->assignment.run);
    if (takeover_is_set(&job->assignment.takeover))
        field_set_text(entry, "source", job->last_key.process);
    field_set_integer(entry, "started", job->started);
    field_set_integer(entry, "ended", job->ended);
    if (job->keys.version[0])
        field_set_text(entry, "keys_version", job->keys.version);
    if (job->readiness && !job->orders.go)
        json_object_set(entry, "ready", job->readiness);
    return entry;
}

void job_free(struct job *job)
{
    if (job->state == JOB_WORKING) {
        job_stop(job, STOP_CANCEL, AGENT_SHUT_DOWN, "the agent was shut down");
        pthread_join(job->thread, NULL);
        take_results(job);
    }
    mailbox_fini(&job->mailbox);
    job_keys_fini(&job->keys);
    plan_fini(&job->assignment.plan);
    attachment_release(job->attachment);
    json_decref(job->readiness);
    free(job);
}

const char *job_run(const struct job *job)
{
    return job->assignment.run;
}

const struct batch_key *job_key(const struct job *job)
{
    return &job->last_key;
}

int64_t job_reserved_streams(const struct job *job)
{
    return job->state == JOB_ENDED ? 0 : job->assignment.reserved_streams;
}

bool job_is_receiving(const struct job *job)
{
    return job->state == JOB_RECEIVING;
}

bool job_is_probe(const struct job *job)
{
    return assignment_is_probe(&job->assignment);
}

bool job_has_ended(const struct job *job)
{
    return job->state == JOB_ENDED;
}
