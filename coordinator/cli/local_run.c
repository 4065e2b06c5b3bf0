#include "coordinator/cli/local_run.h"

#include "common/event_loop.h"
#include "common/log.h"
#include "coordinator/cli/live_view.h"
#include "coordinator/cli/run_output.h"
#include "coordinator/fleet/local_agents.h"
#include "coordinator/run/job_queue.h"
#include "coordinator/store/store.h"

/* Time for the last acknowledgements to leave, so that agents can empty their spools. */
static const int64_t LINGER_NS = 20 * MILLISECOND_NS;

struct local_run {
    struct run_context context;
    struct local_agents embedded;
    struct run_job *job; /* NULL once it has ended */
    struct live_view view;
    struct timer *exit_timer;
    bool was_interrupted;
    struct run_outcome outcome;
};

static void on_fleet_note(void *argument, const char *note)
{
    struct local_run *run = argument;
    live_view_note(&run->view, note);
}

static void on_job_note(void *run, const char *name, const char *note)
{
    (void)name;
    on_fleet_note(run, note);
}

static void show_progress(void *argument)
{
    struct local_run *run = argument;
    if (!run->job || !run->job->has_begun)
        return;
    json_t *progress = run_job_describe(run->job);
    live_view_show(&run->view, progress);
    json_decref(progress);
}

static void stop_loop(void *loop)
{
    uv_stop(loop);
}

static void on_end(void *argument, const struct run_outcome *outcome)
{
    struct local_run *run = argument;
    run->outcome = *outcome;
    run->job = NULL;
    timer_start(run->exit_timer, run->embedded.count ? 0 : LINGER_NS);
}

/* The first signal cancels the load. A second one stops waiting for its records. */
static void on_stop_signal(void *argument)
{
    struct local_run *run = argument;
    struct run_job *job = run->job;
    if (job && !run->was_interrupted)
        run_job_cancel(job, STOP_CAUSE_INTERRUPTED);
    else if (job && job->controller)
        run_controller_end_now(job->controller);
    run->was_interrupted = true;
}

static bool listen_for_agents(struct local_run *run, struct hub_settings settings,
                              struct error *error)
{
    struct run_context *context = &run->context;
    settings.on_note = on_fleet_note;
    settings.owner = run;
    context->hub = hub_new(context->loop, &settings, context->writer, error);
    if (context->hub)
        log_line("waiting for agents on %s", address_describe(&settings.address).text);
    return context->hub != NULL;
}

/* They end with this process, as the store's writer does, so they need no spool on disk. */
static bool start_embedded_agents(struct local_run *run, const struct local_run_settings *local,
                                  struct error *error)
{
    struct run_context *context = &run->context;
    struct hub_settings settings = {.embedded_address = &run->embedded.address};
    /* If the writer shares a core with a measuring loop, the loop comes first. */
    writer_lower_priority(context->writer);
    if (local_agents_make_address(&run->embedded, error))
        context->hub = hub_new(context->loop, &settings, context->writer, error);
    bool is_open = context->hub != NULL;
    for (size_t i = 0; is_open && local->local_regions[i]; i++) {
        struct agent_settings agent = {.region = local->local_regions[i],
                                       .workers = local->workers};
        is_open = local_agents_add(&run->embedded, context->loop, agent, NULL, NULL, error);
    }
    return is_open;
}

static bool open_store_and_hub(struct local_run *run, const struct local_run_settings *settings,
                               struct error *error)
{
    struct run_context *context = &run->context;
    context->writer = writer_new(context->loop, settings->store_path, error);
    if (!context->writer)
        return false;
    return settings->local_regions ? start_embedded_agents(run, settings, error)
                                   : listen_for_agents(run, settings->listening, error);
}

static void drive_to_end(struct local_run *run, struct run_request *request)
{
    static const struct run_job_handlers handlers = {on_job_note, on_end};
    uv_loop_t *loop = run->context.loop;
    struct job_queue *job_queue = job_queue_new(&run->context, 0);
    struct timer *redraw = timer_new(loop, show_progress, run);
    run->exit_timer = timer_new(loop, stop_loop, loop);
    if (run->embedded.count > 0)
        request->agents = run->embedded.count;
    run->job = job_queue_submit(job_queue, request, &handlers, run);
    timer_repeat(redraw, LIVE_VIEW_PERIOD_NS);
    uv_run(loop, UV_RUN_DEFAULT);
    live_view_clear(&run->view);
    timer_free(run->exit_timer);
    timer_free(redraw);
    job_queue_free(job_queue);
}

static struct run_outcome measure(uv_loop_t *loop, const struct local_run_settings *settings,
                                  struct run_request *request)
{
    struct local_run run = {.context.loop = loop, .outcome.status = EXIT_COULD_NOT_RUN};
    struct stop_signals *signals = stop_signals_new(loop, on_stop_signal, &run);
    live_view_init(&run.view);
    struct error error;
    if (open_store_and_hub(&run, settings, &error)) {
        drive_to_end(&run, request);
    } else {
        run.outcome.stop_reason = stop_reason_format(STOP_CAUSE_SETUP_FAILED, "%s", error.text);
        run_request_free(request);
    }
    local_agents_close(&run.embedded);
    writer_free(run.context.writer);
    hub_free(run.context.hub);
    stop_signals_free(signals);
    return run.outcome;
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
    struct run_outcome outcome = measure(uv_default_loop(), settings, request);
    struct client client;
    client_init(&client, &(struct client_settings){.store_path = settings->store_path}, error);
    enum exit_status status = run_output_publish(options, &client, &outcome, error);
    client_fini(&client);
    return status;
}
