#include "agent/control/connection.h"

#include <stdlib.h>

#include "common/event_loop.h"
#include "common/json_fields.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/random.h"
#include "common/reason.h"
#include "common/system.h"
#include "common/wire/connector.h"

enum {
    CLOCK_SAMPLES_TO_SETTLE = 8
};

static const int64_t FIRST_BACK_OFF_NS = 100 * MILLISECOND_NS;
static const int64_t LONGEST_BACK_OFF_NS = 2 * SECOND_NS;

struct connection {
    uv_loop_t *loop;
    const struct agent_settings *settings;
    const char *process;
    const struct connection_handlers *handlers;
    void *owner;

    struct task_queue *tasks;
    struct connector *connector;
    struct link *link;
    bool admitted;
    struct timer *redial;
    struct timer *watchdog;
    int64_t back_off_ns;
    struct random jitter;
    struct reason last_logged;

    int64_t heartbeat_sent_ns;
    int64_t heartbeat_period_ns;
    char coordinator[RANDOM_ID_BYTES];
    struct clock_filter clock;
    int64_t coordinator_wall_lead_ns;
};

static void drop_link(struct connection *connection)
{
    if (connection->admitted)
        connection->handlers->on_link(connection->owner, NULL);
    link_free(connection->link);
    connection->link = NULL;
    connection->admitted = false;
}

/* Logs why the link failed, unless the previous attempt logged the same. */
static void log_failure_once(struct connection *connection, const char *reason)
{
    const struct address *address = &connection->settings->coordinator;
    struct reason line;
    reason_set(&line, "%s the coordinator at %s: %s; trying again",
               connection->admitted ? "lost" : "cannot join", address_describe(address).text,
               reason);
    if (!connection->settings->quiet && !text_equals(line.text, connection->last_logged.text))
        log_line("%s", line.text);
    connection->last_logged = line;
}

static void try_again(struct connection *connection, const char *reason)
{
    log_failure_once(connection, reason);
    drop_link(connection);
    double part = 0.5 + random_unit(&connection->jitter) / 2;
    timer_start(connection->redial, (int64_t)(part * (double)connection->back_off_ns));
    connection->back_off_ns = least(2 * connection->back_off_ns, LONGEST_BACK_OFF_NS);
}

static void on_failure(void *argument, const char *reason)
{
    struct connection *connection = argument;
    struct reason explained;
    const char *hint = connection->settings->credentials
                           ? "was it started with the --fleet that made this invite?"
                           : "if it was started with --fleet, this agent needs an invite";
    reason_set(&explained, "%s (%s)", reason, hint);
    try_again(connection, connection->admitted ? reason : explained.text);
}

static bool clock_has_settled(const struct connection *connection)
{
    return connection->clock.sample_count >= CLOCK_SAMPLES_TO_SETTLE;
}

bool connection_clock(const struct connection *connection, struct clock_estimate *estimate)
{
    *estimate = clock_filter_estimate(&connection->clock, clock_monotonic_ns());
    return clock_has_settled(connection);
}

int64_t connection_heartbeat_due_ns(const struct connection *connection)
{
    if (!connection->admitted)
        return NEVER_NS;
    return connection->heartbeat_sent_ns + connection->heartbeat_period_ns;
}

void connection_send_heartbeat(struct connection *connection)
{
    if (!connection->admitted)
        return;
    json_t *heartbeat = json_pack("{ss}", "type", "probe");
    connection->handlers->describe_state(connection->owner, heartbeat);
    struct clock_estimate estimate;
    if (connection_clock(connection, &estimate)) {
        /* Reported as people think of it: our wall clock minus the coordinator's. */
        int64_t lead_ns = clock_wall_lead_ns() - connection->coordinator_wall_lead_ns;
        field_set_integer(heartbeat, "clock_offset_ns", lead_ns - estimate.offset_ns);
        field_set_integer(heartbeat, "clock_error_ns", estimate.error_ns);
    }
    field_set_integer(heartbeat, "cpu_ns", clock_process_cpu_ns());
    connection->heartbeat_sent_ns = clock_monotonic_ns();
    field_set_integer(heartbeat, "sent_ns", connection->heartbeat_sent_ns);
    link_send(connection->link, heartbeat);
}

static void read_echo(struct connection *connection, const struct message *message)
{
    bool was_settled = clock_has_settled(connection);
    struct clock_sample sample = {
        .sent_ns = field_integer(message->fields, "sent_ns"),
        .remote_received_ns = field_integer(message->fields, "received_ns"),
        .remote_replied_ns = field_integer(message->fields, "replied_ns"),
        .received_ns = message->received_ns,
    };
    clock_filter_add(&connection->clock, sample);
    connection->coordinator_wall_lead_ns = field_integer(message->fields, "wall_lead_ns");
    connection->heartbeat_period_ns =
        greatest(SHORTEST_HEARTBEAT_PERIOD_NS,
                 least(field_integer(message->fields, "period_ns"), LONGEST_HEARTBEAT_PERIOD_NS));
    if (!was_settled || !clock_has_settled(connection))
        connection_send_heartbeat(connection);
}

