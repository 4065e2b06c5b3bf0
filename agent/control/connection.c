#include "agent/control/connection.h"

#include <stdlib.h>

#include "common/event_loop.h"
#include "common/json_fields.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/random.h"
#include "common/system.h"
#include "common/wire/connector.h"

enum {
    PROBES_TO_SETTLE = 8
};

static const int64_t FIRST_BACK_OFF_NS = 100 * MILLISECOND_NS;
static const int64_t LONGEST_BACK_OFF_NS = 2 * SECOND_NS;
static const int64_t WATCH_PERIOD_NS = 500 * MILLISECOND_NS;

struct connection {
    uv_loop_t *loop;
    const struct agent_settings *settings;
    const char *process;
    const struct connection_handlers *handlers;
    void *owner;

    struct connector *dialer;
    struct link *link;
    bool admitted;
    struct timer *redial;
    struct timer *watchdog;
    int64_t back_off_ns;
    struct random jitter;
    struct error last_complaint;

    char coordinator[RANDOM_ID_BYTES];
    struct clock_filter clock;
    int64_t coordinator_wall_lead_ns;
};

static void drop_link(struct connection *session)
{
    if (session->admitted)
        session->handlers->on_link(session->owner, NULL);
    link_free(session->link);
    session->link = NULL;
    session->admitted = false;
}

/* Says a thing once, not at every attempt. */
static void complain(struct connection *session, const char *reason)
{
    const struct address *address = &session->settings->coordinator;
    struct error complaint;
    error_set(&complaint, "%s the coordinator at %s:%d: %s; trying again",
              session->admitted ? "lost" : "cannot join", address->host, address->port, reason);
    if (!session->settings->quiet && !text_equals(complaint.text, session->last_complaint.text))
        log_line("%s", complaint.text);
    session->last_complaint = complaint;
}

static void try_again(struct connection *session, const char *reason)
{
    complain(session, reason);
    drop_link(session);
    double part = 0.5 + random_unit(&session->jitter) / 2;
    timer_start(session->redial, (int64_t)(part * (double)session->back_off_ns));
    session->back_off_ns = least(2 * session->back_off_ns, LONGEST_BACK_OFF_NS);
}

static void on_failure(void *argument, const char *reason)
{
    struct connection *session = argument;
    struct error explained;
    const char *hint = session->settings->credentials
                           ? "was it started with the --fleet that made this invite?"
                           : "if it was started with --fleet, this agent needs an invite";
    error_set(&explained, "%s (%s)", reason, hint);
    try_again(session, session->admitted ? reason : explained.text);
}

static bool clock_has_settled(const struct connection *session)
{
    return session->clock.probe_count >= PROBES_TO_SETTLE;
}

bool connection_clock(const struct connection *session, struct clock_estimate *estimate)
{
    *estimate = clock_filter_estimate(&session->clock, clock_monotonic_ns());
    return clock_has_settled(session);
}

void connection_send_heartbeat(struct connection *session)
{
    if (!session->admitted)
        return;
    json_t *probe = json_pack("{ss so}", "type", "probe", "jobs",
                              session->handlers->describe_jobs(session->owner));
    struct clock_estimate estimate;
    if (connection_clock(session, &estimate)) {
        /* Reported as people think of it: our wall clock less the coordinator's. */
        int64_t lead_ns = clock_wall_lead_ns() - session->coordinator_wall_lead_ns;
        field_set_integer(probe, "clock_offset_ns", lead_ns - estimate.offset_ns);
        field_set_integer(probe, "clock_error_ns", estimate.error_ns);
    }
    field_set_integer(probe, "cpu_ns", clock_process_cpu_ns());
    field_set_integer(probe, "sent_ns", clock_monotonic_ns());
    link_send(session->link, probe);
}

static void read_echo(struct connection *session, const struct message *message)
{
    bool was_settled = clock_has_settled(session);
    struct clock_sample probe = {
        .sent_ns = field_integer(message->fields, "sent_ns"),
        .remote_received_ns = field_integer(message->fields, "received_ns"),
        .remote_replied_ns = field_integer(message->fields, "replied_ns"),
        .received_ns = message->received_ns,
    };
    clock_filter_add(&session->clock, probe);
    session->coordinator_wall_lead_ns = field_integer(message->fields, "wall_lead_ns");
    if (!was_settled)
        connection_send_heartbeat(session);
}

