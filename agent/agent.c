#include "agent/agent.h"

#include <curl/curl.h>
#include <stdio.h>
#include <stdlib.h>

#include "agent/control/connection.h"
#include "agent/control/job.h"
#include "agent/llm/dialect.h"
#include "common/json_fields.h"
#include "common/log.h"
#include "common/memory.h"

enum {
    REMEMBERED_JOBS = 256
};

/* While it has work, results are spooled and deadlines are checked this often. */
static const int64_t TICK_NS = 250 * MILLISECOND_NS;

/* Together they stay within the 10 s that Docker allows for a stop. */
static const int64_t PROBE_DRAIN_NS = 6 * SECOND_NS;
static const int64_t DELIVERY_GRACE_NS = 3 * SECOND_NS;

static const char SHUT_DOWN_DETAIL[] = "the agent was shut down";

struct agent {
    struct agent_settings settings;
    char process[RANDOM_ID_BYTES];
    struct batch_sender batch_sender;
    struct connection *connection;
    struct timer *tick;
    int64_t ticked_ns;
    struct rate_limiter rate_limiter;
    struct job_context context;

    struct job *jobs[MAX_AGENT_JOBS]; /* NULL where there is none */
    json_t *ended_jobs;               /* a set, so that a repeated "prepare" starts nothing */

    bool shutting_down;
    int64_t shutdown_began_ns;
    int64_t drain_deadline_ns; /* of its probes; 0 once they are cancelled, or if it has none */
    int64_t delivery_deadline_ns;
    bool has_said_goodbye; /* the coordinator has answered a heartbeat that said so */
    struct reason refusal;
    loop_handler *on_exit;
    void *owner;
};

static void drop_job(struct agent *agent, size_t index)
{
    job_free(agent->jobs[index]);
    agent->jobs[index] = NULL;
}

static bool has_jobs(const struct agent *agent)
{
    for (size_t i = 0; i < MAX_AGENT_JOBS; i++) {
        if (agent->jobs[i])
            return true;
    }
    return false;
}

/* The job that a message is about, or NULL. */
static struct job *job_of(const struct agent *agent, const json_t *fields)
{
    for (size_t i = 0; i < MAX_AGENT_JOBS; i++) {
        if (agent->jobs[i] && field_is(fields, "run", job_run(agent->jobs[i])))
            return agent->jobs[i];
    }
    return NULL;
}

static void exit_when_ready(struct agent *agent)
{
    bool has_more_to_say = outbox_has_work(&agent->batch_sender.outbox) || !agent->has_said_goodbye;
    bool delivering = agent->batch_sender.link && has_more_to_say &&
                      clock_monotonic_ns() < agent->delivery_deadline_ns;
    if (!agent->shutting_down || has_jobs(agent) || delivering || !agent->on_exit)
        return;
    loop_handler *on_exit = agent->on_exit;
    agent->on_exit = NULL;
    on_exit(agent->owner);
}

struct job_name {
    char text[2 * RANDOM_ID_BYTES];
};

static struct job_name name_of_job(struct batch_key key)
{
    struct job_name name;
    snprintf(name.text, sizeof name.text, "%s/%s", key.run, key.process);
    return name;
}

static void remember_ended(struct agent *agent, struct batch_key key)
{
    json_t *ended = agent->ended_jobs;
    json_object_set_new(ended, name_of_job(key).text, json_true());
    if (json_object_size(ended) > REMEMBERED_JOBS)
        json_object_del(ended, json_object_iter_key(json_object_iter(ended)));
}

/* A probe has so few requests that cancelling those in flight could leave it with none. */
static void stop_jobs(struct agent *agent, bool drains_probes, const char *why)
{
    int64_t now_ns = clock_monotonic_ns();
    agent->drain_deadline_ns = 0;
    for (size_t i = 0; i < MAX_AGENT_JOBS; i++) {
        if (!agent->jobs[i])
            continue;
        bool drains = drains_probes && job_is_probe(agent->jobs[i]);
        job_stop(agent->jobs[i], drains ? STOP_DRAIN : STOP_CANCEL, AGENT_SHUT_DOWN, why);
        if (drains)
            agent->drain_deadline_ns = now_ns + PROBE_DRAIN_NS;
    }
    agent->delivery_deadline_ns = now_ns + DELIVERY_GRACE_NS;
}

static void end_drain_if_due(struct agent *agent)
{
    if (agent->drain_deadline_ns &&
        (!has_jobs(agent) || clock_monotonic_ns() >= agent->drain_deadline_ns))
        stop_jobs(agent, false, SHUT_DOWN_DETAIL);
}

