#include "coordinator/api/report_source.h"

#include "common/clock.h"
#include "common/input/quantity.h"
#include "common/json_fields.h"
#include "coordinator/report/summary_json.h"
#include "coordinator/time/time_input.h"

static bool read_moment(const json_t *parameters, const char *key, const struct stored_run *run,
                        int64_t *since_start_us, struct error *error)
{
    const char *text = field_text(parameters, key);
    int64_t offset_ns = 0;
    int64_t unix_us = 0;
    bool has_zone = false;
    if (!field_is_set(parameters, key))
        return true;
    if (stored_run_has_steps(run))
        return FAIL(error,
                    "a window cuts a single run; give the number of one of this sweep's steps");
    if (quantity_duration(text, &offset_ns, error))
        *since_start_us = offset_ns / MICROSECOND_NS;
    else if (time_input_read_date(text, &unix_us, &has_zone))
        *since_start_us = unix_us - run->origin_us;
    else
        return FAIL(error,
                    "the window's %s, '%.64s', is neither a time since the run's start, such as "
                    "10m, nor a date such as '2026-03-01 14:05'",
                    text_equals(key, "from") ? "start" : "end", text);
    return true;
}

static bool read_window(struct snapshot *snapshot, const json_t *parameters, struct error *error)
{
    const struct stored_run *run = snapshot->run;
    struct window *window = &snapshot->window;
    if (!read_moment(parameters, "from", run, &window->from_us, error) ||
        !read_moment(parameters, "to", run, &window->to_us, error))
        return false;
    int64_t length_us = run->ended_at_us == NO_TIME ? INT64_MAX : run->ended_at_us - run->origin_us;
    if (window->from_us > 0 && window->from_us >= length_us)
        return FAIL(error, "the window starts past the end of the run, which lasted %.1fs",
                    (double)length_us / 1e6);
    return (window->from_us < window->to_us && window->to_us > 0) ||
           FAIL(error, "the window must end after it starts, and after the run's start");
}

enum http_status report_source_open(struct snapshot *snapshot, const struct store_context *store,
                                    struct exchange *exchange)
{
    enum http_status reply = exchange_open_run(snapshot, store, exchange, "run");
    if (reply == HTTP_OK && !read_window(snapshot, exchange->parameters, &exchange->error))
        return HTTP_BAD_REQUEST;
    return reply;
}

json_t *report_source_summary(struct snapshot *snapshot, struct error *error)
{
    json_t *json = snapshot_find_saved_summary(snapshot);
    if (json)
        return json;
    const struct summary *summary = snapshot_summary(snapshot, error);
    if (!summary)
        return NULL;
    json = summary_to_json(summary);
    snapshot_save_summary(snapshot, json);
    return json;
}