static void answer_challenge(struct connection *session, const json_t *fields)
{
    const struct credentials *credentials = session->settings->credentials;
    struct buffer signature = {0};
    const char *challenge = field_text(fields, "challenge");
    if (credentials && credentials_sign(credentials->key, challenge, &signature)) {
        json_t *proof = json_pack("{ss}", "type", "proof");
        field_set_text(proof, "certificate", credentials->certificate);
        link_send_with_payload(session->link, proof, buffer_span(&signature));
    }
    buffer_fini(&signature);
}

static void read_welcome(struct connection *session, const json_t *fields)
{
    /* Another process may be on another clock. */
    if (!field_is(fields, "coordinator", session->coordinator))
        session->clock = (struct clock_filter){0};
    text_clean(session->coordinator, sizeof session->coordinator,
               field_text(fields, "coordinator"));
    session->admitted = true;
    session->back_off_ns = FIRST_BACK_OFF_NS;
    session->last_complaint.text[0] = '\0';
    link_admit(session->link);
    if (!session->settings->quiet)
        log_line("joined the coordinator as %s, in region %s", field_text(fields, "name"),
                 session->settings->region);
    connection_send_heartbeat(session);
    session->handlers->on_link(session->owner, session->link);
}

static void read_refusal(struct connection *session, const json_t *fields)
{
    if (!field_flag(fields, "final")) {
        try_again(session, field_text(fields, "reason"));
        return;
    }
    drop_link(session);
    session->handlers->on_refused(session->owner, field_text(fields, "reason"));
}

static void on_message(void *argument, const struct message *message)
{
    struct connection *session = argument;
    const json_t *fields = message->fields;
    if (field_is(fields, "type", "refusal")) {
        read_refusal(session, fields);
    } else if (session->admitted) {
        if (field_is(fields, "type", "echo"))
            read_echo(session, message);
        session->handlers->on_message(session->owner, message);
    } else if (field_is(fields, "type", "challenge")) {
        answer_challenge(session, fields);
    } else if (field_is(fields, "type", "welcome")) {
        read_welcome(session, fields);
    }
}

static json_t *write_hello(const struct connection *session)
{
    const struct agent_settings *settings = session->settings;
    json_t *hello = json_pack("{ss}", "type", "hello");
    field_set_integer(hello, "protocol", PROTOCOL_VERSION);
    field_set_integer(hello, "oldest_protocol", OLDEST_PROTOCOL_VERSION);
    field_set_text(hello, "version", TTFLEET_VERSION);
    field_set_text(hello, "process", session->process);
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
    struct connection *session = argument;
    connector_free(session->dialer);
    session->dialer = NULL;
    if (!stream) {
        try_again(session, reason);
        return;
    }
    session->link = link_new(session->loop, stream, &handlers, session);
    link_send(session->link, write_hello(session));
}

static void dial(void *argument)
{
    struct connection *session = argument;
    struct error error;
    session->dialer = connector_dial(session->loop, &session->settings->coordinator,
                                     session->settings->credentials, on_dialled, session, &error);
    if (!session->dialer)
        try_again(session, error.text);
}

static void watch_link(void *argument)
{
    struct connection *session = argument;
    if (session->link && clock_monotonic_ns() - link_heard_ns(session->link) > LINK_SILENCE_NS)
        try_again(session, "it has been silent for 5 s");
}

struct connection *connection_new(uv_loop_t *loop, const struct agent_settings *settings,
                                  const char *process, const struct connection_handlers *handlers,
                                  void *owner)
{
    struct connection *session = memory_new(1, sizeof *session);
    session->loop = loop;
    session->settings = settings;
    session->process = process;
    session->handlers = handlers;
    session->owner = owner;
    session->back_off_ns = FIRST_BACK_OFF_NS;
    session->jitter = random_for(random_seed_from(process), RANDOM_OTHER, 0);
    session->redial = timer_new(loop, dial, session);
    session->watchdog = timer_new(loop, watch_link, session);
    timer_start(session->redial, 0);
    timer_repeat(session->watchdog, WATCH_PERIOD_NS);
    return session;
}

void connection_free(struct connection *session)
{
    drop_link(session);
    connector_free(session->dialer);
    timer_free(session->redial);
    timer_free(session->watchdog);
    free(session);
}
