#include "coordinator/cli/measurement.h"

#include <stdlib.h>
#include <string.h>

#include "common/log.h"
#include "common/memory.h"
#include "common/timer.h"
#include "coordinator/cli/live_view.h"
#include "coordinator/cli/local_agents.h"
#include "coordinator/fleet/conductor.h"
#include "coordinator/fleet/gathering.h"

/* Time for the last acknowledgements to leave, so that agents can empty their spools. */
static const int64_t FAREWELL_NS = 20 * MILLISECOND_NS;

struct measurement {
    uv_loop_t *loop;
    const struct measurement_settings *settings;
    struct writer *writer;
    struct hub *hub;
    struct local_agents local;
    struct stop_signals *signals;
    struct timer *farewell;
    size_t agent_count; /* after the first run, as many as it had */
    bool was_interrupted;

    /* The run in hand. */
    const struct spec *spec;
    struct gathering *gathering;
    struct roster roster;
    struct conductor *conductor;
    struct live_view *view;
    struct outcome outcome;
};

static void on_note(void *argument, const char *note)
{
    struct measurement *measurement = argument;
    live_view_note(measurement->view, note);
}

static void on_records(void *argument, const struct record_list *records)
{
    struct measurement *measurement = argument;
    live_view_add(measurement->view, records);
}

static void stop_loop(void *argument)
{
    struct measurement *measurement = argument;
    uv_stop(measurement->loop);
}

static void on_end(void *argument)
{
    struct measurement *measurement = argument;
    const struct run_state *state = conductor_state(measurement->conductor);
    struct outcome *outcome = &measurement->outcome;
    memcpy(outcome->run_key, conductor_run_key(measurement->conductor), RANDOM_ID_BYTES);
    outcome->has_started = state->has_started;
    outcome->stop_reason = state->stop_reason;
    outcome->spent_tokens = state->spent_tokens;
    outcome->spent_cost = state->spent_cost;
    timer_start(measurement->farewell, measurement->local.count ? 0 : FAREWELL_NS);
}

static void give_up(struct measurement *measurement, enum exit_status status, const char *reason)
{
    gathering_free(measurement->gathering);
    measurement->gathering = NULL;
    measurement->outcome.status = status;
    error_set(&measurement->outcome.stop_reason, "%s", reason);
    uv_stop(measurement->loop);
}

static void on_gathered(void *argument, const char *failure)
{
    static const struct conductor_handlers handlers = {on_note, on_records, on_end};
    struct measurement *measurement = argument;
    struct roster *roster = &measurement->roster;
    const struct spec *spec = measurement->spec;
    struct error problem;
    if (failure || !roster_init(roster, measurement->hub, spec, &problem)) {
        give_up(measurement, failure ? EXIT_COULD_NOT_RUN : EXIT_WRONG_CALL,
                failure ? failure : problem.text);
        return;
    }
    gathering_free(measurement->gathering);
    measurement->gathering = NULL;
    measurement->agent_count = roster->count + roster->spare_count;
    if (roster->spare_count > 0) {
        error_set(&problem,
                  "%zu of the agents stay idle: the spec leaves out their region, or it has "
                  "fewer users than agents",
                  roster->spare_count);
        on_note(measurement, problem.text);
    }
    measurement->conductor = conductor_new(measurement->loop, measurement->hub, measurement->writer,
                                           spec, roster, &handlers, measurement);
    measurement->view =
        live_view_new(measurement->loop, roster, conductor_state(measurement->conductor));
}

static void on_stop_signal(void *argument)
{
    struct measurement *measurement = argument;
    measurement->was_interrupted = true;
    if (measurement->conductor)
        conductor_interrupt(measurement->conductor);
    else if (measurement->gathering)
        give_up(measurement, EXIT_COULD_NOT_RUN, "it was interrupted");
}

static bool open_hub(struct measurement *measurement, struct error *error)
{
    const struct measurement_settings *settings = measurement->settings;
    struct hub_settings hub = settings->listening;
    if (settings->local_regions) {
        if (!local_agents_make_address(&measurement->local, error))
            return false;
        hub.address = measurement->local.address;
    } else {
        hub.on_note = on_note;
        hub.owner = measurement;
    }
    measurement->hub = hub_new(measurement->loop, &hub, measurement->writer, error);
    if (measurement->hub && !settings->local_regions)
        log_line("waiting for agents on %s:%d", hub.address.host, hub.address.port);
    return measurement->hub != NULL;
}

struct measurement *measurement_new(uv_loop_t *loop, const struct measurement_settings *settings,
                                    struct error *error)
{
    struct measurement *measurement = memory_new(1, sizeof *measurement);
    measurement->loop = loop;
    measurement->settings = settings;
    measurement->agent_count = settings->agent_count;
    measurement->signals = stop_signals_new(loop, on_stop_signal, measurement);
    measurement->farewell = timer_new(loop, stop_loop, measurement);
    measurement->writer = writer_new(loop, settings->store_path, error);
    bool ready = measurement->writer && open_hub(measurement, error);
    for (size_t i = 0; ready && settings->local_regions && i < settings->agent_count; i++)
        ready = local_agents_add(&measurement->local, loop, settings->local_regions[i], error);
    if (ready)
        return measurement;
    measurement_free(measurement);
    return NULL;
}

void measurement_free(struct measurement *measurement)
{
    local_agents_close(&measurement->local);
    writer_free(measurement->writer);
    hub_free(measurement->hub);
    timer_free(measurement->farewell);
    stop_signals_free(measurement->signals);
    free(measurement);
}

struct outcome measurement_conduct(struct measurement *measurement, const struct spec *spec)
{
    if (measurement->was_interrupted)
        return (struct outcome){.status = EXIT_COULD_NOT_RUN,
                                .stop_reason = {"it was interrupted"}};
    measurement->spec = spec;
    measurement->outcome = (struct outcome){0};
    measurement->gathering =
        gathering_new(measurement->loop, measurement->hub, spec, measurement->agent_count,
                      measurement->settings->wait_ns, on_gathered, measurement);
    uv_run(measurement->loop, UV_RUN_DEFAULT);
    live_view_free(measurement->view);
    conductor_free(measurement->conductor);
    roster_fini(&measurement->roster);
    measurement->view = NULL;
    measurement->conductor = NULL;
    return measurement->outcome;
}

struct writer *measurement_writer(const struct measurement *measurement)
{
    return measurement->writer;
}
