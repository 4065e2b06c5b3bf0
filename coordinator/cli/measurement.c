#include "coordinator/cli/measurement.h"

#include <string.h>

#include "common/fields.h"
#include "common/timer.h"
#include "coordinator/cli/live_view.h"
#include "coordinator/cli/local_agents.h"
#include "coordinator/cli/outputs.h"
#include "coordinator/fleet/conductor.h"
#include "coordinator/fleet/gathering.h"
#include "coordinator/report/summary.h"

/* Time for the last acknowledgements to leave, so that agents can empty their spools. */
static const int64_t FAREWELL_NS = 20 * MILLISECOND_NS;

struct measurement {
    uv_loop_t *loop;
    const struct measurement_settings *settings;
    struct writer *writer;
    struct hub *hub;
    struct local_agents local;
    struct gathering *gathering;
    struct roster roster;
    struct conductor *conductor;
    struct live_view *view;
    struct timer *farewell;

    enum exit_status status; /* if it ended before there was a run */
    struct error *error;
    char run_key[RANDOM_ID_BYTES];
    bool has_started;
    struct error stop_reason;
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
    memcpy(measurement->run_key, conductor_run_key(measurement->conductor), RANDOM_ID_BYTES);
    measurement->has_started = state->has_started;
    measurement->stop_reason = state->stop_reason;
    timer_start(measurement->farewell, measurement->local.count ? 0 : FAREWELL_NS);
}

static void give_up(struct measurement *measurement, enum exit_status status, const char *reason)
{
    gathering_free(measurement->gathering);
    measurement->gathering = NULL;
    measurement->status = status;
    error_set(measurement->error, "%s", reason);
    uv_stop(measurement->loop);
}

static void on_gathered(void *argument, const char *failure)
{
    static const struct conductor_handlers handlers = {on_note, on_records, on_end};
    struct measurement *measurement = argument;
    struct roster *roster = &measurement->roster;
    const struct spec *spec = measurement->settings->spec;
    struct error problem;
    if (failure || !roster_init(roster, measurement->hub, spec, &problem)) {
        give_up(measurement, failure ? EXIT_COULD_NOT_RUN : EXIT_WRONG_CALL,
                failure ? failure : problem.text);
        return;
    }
    gathering_free(measurement->gathering);
    measurement->gathering = NULL;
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
    if (measurement->conductor)
        conductor_interrupt(measurement->conductor);
    else
        give_up(measurement, EXIT_COULD_NOT_RUN, "interrupted before the start");
}

static bool open_hub(struct measurement *measurement)
{
    const struct measurement_settings *settings = measurement->settings;
    struct hub_settings hub = settings->listening;
    if (settings->local_regions) {
        if (!local_agents_make_address(&measurement->local, measurement->error))
            return false;
        hub.address = measurement->local.address;
    } else {
        hub.on_note = on_note;
        hub.owner = measurement;
    }
    measurement->hub = hub_new(measurement->loop, &hub, measurement->writer, measurement->error);
    return measurement->hub != NULL;
}

static bool begin(struct measurement *measurement)
{
    const struct measurement_settings *settings = measurement->settings;
    measurement->writer = writer_new(measurement->loop, settings->store_path, measurement->error);
    if (!measurement->writer || !open_hub(measurement))
        return false;
    for (size_t i = 0; settings->local_regions && i < settings->agent_count; i++) {
        if (!local_agents_add(&measurement->local, measurement->loop, settings->local_regions[i],
                              measurement->error))
            return false;
    }
    if (!settings->local_regions) {
        struct error note;
        error_set(&note, "waiting for agents on %s:%d", settings->listening.address.host,
                  settings->listening.address.port);
        on_note(measurement, note.text);
    }
    measurement->gathering =
        gathering_new(measurement->loop, measurement->hub, settings->spec, settings->agent_count,
                      settings->wait_ns, on_gathered, measurement);
    return true;
}

static void conduct(struct measurement *measurement)
{
    struct stop_signals *signals = stop_signals_new(measurement->loop, on_stop_signal, measurement);
    measurement->farewell = timer_new(measurement->loop, stop_loop, measurement);
    if (begin(measurement))
        uv_run(measurement->loop, UV_RUN_DEFAULT);
    live_view_free(measurement->view);
    measurement->view = NULL;
    conductor_free(measurement->conductor);
    roster_fini(&measurement->roster);
    local_agents_close(&measurement->local);
    writer_free(measurement->writer);
    hub_free(measurement->hub);
    timer_free(measurement->farewell);
    stop_signals_free(signals);
}

static bool is_standard_output(const char *path)
{
    return path && text_equals(path, "-");
}

/* Each output is tried, whatever became of the others. */
static bool write_outputs(const struct measurement *measurement, struct snapshot *snapshot)
{
    const struct measurement_settings *settings = measurement->settings;
    struct error *error = measurement->error;
    bool written = true;
    if (measurement->has_started && !is_standard_output(settings->summary_path) &&
        !is_standard_output(settings->records_path))
        written &= snapshot_write(snapshot, stdout, OUTPUT_TABLE, error);
    fflush(stdout);
    if (settings->summary_path)
        written &= snapshot_write_file(snapshot, settings->summary_path, OUTPUT_JSON, error);
    if (settings->records_path)
        written &= snapshot_write_file(snapshot, settings->records_path, OUTPUT_JSON_LINES, error);
    return written;
}

static enum exit_status judge(const struct measurement *measurement, struct snapshot *snapshot)
{
    /* The reason in memory is there even when the store could not take it. */
    const char *reason = measurement->stop_reason.text[0] ? measurement->stop_reason.text
                                                          : field_text(snapshot->run, "reason");
    if (field_is(snapshot->run, "state", "complete"))
        return summary_meets_slos(snapshot->summary) ? EXIT_DONE : EXIT_SLO_MISSED;
    bool failed = field_is(snapshot->run, "state", "failed");
    error_set(measurement->error, "run %lld %s: %s", (long long)field_integer(snapshot->run, "id"),
              failed ? "failed" : "is incomplete, and `ttfleet report` shows what it has", reason);
    return failed ? EXIT_COULD_NOT_RUN : EXIT_INCOMPLETE;
}

enum exit_status measurement_run(uv_loop_t *loop, const struct measurement_settings *settings,
                                 struct error *error)
{
    struct measurement measurement = {
        .loop = loop, .settings = settings, .status = EXIT_COULD_NOT_RUN, .error = error};
    conduct(&measurement);
    if (!measurement.run_key[0])
        return measurement.status;
    struct snapshot snapshot;
    if (snapshot_open(&snapshot, settings->store_path, measurement.run_key, error) &&
        snapshot_summary(&snapshot, error) && write_outputs(&measurement, &snapshot))
        measurement.status = judge(&measurement, &snapshot);
    else if (!snapshot.run && measurement.stop_reason.text[0])
        *error = measurement.stop_reason;
    snapshot_close(&snapshot);
    return measurement.status;
}
