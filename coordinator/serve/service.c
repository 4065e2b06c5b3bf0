#include "coordinator/serve/service.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "common/log.h"
#include "coordinator/analysis/rollup_backlog.h"
#include "coordinator/fleet/local_agents.h"
#include "coordinator/serve/recovery.h"
#include "coordinator/store/pruner.h"
#include "coordinator/store/run_lock.h"

static const int64_t SHUTDOWN_POLL_NS = 10 * MILLISECOND_NS;

/* How long the first run waits for agents to connect, when only embedded ones can. */
static const int64_t EMBEDDED_GRACE_NS = 100 * MILLISECOND_NS;

/* After a crash, this is how far off the time can be at which an agent was last seen. */
static const int64_t PRESENCE_PERIOD_NS = 30 * SECOND_NS;

struct service {
    const struct service_settings *settings;
    struct run_context runs;
    int store_lock; /* a descriptor, or -1; it keeps a second `serve` off the store */
    struct serve_context context;
    struct local_agents local;
    size_t running_local_agents;
    struct run_request *first_run; /* until the job queue has it */
    struct rollup_thread *rollup_thread;
    struct http_server *http;
    struct timer *presence_timer;
    struct timer *shutdown_poll;
};

static void on_note(void *owner, const char *note)
{
    (void)owner;
    log_line("%s", note);
}

static void on_records(void *argument, const char *run_name, const struct record_list *records)
{
    struct service *service = argument;
    exporter_add(service->context.exporter, run_name, records);
}

static void on_unsent(void *argument, const char *run_name, const char *target, const char *region,
                      int64_t count)
{
    struct service *service = argument;
    exporter_add_unsent(service->context.exporter, (struct label_set){run_name, target, region},
                        count);
}

static void on_joined(void *argument, const struct peer *peer)
{
    struct service *service = argument;
    known_agents_join(service->context.known_agents, &peer->agent, clock_wall_us());
}

static void on_left(void *argument, const struct peer *peer, const char *reason)
{
    struct service *service = argument;
    int64_t silence_ns = clock_monotonic_ns() - link_heard_ns(peer->link);
    struct departure departure = {
        .last_seen_us = clock_wall_us() - nearest_us(silence_ns),
        .said_goodbye = peer->is_leaving,
        .was_revoked = peer->is_revoked,
        .reason = reason,
    };
    if (service->context.known_agents)
        known_agents_leave(service->context.known_agents, peer->agent.process, departure);
}

static void store_presence(void *argument)
{
    struct service *service = argument;
    known_agents_tick(service->context.known_agents, clock_wall_us());
}

static bool track_agents(struct service *service, struct error *error)
{
    service->context.known_agents = known_agents_load(service->runs.writer, error);
    if (!service->context.known_agents)
        return false;
    service->presence_timer = timer_new(service->runs.loop, store_presence, service);
    timer_repeat(service->presence_timer, PRESENCE_PERIOD_NS);
    return true;
}

/* The links that are closed after this are closed by `serve`, so no agent has left. */
static void stop_tracking_agents(struct service *service)
{
    if (!service->context.known_agents)
        return;
    store_presence(service);
    timer_free(service->presence_timer);
    known_agents_free(service->context.known_agents);
    service->context.known_agents = NULL;
}

static void on_local_agent_exit(void *argument)
{
    struct service *service = argument;
    service->running_local_agents--;
    for (size_t i = 0; service->running_local_agents == 0 && i < service->local.count; i++) {
        if (agent_refusal(service->local.agents[i]))
            log_line("the local agent was refused: %s", agent_refusal(service->local.agents[i]));
    }
}

static bool open_store(struct service *service, struct error *error)
{
    const char *path = service->settings->store_path;
    service->runs.writer = writer_new(service->runs.loop, path, error);
    if (!service->runs.writer)
        return false;
    service->store_lock = run_lock_take(path, SERVE_LOCK_KEY);
    int cause = errno;
    if (service->store_lock >= 0)
        return true;
    if (!run_lock_is_held(path, SERVE_LOCK_KEY))
        return FAIL(error, "the store %s: cannot lock its -live file: %s", path, strerror(cause));
    return FAIL(error, "another `ttfleet serve` has the store %s; stop it, or give another --db",
                path);
}

static bool start_local_agents(struct service *service, struct error *error)
{
    const struct service_settings *settings = service->settings;
    for (size_t i = 0; i < settings->local_agent_count; i++) {
        if (!local_agents_add(&service->local, service->runs.loop, settings->local_agents[i],
                              on_local_agent_exit, service, error))
            return false;
        service->running_local_agents++;
    }
    return true;
}

static bool open_hub(struct service *service, struct error *error)
{
    bool has_local_agent = service->settings->local_agent_count > 0;
    struct run_context *runs = &service->runs;
    struct hub_settings settings = service->settings->listening;
    settings.embedded_address = has_local_agent ? &service->local.address : NULL;
    settings.on_note = on_note;
    settings.on_records = on_records;
    settings.on_unsent = on_unsent;
    settings.on_joined = on_joined;
    settings.on_left = on_left;
    settings.owner = service;
    if (has_local_agent && !local_agents_make_address(&service->local, error))
        return false;
    runs->hub = hub_new(runs->loop, &settings, runs->writer, error);
    return runs->hub && start_local_agents(service, error);
}

