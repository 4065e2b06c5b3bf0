#include "coordinator/cli/local_run.h"

#include "common/event_loop.h"
#include "common/log.h"
#include "coordinator/cli/live_view.h"
#include "coordinator/cli/run_output.h"
#include "coordinator/fleet/local_agents.h"
#include "coordinator/run/dispatcher.h"
#include "coordinator/store/store.h"

/* Time for the last acknowledgements to leave, so that agents can empty their spools. */
static const int64_t FAREWELL_NS = 20 * MILLISECOND_NS;

struct measurement {
    struct run_context context;
    struct local_agents local;
    struct run_job *job; /* NULL once it has ended */
    struct live_view view;
    struct timer *farewell;
    bool was_interrupted;
    struct outcome outcome;
};

static void on_fleet_note(void *argument, const char *note)
{
    struct measurement *measurement = argument;
    live_view_note(&measurement->view, note);
}

static void on_campaign_note(void *measurement, const char *name, const char *note)
{
    (void)name;
    on_fleet_note(measurement, note);
}

static void refresh(void *argument)
{
    struct measurement *measurement = argument;
    if (!measurement->job || !measurement->job->has_begun)
        return;
    json_t *progress = run_job_describe(measurement->job);
    live_view_show(&measurement->view, progress);
    json_decref(progress);
}

static void stop_loop(void *loop)
{
    uv_stop(loop);
}

static void on_end(void *argument, const struct outcome *outcome)
{
    struct measurement *measurement = argument;
    measurement->outcome = *outcome;
    measurement->job = NULL;
    timer_start(measurement->farewell, measurement->local.count ? 0 : FAREWELL_NS);
}

static void on_stop_signal(void *argument)
{
    struct measurement *measurement = argument;
    struct run_job *job = measurement->job;
    if (job && !measurement->was_interrupted)
        run_job_cancel(job, STOP_CAUSE_INTERRUPTED);
    else if (job && job->controller)
        run_controller_stop_waiting(job->controller);
    measurement->was_interrupted = true;
}

static bool open_for_others(struct measurement *measurement, struct hub_settings settings,
                            struct error *error)
{
    struct run_context *context = &measurement->context;
    settings.on_note = on_fleet_note;
    settings.owner = measurement;
    context->hub = hub_new(context->loop, &settings, context->writer, error);
    if (context->hub)
        log_line("waiting for agents on %s:%d", settings.address.host, settings.address.port);
    return context->hub != NULL;
}

static bool give_way(sqlite3 *database, void *task, struct error *error)
{
    (void)database;
    (void)task;
    (void)error;
    thread_set_low_priority();
    return true;
}

/* They live and die with the store's writer, so a spool on disk would save nothing. */
static bool open_for_embedded(struct measurement *measurement, const char *const *regions,
                              struct error *error)
{
    struct run_context *context = &measurement->context;
    struct hub_settings settings = {.embedded_address = &measurement->local.address};
    writer_submit(context->writer, give_way, NULL, NULL); /* to the engine, if they share a core */
    if (local_agents_make_address(&measurement->local, error))
        context->hub = hub_new(context->loop, &settings, context->writer, error);
    bool is_open = context->hub != NULL;
    for (; is_open && *regions; regions++)
        is_open = local_agents_add(&measurement->local, context->loop,
                                   (struct agent_settings){.region = *regions}, NULL, NULL, error);
    return is_open;
}

static bool open_station(struct measurement *measurement, const struct local_run_settings *settings,
                         struct error *error)
{
    struct run_context *context = &measurement->context;
    context->writer = writer_new(context->loop, settings->store_path, error);
    if (!context->writer)
        return false;
    return settings->local_regions ? open_for_embedded(measurement, settings->local_regions, error)
                                   : open_for_others(measurement, settings->listening, error);
}

static void conduct(struct measurement *measurement, struct run_request *request)
{
    static const struct run_job_handlers handlers = {on_campaign_note, on_end};
    uv_loop_t *loop = measurement->context.loop;
    struct dispatcher *dispatcher = dispatcher_new(&measurement->context, 0);
    struct timer *redraw = timer_new(loop, refresh, measurement);
    measurement->farewell = timer_new(loop, stop_loop, loop);
    if (measurement->local.count > 0)
        request->agents = measurement->local.count;
    measurement->job = dispatcher_submit(dispatcher, request, &handlers, measurement);
    timer_repeat(redraw, LIVE_VIEW_PERIOD_NS);
    uv_run(loop, UV_RUN_DEFAULT);
    live_view_clear(&measurement->view);
    timer_free(measurement->farewell);
    timer_free(redraw);
    dispatcher_free(dispatcher);
}

static struct outcome measure(uv_loop_t *loop, const struct local_run_settings *settings,
                              struct run_request *request)
{
    struct measurement measurement = {.context.loop = loop, .outcome.status = EXIT_COULD_NOT_RUN};
    struct stop_signals *signals = stop_signals_new(loop, on_stop_signal, &measurement);
    live_view_init(&measurement.view);
    struct error error;
    if (open_station(&measurement, settings, &error)) {
        conduct(&measurement, request);
    } else {
        measurement.outcome.stop_reason =
            stop_reason_format(STOP_CAUSE_SETUP_FAILED, "%s", error.text);
        run_request_free(request);
    }
    local_agents_close(&measurement.local);
    writer_free(measurement.context.writer);
    hub_free(measurement.context.hub);
    stop_signals_free(signals);
    return measurement.outcome;
}

bool local_run_read_files(struct local_run_settings *settings, struct buffer *path,
                          const struct options *options, struct error *error)
{
    if (!store_choose_path(path, options_text(options, "--db"), error))
        return false;
    settings->store_path = path->data;
    return run_output_check_files(options, path->data, error);
}

enum exit_status local_run_execute(const struct options *options,
                                   const struct local_run_settings *settings,
                                   struct run_request *request, struct error *error)
{
    struct outcome outcome = measure(uv_default_loop(), settings, request);
    struct client client;
    client_init(&client, &(struct client_settings){.store_path = settings->store_path}, error);
    enum exit_status status = run_output_publish(options, &client, &outcome, error);
    client_fini(&client);
    return status;
}