static void collect_results(struct agent *agent)
{
    for (size_t i = 0; i < MAX_AGENT_JOBS; i++) {
        if (!agent->jobs[i])
            continue;
        job_send_results(agent->jobs[i]);
        if (job_has_ended(agent->jobs[i])) {
            remember_ended(agent, *job_key(agent->jobs[i]));
            drop_job(agent, i);
        }
    }
    end_drain_if_due(agent);
}

static bool has_work(const struct agent *agent)
{
    return has_jobs(agent) || outbox_has_work(&agent->batch_sender.outbox) || agent->shutting_down;
}

/* Call it whenever the time may have changed. An idle agent wakes only for its heartbeats. */
static void schedule_tick(struct agent *agent)
{
    int64_t due_ns = has_work(agent) ? agent->ticked_ns + TICK_NS
                                     : connection_heartbeat_due_ns(agent->connection);
    if (due_ns == NEVER_NS)
        timer_stop(agent->tick);
    else
        timer_start(agent->tick, greatest(0, due_ns - clock_monotonic_ns()));
}

static void tick(struct agent *agent, bool sends_heartbeat)
{
    agent->ticked_ns = clock_monotonic_ns();
    collect_results(agent);
    if (sends_heartbeat)
        connection_send_heartbeat(agent->connection);
    batch_sender_send(&agent->batch_sender);
    schedule_tick(agent);
    exit_when_ready(agent);
}

/* A heartbeat goes with the tick that is nearest to its time, and so needs no wake-up of its own.
 */
static void on_tick_timer(void *argument)
{
    struct agent *agent = argument;
    int64_t left_ns = connection_heartbeat_due_ns(agent->connection) - clock_monotonic_ns();
    tick(agent, left_ns < TICK_NS / 2);
}

/* A job has news, or the agent is being shut down. */
static void on_wakeup(void *argument)
{
    tick(argument, true);
}

static void apply_order(struct agent *agent, const json_t *order, int64_t heartbeat_sent_ns)
{
    struct clock_estimate clock;
    bool settled = connection_clock(agent->connection, &clock);
    struct job *job = job_of(agent, order);
    if (job)
        job_apply_order(job, order, heartbeat_sent_ns, settled ? &clock : NULL);
}

static void prepare(struct agent *agent, const json_t *fields)
{
    struct job **free_entry = NULL;
    int64_t streams_taken = 0;
    struct batch_key key = job_key_for(&agent->context, fields);
    if (job_of(agent, fields) || json_object_get(agent->ended_jobs, name_of_job(key).text))
        return;
    for (size_t i = 0; i < MAX_AGENT_JOBS; i++) {
        if (agent->jobs[i])
            streams_taken += job_reserved_streams(agent->jobs[i]);
        else
            free_entry = &agent->jobs[i];
    }
    if (free_entry && !agent->shutting_down) {
        *free_entry = job_new(&agent->context, fields, streams_taken);
        return;
    }
    if (agent->shutting_down)
        job_decline(&agent->context, fields, AGENT_SHUT_DOWN, SHUT_DOWN_DETAIL);
    else
        job_decline(&agent->context, fields, AGENT_REFUSED, "it has as many runs as it can take");
    remember_ended(agent, key);
}

static void read_echo(struct agent *agent, const json_t *fields)
{
    size_t i = 0;
    const json_t *order = NULL;
    json_array_foreach (json_object_get(fields, "orders"), i, order)
        apply_order(agent, order, field_integer(fields, "sent_ns"));
    agent->has_said_goodbye |=
        agent->shutting_down && field_integer(fields, "sent_ns") > agent->shutdown_began_ns;
    schedule_tick(agent);
    exit_when_ready(agent);
}

static void read_chunk(struct agent *agent, const struct message *message)
{
    struct job *job = job_of(agent, message->fields);
    if (job)
        job_add_chunk(job, message->payload);
}

static void read_keys(struct agent *agent, const json_t *fields)
{
    struct job *job = job_of(agent, fields);
    if (job)
        job_take_keys(job, fields);
}

static void on_message(void *argument, const struct message *message)
{
    struct agent *agent = argument;
    const json_t *fields = message->fields;
    if (field_is(fields, "type", "echo")) {
        read_echo(agent, fields);
    } else if (field_is(fields, "type", "order")) {
        apply_order(agent, fields, 0);
    } else if (field_is(fields, "type", "ack")) {
        batch_sender_on_acknowledgement(&agent->batch_sender, fields);
        exit_when_ready(agent);
    } else if (field_is(fields, "type", "chunk")) {
        read_chunk(agent, message);
    } else if (field_is(fields, "type", "keys")) {
        read_keys(agent, fields);
    } else if (field_is(fields, "type", "prepare")) {
        prepare(agent, fields);
        /* So that the run starts with a fresh clock sample, and with its own heartbeat period. */
        wakeup_signal(agent->context.wakeup);
    }
}

