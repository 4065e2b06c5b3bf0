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
    struct station station;
    int claim;
    struct desk desk;
    struct local_agents local;
    bool has_local_agent; /* that is still at work */
    struct pruner *pruner;
    struct web *web;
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
    exposition_add(service->desk.exposition, run_name, records);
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
    service->station.writer = writer_new(service->station.loop, path, error);
    if (!service->station.writer)
        return false;
    service->claim = claim_take(path, "serve");
    return service->claim >= 0 ||
           FAIL(error, "another `ttfleet serve` has the store %s; stop it, or give another --db",
                path);
}

static bool open_hub(struct service *service, struct error *error)
{
    const struct agent_settings *local_agent = service->settings->local_agent;
    struct station *station = &service->station;
    struct hub_settings settings = service->settings->listening;
    settings.embedded_address = local_agent ? &service->local.address : NULL;
    settings.on_note = on_note;
    settings.on_records = on_records;
    settings.owner = service;
    if (local_agent && !local_agents_make_address(&service->local, error))
        return false;
    station->hub = hub_new(station->loop, &settings, station->writer, error);
    if (station->hub && local_agent)
        service->has_local_agent = local_agents_add(&service->local, station->loop, *local_agent,
                                                    on_local_agent_exit, service, error);
    return station->hub && (!local_agent || service->has_local_agent);
}

static void open_desk(struct service *service)
{
    const struct service_settings *settings = service->settings;
    struct station *station = &service->station;
    struct desk *desk = &service->desk;
    desk->archive.store_path = settings->store_path;
    desk->keyring = settings->keyring;
    desk->errands = errands_new(station->loop, station->writer, desk);
    desk->hub = station->hub;
    desk->dispatcher = dispatcher_new(
        station, settings->listening.is_listening ? DIALLING_ROUND_NS : EMBEDDED_GRACE_NS);
    desk->scheduler = scheduler_new(station, desk->dispatcher, settings->webhook_url);
    desk->exposition = exposition_new();
}

static enum exit_status start(struct service *service, struct error *error)
{
    const struct service_settings *settings = service->settings;
    const struct address *address = &settings->listening.address;
    if (!open_store(service, error) || !open_hub(service, error))
        return EXIT_COULD_NOT_RUN;
    open_desk(service);
    struct recovery recovery = {&service->station, service->desk.scheduler, settings->keyring,
                                settings->spec_paths};
    enum exit_status status = recovery_run(&recovery, error);
    if (status != EXIT_DONE)
        return status;
    service->web = web_new(&settings->web, &service->desk, error);
    if (!service->web)
        return EXIT_COULD_NOT_RUN;
    if (settings->keep_ns > 0)
        service->pruner =
            pruner_new(service->station.loop, service->station.writer, settings->keep_ns);
    if (settings->listening.is_listening)
        log_line("agents dial in at %s:%d", address->host, address->port);
    log_line("listening on %s for the dashboard and --on; Ctrl-C stops", web_url(service->web));
    return EXIT_DONE;
}

static void stop_if_at_rest(void *argument)
{
    struct service *service = argument;
    bool scheduler_rests = scheduler_halt(service->desk.scheduler);
    bool dispatcher_rests = dispatcher_halt(service->desk.dispatcher);
    if (scheduler_rests && dispatcher_rests && !service->has_local_agent)
        uv_stop(service->station.loop);
}

static void on_stop_signal(void *argument)
{
    struct service *service = argument;
    errands_close(service->desk.errands);
    if (service->has_local_agent)
        agent_shut_down(service->local.agents[0]);
    stop_if_at_rest(service);
    timer_repeat(service->wind_down, WIND_DOWN_LOOK_NS);
}

static void release(struct service *service)
{
    errands_close(service->desk.errands);
    local_agents_close(&service->local);
    writer_free(service->station.writer);
    web_free(service->web);
    errands_free(service->desk.errands);
    pruner_free(service->pruner);
    scheduler_free(service->desk.scheduler);
    dispatcher_free(service->desk.dispatcher);
    hub_free(service->station.hub);
    exposition_free(service->desk.exposition);
    if (service->claim >= 0)
        close(service->claim);
}

enum exit_status service_run(uv_loop_t *loop, const struct service_settings *settings,
                             struct error *error)
{
    struct service service = {.settings = settings, .station.loop = loop, .claim = -1};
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