static void answer_challenge(struct connection *connection, const json_t *fields)
{
    const struct credentials *credentials = connection->settings->credentials;
    struct buffer signature = {0};
    const char *challenge = field_text(fields, "challenge");
    if (credentials && credentials_sign(credentials->key, challenge, &signature)) {
        json_t *proof = json_pack("{ss}", "type", "proof");
        field_set_text(proof, "certificate", credentials->certificate);
        link_send_with_payload(connection->link, proof, buffer_span(&signature));
    }
    buffer_fini(&signature);
}

static void read_welcome(struct connection *connection, const json_t *fields)
{
    /* Another coordinator process may have another clock, so the old samples are no use. */
    if (!field_is(fields, "coordinator", connection->coordinator))
        connection->clock = (struct clock_filter){0};
    text_clean(connection->coordinator, sizeof connection->coordinator,
               field_text(fields, "coordinator"));
    connection->admitted = true;
    connection->heartbeat_period_ns = SHORTEST_HEARTBEAT_PERIOD_NS;
    connection->back_off_ns = FIRST_BACK_OFF_NS;
    connection->last_logged.text[0] = '\0';
    link_admit(connection->link);
    if (!connection->settings->quiet)
        log_line("joined the coordinator as %s, in region %s", field_text(fields, "name"),
                 connection->settings->region);
    connection_send_heartbeat(connection);
    connection->handlers->on_link(connection->owner, connection->link);
}

static void read_refusal(struct connection *connection, const json_t *fields)
{
    if (!field_flag(fields, "final")) {
        try_again(connection, field_text(fields, "reason"));
        return;
    }
    drop_link(connection);
    connection->handlers->on_refused(connection->owner, field_text(fields, "reason"));
}

static void on_message(void *argument, const struct message *message)
{
    struct connection *connection = argument;
    const json_t *fields = message->fields;
    timer_start(connection->watchdog, LINK_SILENCE_NS);
    if (field_is(fields, "type", "refusal")) {
        read_refusal(connection, fields);
    } else if (connection->admitted) {
        if (field_is(fields, "type", "echo"))
            read_echo(connection, message);
        connection->handlers->on_message(connection->owner, message);
    } else if (field_is(fields, "type", "challenge")) {
        answer_challenge(connection, fields);
    } else if (field_is(fields, "type", "welcome")) {
        read_welcome(connection, fields);
    }
}

static json_t *write_hello(const struct connection *connection)
{
    const struct agent_settings *settings = connection->settings;
    json_t *hello = json_pack("{ss}", "type", "hello");
    field_set_integer(hello, "protocol", PROTOCOL_VERSION);
    field_set_integer(hello, "oldest_protocol", OLDEST_PROTOCOL_VERSION);
    field_set_text(hello, "version", TTFLEET_VERSION);
    field_set_text(hello, "process", connection->process);
    field_set_text(hello, "name", settings->name);
    field_set_text(hello, "region", settings->region);
    if (settings->timezone)
        field_set_text(hello, "timezone", settings->timezone);
    return hello;
}

static void on_dialled(void *argument, nng_stream *stream, const char *reason)
{
    static const struct link_handlers handlers = {.on_message = on_message,
                                                  .on_failure = on_failure};
    struct connection *connection = argument;
    connector_free(connection->connector);
    connection->connector = NULL;
    if (!stream) {
        try_again(connection, reason);
        return;
    }
    connection->link = link_new(connection->tasks, stream, &handlers, connection);
    timer_start(connection->watchdog, LINK_SILENCE_NS);
    link_send(connection->link, write_hello(connection));
}

static void dial(void *argument)
{
    struct connection *connection = argument;
    struct error error;
    connection->connector =
        connector_dial(connection->loop, &connection->settings->coordinator,
                       connection->settings->credentials, on_dialled, connection, &error);
    if (!connection->connector)
        try_again(connection, error.text);
}

/* Each message puts this off, but the first bytes of a long one count too. */
static void watch_link(void *argument)
{
    struct connection *connection = argument;
    if (!connection->link)
        return;
    int64_t left_ns = link_heard_ns(connection->link) + LINK_SILENCE_NS - clock_monotonic_ns();
    if (left_ns > 0)
        timer_start(connection->watchdog, left_ns);
    else
        try_again(connection, "it has been silent for 5 s");
}

struct connection *connection_new(uv_loop_t *loop, const struct agent_settings *settings,
                                  const char *process, const struct connection_handlers *handlers,
                                  void *owner)
{
    struct connection *connection = memory_new(1, sizeof *connection);
    connection->loop = loop;
    connection->settings = settings;
    connection->process = process;
    connection->handlers = handlers;
    connection->owner = owner;
    connection->back_off_ns = FIRST_BACK_OFF_NS;
    connection->jitter = random_for(random_seed_from(process), RANDOM_OTHER, 0);
    connection->tasks = task_queue_new(loop);
    connection->redial = timer_new(loop, dial, connection);
    connection->watchdog = timer_new(loop, watch_link, connection);
    timer_start(connection->redial, 0);
    return connection;
}

void connection_free(struct connection *connection)
{
    drop_link(connection);
    connector_free(connection->connector);
    task_queue_free(connection->tasks);
    timer_free(connection->redial);
    timer_free(connection->watchdog);
    free(connection);
}
