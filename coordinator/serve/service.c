#include "coordinator/serve/service.h"

#include <unistd.h>

#include "common/log.h"
#include "coordinator/fleet/local_agents.h"
#include "coordinator/serve/recovery.h"
#include "coordinator/store/pruner.h"
#include "coordinator/store/run_lock.h"

static const int64_t WIND_DOWN_LOOK_NS = 10 * MILLISECOND_NS;

/* Time for the embedded agent alone to dial in. */
static const int64_t EMBEDDED_GRACE_NS = 100 * MILLISECOND_NS;

struct service {
    const struct service_settings *settings;
    struct run_context runs;
    int claim;
    struct serve_context context;
    struct local_agents local;
    bool has_local_agent; /* that is still at work */
    struct pruner *pruner;
    struct http_server *web;
    struct timer *wind_down;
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

static void on_local_agent_exit(void *argument)
{
    struct service *service = argument;
    service->has_local_agent = false;
    if (agent_refusal(service->local.agents[0]))
        log_line("the local agent was refused: %s", agent_refusal(service->local.agents[0]));
}

static bool open_store(struct service *service, struct error *error)
{
    const char *path = service->settings->store_path;
    service->runs.writer = writer_new(service->runs.loop, path, error);
    if (!service->runs.writer)
        return false;
    service->claim = run_lock_take(path, "serve");
    return service->claim >= 0 ||
           FAIL(error, "another `ttfleet serve` has the store %s; stop it, or give another --db",
                path);
}

static bool open_hub(struct service *service, struct error *error)
{
    const struct agent_settings *local_agent = service->settings->local_agent;
    struct run_context *runs = &service->runs;
    struct hub_settings settings = service->settings->listening;
    settings.embedded_address = local_agent ? &service->local.address : NULL;
    settings.on_note = on_note;
    settings.on_records = on_records;
    settings.owner = service;
    if (local_agent && !local_agents_make_address(&service->local, error))
        return false;
    runs->hub = hub_new(runs->loop, &settings, runs->writer, error);
    if (runs->hub && local_agent)
        service->has_local_agent = local_agents_add(&service->local, runs->loop, *local_agent,
                                                    on_local_agent_exit, service, error);
    return runs->hub && (!local_agent || service->has_local_agent);
}

static void open_desk(struct service *service)
{
    const struct service_settings *settings = service->settings;
    struct run_context *runs = &service->runs;
    struct serve_context *context = &service->context;
    context->store.store_path = settings->store_path;
    context->key_policy = settings->key_policy;
    context->loop_calls = loop_calls_new(runs->loop, runs->writer, context);
    context->hub = runs->hub;
    context->dispatcher = dispatcher_new(
        runs, settings->listening.is_listening ? DIALLING_ROUND_NS : EMBEDDED_GRACE_NS);
    context->scheduler = scheduler_new(runs, context->dispatcher, settings->webhook_url);
    context->exporter = exporter_new();
}

static enum exit_status start(struct service *service, struct error *error)
{
    const struct service_settings *settings = service->settings;
    const struct address *address = &settings->listening.address;
    if (!open_store(service, error) || !open_hub(service, error))
        return EXIT_COULD_NOT_RUN;
    open_desk(service);
    struct recovery recovery = {&service->runs, service->context.scheduler, settings->key_policy,
                                settings->spec_paths};
    enum exit_status status = recovery_run(&recovery, error);
    if (status != EXIT_DONE)
        return status;
    service->web = http_server_new(&settings->web, &service->context, error);
    if (!service->web)
        return EXIT_COULD_NOT_RUN;
    if (settings->keep_ns > 0)
        service->pruner = pruner_new(service->runs.loop, service->runs.writer, settings->keep_ns);
    if (settings->listening.is_listening)
        log_line("agents dial in at %s:%d", address->host, address->port);
    log_line("listening on %s for the dashboard and --on; Ctrl-C stops",
             http_server_url(service->web));
    return EXIT_DONE;
}

static void stop_if_at_rest(void *argument)
{
    struct service *service = argument;
    bool scheduler_rests = scheduler_halt(service->context.scheduler);
    bool dispatcher_rests = dispatcher_halt(service->context.dispatcher);
    if (scheduler_rests && dispatcher_rests && !service->has_local_agent)
        uv_stop(service->runs.loop);
}

static void on_stop_signal(void *argument)
{
    struct service *service = argument;
    loop_calls_close(service->context.loop_calls);
    if (service->has_local_agent)
        agent_shut_down(service->local.agents[0]);
    stop_if_at_rest(service);
    timer_repeat(service->wind_down, WIND_DOWN_LOOK_NS);
}

static void release(struct service *service)
{
    loop_calls_close(service->context.loop_calls);
    local_agents_close(&service->local);
    writer_free(service->runs.writer);
    http_server_free(service->web);
    loop_calls_free(service->context.loop_calls);
    pruner_free(service->pruner);
    scheduler_free(service->context.scheduler);
    dispatcher_free(service->context.dispatcher);
    hub_free(service->runs.hub);
    exporter_free(service->context.exporter);
    if (service->claim >= 0)
        close(service->claim);
}

enum exit_status service_run(uv_loop_t *loop, const struct service_settings *settings,
                             struct error *error)
{
    struct service service = {.settings = settings, .runs.loop = loop, .claim = -1};
    struct stop_signals *signals = stop_signals_new(loop, on_stop_signal, &service);
    service.wind_down = timer_new(loop, stop_if_at_rest, &service);
    enum exit_status status = start(&service, error);
    if (status == EXIT_DONE)
        uv_run(loop, UV_RUN_DEFAULT);
    release(&service);
    timer_free(service.wind_down);
    stop_signals_free(signals);
    return status;
}
