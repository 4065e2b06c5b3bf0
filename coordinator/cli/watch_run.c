#include "coordinator/cli/watch_run.h"

#include "common/clock.h"
#include "common/event_loop.h"
#include "common/json_fields.h"
#include "coordinator/cli/live_view.h"
#include "coordinator/store/stored_run.h"

static const int64_t PATIENCE_NS = 120 * SECOND_NS;

struct following {
    uv_loop_t *loop;
    struct client *client;
    const char *run_key;
    struct timer *timer;
    struct live_view view;
    int64_t notes_shown;
    int64_t silent_since_ns; /* 0 while it answers */
    int signals;
    bool has_asked_to_stop;
    json_t *ended_run;
    struct error *error;
};

static void show(struct following *following, const json_t *progress)
{
    const json_t *notes = json_object_get(progress, "notes");
    int64_t count = field_integer(progress, "note_count");
    int64_t kept = (int64_t)json_array_size(notes);
    if (!json_is_object(progress))
        return;
    for (int64_t i = greatest(0, kept - (count - following->notes_shown)); i < kept; i++) {
        const char *note = json_string_value(json_array_get(notes, (size_t)i));
        live_view_note(&following->view, note ? note : "");
    }
    following->notes_shown = count;
    live_view_show(&following->view, progress);
}

/* False once it is not worth asking again. */
static bool bear_silence(struct following *following, const struct error *cause)
{
    struct error note;
    error_set(&note, "%s; trying again", cause->text);
    if (!following->silent_since_ns) {
        following->silent_since_ns = clock_monotonic_ns();
        live_view_note(&following->view, note.text);
    }
    return clock_monotonic_ns() - following->silent_since_ns < PATIENCE_NS;
}

/* False once the run has ended, or cannot be followed. */
static bool read_reply(struct following *following, enum http_status reply,
                       struct exchange *exchange)
{
    const json_t *run = exchange->answer;
    *following->error = exchange->error;
    if (reply != HTTP_OK)
        return reply == HTTP_UNAVAILABLE && bear_silence(following, &exchange->error);
    following->silent_since_ns = 0;
    show(following, json_object_get(run, "progress"));
    if (!stored_run_state_is_live(stored_run_state_named(field_text(run, "state"))))
        following->ended_run = json_incref(exchange->answer);
    return !following->ended_run;
}

static void ask_to_stop(struct following *following)
{
    struct exchange exchange = {.parameters = json_pack("{ss}", "run", following->run_key)};
    following->has_asked_to_stop =
        client_ask(following->client, &STOP_RUN, &exchange) != HTTP_UNAVAILABLE;
    exchange_fini(&exchange);
}

static void look(void *argument)
{
    struct following *following = argument;
    struct exchange exchange = {.parameters = json_pack("{ss}", "run", following->run_key)};
    if (following->signals > 0 && !following->has_asked_to_stop)
        ask_to_stop(following);
    if (read_reply(following, client_ask(following->client, &FIND_RUN, &exchange), &exchange))
        timer_start(following->timer, LIVE_VIEW_PERIOD_NS);
    else
        uv_stop(following->loop);
    exchange_fini(&exchange);
}

static void on_signal(void *argument)
{
    struct following *following = argument;
    if (++following->signals == 1) {
        timer_start(following->timer, 0);
        return;
    }
    error_set(following->error, "it was interrupted twice");
    uv_stop(following->loop);
}

json_t *watch_run_to_end(struct client *client, const char *run_key, struct error *error)
{
    uv_loop_t *loop = uv_default_loop();
    struct following following = {
        .loop = loop, .client = client, .run_key = run_key, .error = error};
    struct stop_signals *signals = stop_signals_new(loop, on_signal, &following);
    following.timer = timer_new(loop, look, &following);
    live_view_init(&following.view);
    timer_start(following.timer, 0);
    uv_run(loop, UV_RUN_DEFAULT);
    live_view_clear(&following.view);
    timer_free(following.timer);
    stop_signals_free(signals);
    loop_finish(loop);
    return following.ended_run;
}
