#include "tests/simulation/jobs.h"

#include <stdlib.h>

#include "agent/control/job.h"
#include "agent/load/lease.h"
#include "agent/load/pacer_late_start.h"
#include "agent/load/target_runner.h"
#include "common/json_fields.h"
#include "tests/simulation/ledger.h"

enum {
    MOST_IN_FLIGHT = 16
};

static const int64_t LONGEST_PREFLIGHT_NS = 5 * SECOND_NS;

/* How long after it was due a request may start, when its agent begins. */
static const int64_t LATEST_START_NS = SECOND_NS;

static const struct price NO_PRICE;
static const struct reservation RESERVATION = {&NO_PRICE, .output_tokens = TOKENS_PER_REQUEST};

struct job {
    const struct job_context *context;
    struct machine *machine;
    struct batch_key key;
    struct assignment assignment;
    struct target_runner_context runner_context;
    struct target_runner runner;
    struct lease lease;

    int64_t ready_ns;
    bool has_order_to_go;
    int64_t began_ns; /* since the run's start */
    struct end_cause cause;
    enum stop_mode stop;
    bool has_ended;

    struct planned_request in_flight[MOST_IN_FLIGHT];
    size_t in_flight_count;
    int64_t started;
    int64_t reported_started;
    struct record_list records;
    json_t *events;
};

static GQueue jobs = G_QUEUE_INIT;

bool jobs_exist(void)
{
    return !g_queue_is_empty(&jobs);
}

static int64_t run_time_ns(const struct job *job)
{
    return job->has_order_to_go ? world.now_ns - job->runner_context.origin_ns : 0;
}

static void add_event(struct job *job, json_t *event)
{
    if (!job->events)
        job->events = json_array();
    json_array_append_new(job->events, event);
}

struct job *job_new(const struct job_context *context, const json_t *prepare,
                    int64_t streams_taken G_GNUC_UNUSED)
{
    struct job *job = memory_new(1, sizeof *job);
    struct assignment *assignment = &job->assignment;
    struct error error;
    job->context = context;
    job->machine = machine_of_agent(context->settings);
    job->key = job_key_for(context, prepare);
    REQUIRE(plan_init(&assignment->plan, json_object_get(prepare, "plan"), &error));
    REQUIRE(share_from_json(&assignment->share, json_object_get(prepare, "share"), &error));
    assignment->takeover = takeover_from_json(json_object_get(prepare, "takeover"));
    assignment->is_scheduled = field_is_set(prepare, "patience_ns");
    job->runner_context.assignment = assignment;
    job->runner_context.budget.token_limit = assignment->share.token_budget;
    job->runner.context = &job->runner_context;
    pacer_init(&job->runner.pacer, &assignment->plan, &assignment->share, MOST_IN_FLIGHT);
    if (takeover_is_set(&assignment->takeover))
        pacer_take_over(&job->runner.pacer, &assignment->takeover, 0);
    job->lease.expires_ns = world.now_ns + assignment->plan.lease_ns;
    job->ready_ns = has_fault(0.5) ? random_moment_within(LONGEST_PREFLIGHT_NS) : world.now_ns;
    job->cause.state = AGENT_DONE;
    g_queue_push_tail(&jobs, job);
    if (has_fault(0.1))
        job_stop(job, STOP_CANCEL, has_fault(2) ? AGENT_REFUSED : AGENT_FAILED, "it cannot begin");
    return job;
}

void job_take_keys(struct job *job G_GNUC_UNUSED, const json_t *message G_GNUC_UNUSED)
{
    g_assert_not_reached(); /* no simulated run has keys that change */
}

void job_stop(struct job *job, enum stop_mode mode, enum agent_state state, const char *detail)
{
    if (job->stop == STOP_NONE)
        job->cause = end_cause_of(state, detail);
    if (mode > job->stop)
        job->stop = mode;
}

void job_apply_order(struct job *job, const json_t *order, int64_t heartbeat_sent_ns,
                     const struct clock_estimate *clock)
{
    if (heartbeat_sent_ns > 0)
        lease_renew(&job->lease, heartbeat_sent_ns + job->assignment.plan.lease_ns, world.now_ns);
    if (field_is(order, "order", "cancel") || field_is(order, "order", "drain"))
        job_stop(job, STOP_DRAIN, AGENT_STOPPED, field_text(order, "why"));
    if (job->has_order_to_go || !clock || !field_is(order, "order", "go"))
        return;
    job->has_order_to_go = true;
    job->runner_context.origin_ns = field_integer(order, "start_ns") - clock->offset_ns;
}

static bool may_send(const struct job *job)
{
    return job->has_order_to_go && job->stop == STOP_NONE && !job->lease.expired &&
           world.now_ns < job->lease.expires_ns;
}

static bool has_rival(const struct job *job)
{
    const struct share *share = &job->assignment.share;
    for (GList *each = jobs.head; each; each = each->next) {
        const struct job *other = each->data;
        if (other != job && may_send(other) && other->assignment.share.region == share->region &&
            other->assignment.share.rank == share->rank)
            return true;
    }
    return false;
}

static void start_request(struct job *job, struct planned_request planned)
{
    REQUIRE(world.now_ns <= job->machine->renewed_ns + job->assignment.plan.lease_ns);
    REQUIRE(!has_rival(job));
    REQUIRE(planned.due_ns >= job->began_ns - LATEST_START_NS);
    ledger_add_request(planned.arrival.conversation);
    ledger.tokens += TOKENS_PER_REQUEST;
    ledger.sent_by_successors += takeover_is_set(&job->assignment.takeover);
    job->in_flight[job->in_flight_count++] = planned;
    job->started++;
}