static void on_link(void *argument, struct link *link)
{
    struct agent *agent = argument;
    batch_sender_set_link(&agent->batch_sender, link);
    schedule_tick(agent);
    if (link)
        return;
    /* After a lost link, the coordinator sends a half-received share again from its start. */
    for (size_t i = 0; i < MAX_AGENT_JOBS; i++) {
        if (agent->jobs[i] && job_is_receiving(agent->jobs[i]))
            drop_job(agent, i);
    }
}

static void describe_state(void *argument, json_t *heartbeat)
{
    const struct agent *agent = argument;
    json_t *jobs = json_array();
    for (size_t i = 0; i < MAX_AGENT_JOBS; i++) {
        if (agent->jobs[i])
            json_array_append_new(jobs, job_describe(agent->jobs[i]));
    }
    json_object_set_new(heartbeat, "jobs", jobs);
    field_set_flag(heartbeat, agent->shutting_down ? "leaving" : "takes_over", true);
    if (json_array_size(agent->batch_sender.dead_processes) > 0)
        json_object_set(heartbeat, "dead", agent->batch_sender.dead_processes);
}

static void begin_shutdown(struct agent *agent, const char *why)
{
    stop_jobs(agent, !agent->shutting_down && !agent_refusal(agent), why);
    /* A second request to shut down ends the wait for delivery. */
    if (agent->shutting_down)
        agent->delivery_deadline_ns = 0;
    agent->shutting_down = true;
    agent->shutdown_began_ns = clock_monotonic_ns();
    wakeup_signal(agent->context.wakeup);
}

static void on_refused(void *argument, const char *reason)
{
    struct agent *agent = argument;
    reason_set(&agent->refusal, "the coordinator refused this agent: %s", reason);
    begin_shutdown(agent, agent->refusal.text);
}

void agent_shut_down(struct agent *agent)
{
    begin_shutdown(agent, SHUT_DOWN_DETAIL);
}

bool agent_has_joined(const struct agent *agent)
{
    return agent->batch_sender.link != NULL;
}

const char *agent_refusal(const struct agent *agent)
{
    return reason_is_set(&agent->refusal) ? agent->refusal.text : NULL;
}

struct agent *agent_new(uv_loop_t *loop, const struct agent_settings *settings,
                        loop_handler *on_exit, void *owner, struct error *error)
{
    static const struct connection_handlers handlers = {
        .on_link = on_link,
        .on_message = on_message,
        .describe_state = describe_state,
        .on_refused = on_refused,
    };
    struct agent *agent = memory_new(1, sizeof *agent);
    random_id(agent->process);
    if (!batch_sender_init(&agent->batch_sender, settings->state_folder, agent->process, error)) {
        batch_sender_fini(&agent->batch_sender);
        free(agent);
        return NULL;
    }
    curl_global_init(CURL_GLOBAL_DEFAULT);
    agent->settings = *settings;
    agent->rate_limiter.rate = settings->policy.max_rate;
    agent->on_exit = on_exit;
    agent->owner = owner;
    agent->ended_jobs = json_object();
    agent->context = (struct job_context){
        .settings = &agent->settings,
        .process = agent->process,
        .batch_sender = &agent->batch_sender,
        .rate_limiter = &agent->rate_limiter,
        .wakeup = wakeup_new(loop, on_wakeup, agent),
    };
    agent->connection = connection_new(loop, &agent->settings, agent->process, &handlers, agent);
    agent->tick = timer_new(loop, on_tick_timer, agent);
    return agent;
}

void agent_free(struct agent *agent)
{
    connection_free(agent->connection);
    for (size_t i = 0; i < MAX_AGENT_JOBS; i++) {
        if (agent->jobs[i])
            drop_job(agent, i);
    }
    if (agent->settings.state_folder && outbox_has_work(&agent->batch_sender.outbox))
        log_line("some results are not delivered yet; an agent with --state %s will deliver them",
                 agent->settings.state_folder);
    batch_sender_fini(&agent->batch_sender);
    timer_free(agent->tick);
    wakeup_free(agent->context.wakeup);
    json_decref(agent->ended_jobs);
    free(agent);
    curl_global_cleanup();
}

const struct api *agent_api_at(size_t index)
{
    const struct dialect *dialect = dialect_at(index);
    return dialect ? dialect->api : NULL;
}

const struct api *agent_api_named(const char *name)
{
    const struct dialect *dialect = dialect_named(name);
    return dialect ? dialect->api : NULL;
}

const char *const *agent_api_names(void)
{
    return dialect_names();
}