static void create_context(struct service *service)
{
    const struct service_settings *settings = service->settings;
    struct run_context *runs = &service->runs;
    struct serve_context *context = &service->context;
    context->store.store_path = settings->store_path;
    context->key_policy = settings->key_policy;
    context->loop_calls = loop_calls_new(runs->loop, runs->writer, context);
    context->listening = &settings->listening;
    context->public_url = settings->alerts.public_url;
    context->has_local_agent = settings->local_agent_count > 0;
    context->is_simulated = settings->is_simulated;
    context->needs_token = tokens_are_required(settings->http.tokens);
    context->hub = runs->hub;
    context->job_queue = job_queue_new(runs, settings->listening.is_listening ? DIALLING_ROUND_NS
                                                                              : EMBEDDED_GRACE_NS);
    context->scheduler = scheduler_new(runs, context->job_queue, &ALERTING_OBSERVER, context);
    context->loss_monitor = loss_monitor_new(runs->loop, runs->writer, context->alerter);
    context->exporter = exporter_new();
    exporter_declare_recent(context->exporter, settings->store_path);
}

static enum exit_status start(struct service *service, struct error *error)
{
    const struct service_settings *settings = service->settings;
    const struct address *address = &settings->listening.address;
    if (!open_store(service, error) || !track_agents(service, error) || !open_hub(service, error))
        return EXIT_COULD_NOT_RUN;
    service->context.alerter =
        alerter_new(service->runs.loop, service->runs.writer, settings->alerts.webhook_url,
                    settings->alerts.alertmanager_url, error);
    if (!service->context.alerter)
        return EXIT_COULD_NOT_RUN;
    create_context(service);
    struct recovery recovery = {
        .writer = service->runs.writer,
        .scheduler = service->context.scheduler,
        .key_policy = settings->key_policy,
        .spec_paths = settings->spec_paths,
    };
    enum exit_status status = recovery_run(&recovery, error);
    if (status != EXIT_DONE)
        return status;
    service->context.reloader = reloader_new(service->runs.loop, &recovery, settings->http.tokens);
    service->http = http_server_new(&settings->http, &service->context, error);
    if (!service->http)
        return EXIT_COULD_NOT_RUN;
    alerting_start(&service->context, &settings->alerts, http_server_url(service->http));
    service->context.pruner =
        pruner_new(service->runs.loop, service->runs.writer, settings->keep_ns);
    service->rollup_thread = rollup_thread_new(writer_path(service->runs.writer));
    if (service->first_run)
        job_queue_submit(service->context.job_queue, g_steal_pointer(&service->first_run),
                         &LOGGING_JOB_HANDLERS, NULL);
    if (settings->listening.is_listening)
        log_line("agents dial in at %s", address_describe(address).text);
    log_line("listening on %s for the web app and --on; Ctrl-C stops",
             http_server_url(service->http));
    return EXIT_DONE;
}

static void stop_if_idle(void *argument)
{
    struct service *service = argument;
    bool scheduler_is_idle = scheduler_halt(service->context.scheduler);
    bool job_queue_is_idle = job_queue_halt(service->context.job_queue);
    bool alerter_is_idle = alerter_halt(service->context.alerter);
    bool reloader_is_idle = reloader_halt(service->context.reloader);
    if (scheduler_is_idle && job_queue_is_idle && alerter_is_idle && reloader_is_idle &&
        service->running_local_agents == 0)
        uv_stop(service->runs.loop);
}

static void on_stop_signal(void *argument)
{
    struct service *service = argument;
    loop_calls_close(service->context.loop_calls);
    for (size_t i = 0; service->running_local_agents > 0 && i < service->local.count; i++)
        agent_shut_down(service->local.agents[i]);
    stop_if_idle(service);
    timer_repeat(service->shutdown_poll, SHUTDOWN_POLL_NS);
}

static void on_hangup(void *argument)
{
    struct service *service = argument;
    if (service->context.reloader)
        reloader_start(service->context.reloader);
}

/* The order matters: see each function's header. */
static void release(struct service *service)
{
    loop_calls_close(service->context.loop_calls);
    loss_monitor_free(service->context.loss_monitor);
    reloader_free(service->context.reloader);
    stop_tracking_agents(service);
    local_agents_close(&service->local);
    rollup_thread_free(service->rollup_thread);
    writer_free(service->runs.writer);
    http_server_free(service->http);
    loop_calls_free(service->context.loop_calls);
    pruner_free(service->context.pruner);
    scheduler_free(service->context.scheduler);
    alerter_free(service->context.alerter);
    job_queue_free(service->context.job_queue);
    hub_free(service->runs.hub);
    exporter_free(service->context.exporter);
    run_request_free(service->first_run);
    if (service->store_lock >= 0)
        close(service->store_lock);
}

enum exit_status service_run(uv_loop_t *loop, const struct service_settings *settings,
                             struct error *error)
{
    struct service service = {
        .settings = settings,
        .runs.loop = loop,
        .store_lock = -1,
        .first_run = settings->first_run,
    };
    struct stop_signals *signals = stop_signals_new(loop, on_stop_signal, &service);
    if (!settings->is_simulated)
        stop_signals_divert_hangup(signals, on_hangup);
    service.shutdown_poll = timer_new(loop, stop_if_idle, &service);
    enum exit_status status = start(&service, error);
    if (status == EXIT_DONE)
        uv_run(loop, UV_RUN_DEFAULT);
    release(&service);
    timer_free(service.shutdown_poll);
    stop_signals_free(signals);
    return status;
}
