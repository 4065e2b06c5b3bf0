#include "coordinator/cli/watch_run.h"

#include "common/clock.h"
#include "common/event_loop.h"
#include "common/json_fields.h"
#include "common/reason.h"
#include "coordinator/cli/key_forwarding.h"
#include "coordinator/cli/live_view.h"

/* How long `serve` may be unreachable, as during a restart. */
static const int64_t MAX_OUTAGE_NS = 120 * SECOND_NS;

struct watcher {
    uv_loop_t *loop;
    struct client *client;
    const char *run_key;
    struct timer *timer;
    struct live_view view;
    struct key_forwarder keys;
    int64_t notes_shown;
    int64_t unreachable_since_ns; /* 0 while `serve` answers */
    int signal_count;
    bool has_asked_to_stop;
    json_t *ended_run;
    struct error *error;
};

/* The progress has only the latest notes, and a count of all; those not yet shown are printed. */
static void show_progress(struct watcher *watcher, const json_t *progress)
{
    const json_t *notes = json_object_get(progress, "notes");
    int64_t count = field_integer(progress, "note_count");
    int64_t kept = (int64_t)json_array_size(notes);
    if (!json_is_object(progress))
        return;
    /* A restarted `serve` counts from zero. */
    if (count < watcher->notes_shown)
        watcher->notes_shown = 0;
    for (int64_t i = greatest(0, kept - (count - watcher->notes_shown)); i < kept; i++) {
        const char *note = json_string_value(json_array_get(notes, (size_t)i));
        live_view_note(&watcher->view, note ? note : "");
    }
    watcher->notes_shown = count;
    live_view_show(&watcher->view, progress);
}

/* False once it is not worth asking again. */
static bool tolerate_outage(struct watcher *watcher, const struct error *cause)
{
    if (!watcher->unreachable_since_ns) {
        struct reason note;
        reason_set(&note, "%s; trying again", cause->text);
        watcher->unreachable_since_ns = clock_monotonic_ns();
        live_view_note(&watcher->view, note.text);
    }
    return clock_monotonic_ns() - watcher->unreachable_since_ns < MAX_OUTAGE_NS;
}

/* False once the run has ended, or cannot be watched any longer. */
static bool read_reply(struct watcher *watcher, enum http_status reply, struct exchange *exchange)
{
    *watcher->error = exchange->error;
    if (reply != HTTP_OK)
        return reply == HTTP_UNAVAILABLE && tolerate_outage(watcher, &exchange->error);
    watcher->unreachable_since_ns = 0;
    struct arena arena = {0};
    struct listed_run run = listed_run_from_json(exchange->answer, &arena);
    show_progress(watcher, run.progress);
    key_forwarder_follow(&watcher->keys, run.progress);
    if (!stored_run_state_is_live(run.state))
        watcher->ended_run = json_incref(exchange->answer);
    arena_fini(&arena);
    return !watcher->ended_run;
}

static void ask_to_stop(struct watcher *watcher)
{
    struct exchange exchange = {.parameters = json_pack("{ss}", "run", watcher->run_key)};
    watcher->has_asked_to_stop =
        client_call(watcher->client, &STOP_RUN, &exchange) != HTTP_UNAVAILABLE;
    exchange_fini(&exchange);
}

static void poll_run(void *argument)
{
    struct watcher *watcher = argument;
    struct exchange exchange = {.parameters = json_pack("{ss}", "run", watcher->run_key)};
    if (watcher->signal_count > 0 && !watcher->has_asked_to_stop)
        ask_to_stop(watcher);
    if (read_reply(watcher, client_call(watcher->client, &FIND_RUN, &exchange), &exchange))
        timer_start(watcher->timer, LIVE_VIEW_PERIOD_NS);
    else
        uv_stop(watcher->loop);
    exchange_fini(&exchange);
}

static void on_signal(void *argument)
{
    struct watcher *watcher = argument;
    if (++watcher->signal_count == 1) {
        timer_start(watcher->timer, 0);
        return;
    }
    error_set(watcher->error, "it was interrupted twice");
    uv_stop(watcher->loop);
}

bool watch_run_to_end(struct client *client, struct listed_run *run, const json_t *key_sources,
                      struct arena *arena, struct error *error)
{
    uv_loop_t *loop = uv_default_loop();
    struct watcher watcher = {.loop = loop, .client = client, .run_key = run->key, .error = error};
    struct stop_signals *signals = stop_signals_new(loop, on_signal, &watcher);
    watcher.timer = timer_new(loop, poll_run, &watcher);
    live_view_init(&watcher.view);
    watcher.keys =
        (struct key_forwarder){.client = client, .run_key = run->key, .view = &watcher.view};
    key_forwarder_start(&watcher.keys, loop, key_sources);
    timer_start(watcher.timer, 0);
    uv_run(loop, UV_RUN_DEFAULT);
    live_view_clear(&watcher.view);
    key_forwarder_fini(&watcher.keys);
    timer_free(watcher.timer);
    stop_signals_free(signals);
    loop_finish(loop);
    if (!watcher.ended_run)
        return false;
    *run = listed_run_from_json(watcher.ended_run, arena);
    json_decref(watcher.ended_run);
    return true;
}