static void start_due_requests(struct job *job)
{
    struct planned_request planned;
    while (job->stop == STOP_NONE && pacer_take(&job->runner.pacer, run_time_ns(job), &planned)) {
        if (budget_reserve(&job->runner_context.budget, &RESERVATION) == LIMIT_NONE)
            start_request(job, planned);
        else
            job_stop(job, STOP_DRAIN, AGENT_REACHED_LIMIT, "the token limit was reached");
    }
}

static void end_requests(struct job *job)
{
    for (size_t i = 0; i < job->in_flight_count; i++) {
        const struct planned_request *planned = &job->in_flight[i];
        struct record record = {
            .due_us = nearest_us(planned->due_ns),
            .conversation = planned->arrival.conversation,
            .output_tokens = TOKENS_PER_REQUEST,
        };
        record_set_status(&record, STATUS_OK);
        budget_settle(&job->runner_context.budget, &RESERVATION, &record);
        pacer_end_request(&job->runner.pacer, *planned,
                          (struct request_outcome){.ended_ns = run_time_ns(job)});
        record_list_add(&job->records, &record);
    }
    job->in_flight_count = 0;
}

static void begin_load(struct job *job)
{
    job->began_ns = run_time_ns(job);
    if (target_runner_begin(&job->runner) > 0)
        job->cause.state = AGENT_STARTED_LATE;
    if (takeover_is_set(&job->assignment.takeover))
        add_event(job, event_took_over(greatest(0, job->began_ns)));
}

static void send_load(struct job *job)
{
    const struct pacer *pacer = &job->runner.pacer;
    if (job->runner.phase != RUNNER_SENDING)
        begin_load(job);
    start_due_requests(job);
    if (job->in_flight_count == 0 && pacer_next_ns(pacer, run_time_ns(job)) == NEVER_NS &&
        run_time_ns(job) >= pacer_least_length_ns(pacer))
        job_stop(job, STOP_DRAIN, job->cause.state, "");
}

static void end_job(struct job *job)
{
    struct unsent unsent = {0};
    if (job->runner.phase == RUNNER_SENDING)
        pacer_count_unsent(&job->runner.pacer, run_time_ns(job), &unsent);
    ledger.unsent += unsent.count;
    struct sequence_positions positions = {{pacer_position(&job->runner.pacer)}, 1};
    json_t *ended = event_ended(&job->cause, run_time_ns(job));
    field_set_number(ended, "spent_tokens", job->runner_context.budget.spent_tokens);
    if (agent_state_leaves_share(job->cause.state))
        json_object_set_new(ended, "positions", sequence_positions_to_json(&positions));
    add_event(job, ended);
    job->has_ended = true;
}

static void send_batch(struct job *job)
{
    struct error error;
    json_t *notes =
        json_pack("{sI so*}", "started", (json_int_t)job->started, "events", job->events);
    if (job->started > 0 && job->assignment.share.token_budget > 0)
        field_set_number(notes, "most_tokens", job->runner_context.budget.tokens);
    trace(job->machine, "spools", notes);
    size_t number = ledger_add_batch((struct batch){notes, job->records});
    job->records = (struct record_list){0};
    job->events = NULL;
    job->reported_started = job->started;
    job->key.sequence++;
    batch_sender_add(job->context->batch_sender, &job->key,
                     (struct span){(const char *)&number, sizeof number}, &error);
}

void job_send_results(struct job *job)
{
    if (job->has_ended)
        return;
    if (!lease_holds(&job->lease, world.now_ns))
        job_stop(job, STOP_CANCEL, AGENT_LEASE_EXPIRED, "its lease ended");
    end_requests(job);
    if (may_send(job) && world.now_ns >= job->ready_ns)
        send_load(job);
    if (job->stop != STOP_NONE && job->in_flight_count == 0)
        end_job(job);
    if (job->events || job->records.count > 0 || job->started > job->reported_started)
        send_batch(job);
}

json_t *job_describe(const struct job *job)
{
    json_t *entry = json_object();
    field_set_text(entry, "run", job->key.run);
    if (takeover_is_set(&job->assignment.takeover))
        field_set_text(entry, "source", job->key.process);
    field_set_integer(entry, "started", job->started);
    field_set_integer(entry, "ended", job->started - (int64_t)job->in_flight_count);
    if (!job->has_order_to_go && world.now_ns >= job->ready_ns)
        json_object_set_new(entry, "ready", json_pack("[{ss}]", "model", "m"));
    return entry;
}

void job_free(struct job *job)
{
    job_stop(job, STOP_CANCEL, AGENT_SHUT_DOWN, "the agent was shut down");
    if (!job->machine->has_crashed)
        job_send_results(job);
    g_queue_remove(&jobs, job);
    pacer_fini(&job->runner.pacer);
    plan_fini(&job->assignment.plan);
    free(job);
}

void job_decline(const struct job_context *context, const json_t *prepare, enum agent_state state,
                 const char *detail)
{
    struct job *job = job_new(context, prepare, 0);
    job_stop(job, STOP_CANCEL, state, detail);
    job_free(job);
}

const struct batch_key *job_key(const struct job *job)
{
    return &job->key;
}

const char *job_run(const struct job *job)
{
    return job->key.run;
}

int64_t job_reserved_streams(const struct job *job G_GNUC_UNUSED)
{
    return 0;
}

bool job_is_receiving(const struct job *job G_GNUC_UNUSED)
{
    return false;
}

bool job_is_probe(const struct job *job)
{
    return assignment_is_probe(&job->assignment);
}

bool job_has_ended(const struct job *job)
{
    return job->has_ended;
}
