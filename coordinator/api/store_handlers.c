#include "coordinator/api/store_handlers.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/input/quantity.h"
#include "common/json_fields.h"
#include "coordinator/analysis/comparison.h"
#include "coordinator/analysis/history.h"
#include "coordinator/analysis/listed_status.h"
#include "coordinator/analysis/run_snapshot.h"
#include "coordinator/report/comparison_json.h"
#include "coordinator/report/formats.h"
#include "coordinator/report/history_formats.h"
#include "coordinator/report/history_json.h"
#include "coordinator/report/records_export.h"
#include "coordinator/report/run_list.h"
#include "coordinator/report/summary_json.h"
#include "coordinator/store/store.h"
#include "coordinator/time/time_input.h"

enum {
    RUNS_LISTED = 50
};

bool run_reference_is_file(const char *reference)
{
    bool names_a_run = !reference[strspn(reference, "0123456789")] ||
                       text_equals(reference, "last") || text_ends_with(reference, "@last");
    return !names_a_run && (strpbrk(reference, "./") || access(reference, F_OK) == 0);
}

bool exchange_read_limit(struct exchange *exchange, int64_t *limit)
{
    const char *text = field_text(exchange->parameters, "limit");
    double number = 0;
    if (!field_is_set(exchange->parameters, "limit"))
        return true;
    if (!quantity_number(text, &number, &exchange->error) || number > INT32_MAX ||
        number != floor(number))
        return FAIL(&exchange->error, "limit: expected a whole number");
    *limit = (int64_t)number;
    return true;
}

static enum http_status open_run(struct snapshot *snapshot, const struct store_context *store,
                                 struct exchange *exchange, const char *parameter)
{
    const char *reference = field_text(exchange->parameters, parameter);
    if (store->reads_files && run_reference_is_file(reference))
        return snapshot_open_records_file(snapshot, reference, &exchange->error) ? HTTP_OK
                                                                                 : HTTP_BAD_REQUEST;
    enum run_lookup lookup =
        snapshot_open(snapshot, store->store_path, reference, &exchange->error);
    if (lookup == RUN_FOUND)
        return HTTP_OK;
    return lookup == RUN_NOT_FOUND ? HTTP_NOT_FOUND : HTTP_INTERNAL_ERROR;
}

static GPtrArray *select_runs(sqlite3 *database, const json_t *parameters, int64_t limit,
                              struct error *error)
{
    if (field_is(parameters, "live", "true"))
        return runs_list_live(database, error);
    return runs_list(database, field_text(parameters, "name"), limit, error);
}

enum http_status store_handle_list_runs(const struct store_context *store,
                                        struct exchange *exchange)
{
    struct error *error = &exchange->error;
    int64_t limit = RUNS_LISTED;
    if (!exchange_read_limit(exchange, &limit))
        return HTTP_BAD_REQUEST;
    sqlite3 *database = store_open(store->store_path, STORE_TO_READ, error);
    GPtrArray *runs = database ? select_runs(database, exchange->parameters, limit, error) : NULL;
    json_t *names = runs ? runs_names(database, error) : NULL;
    store_close(database);
    if (names) {
        listed_status_fill_in((struct stored_run **)runs->pdata, runs->len, store->store_path);
        exchange->answer = run_list_to_json(runs, names);
    }
    g_clear_pointer(&runs, g_ptr_array_unref);
    return exchange->answer ? HTTP_OK : HTTP_INTERNAL_ERROR;
}

enum http_status store_handle_find_run(const struct store_context *store, struct exchange *exchange)
{
    struct snapshot snapshot;
    enum http_status reply = open_run(&snapshot, store, exchange, "run");
    if (reply == HTTP_OK) {
        listed_status_fill_in(&snapshot.run, 1, store->store_path);
        exchange->answer = listed_run_to_json(snapshot.run);
    }
    snapshot_close(&snapshot);
    return reply;
}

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
        return FAIL(error, "--%s cuts a single run; give the number of one of this sweep's steps",
                    key);
    if (quantity_duration(text, &offset_ns, error))
        *since_start_us = offset_ns / MICROSECOND_NS;
    else if (time_input_read_date(text, &unix_us, &has_zone))
        *since_start_us = unix_us - run->origin_us;
    else
        return FAIL(error,
                    "--%s: '%s' is neither a time since the start, such as 10m, nor a date such as "
                    "'2026-03-01 14:05'",
                    key, text);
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
        return FAIL(error, "--from is past the end of the run, which lasted %.1fs",
                    (double)length_us / 1e6);
    return (window->from_us < window->to_us && window->to_us > 0) ||
           FAIL(error, "--to must be after --from, and after the run's start");
}

static bool write_report(struct snapshot *snapshot, enum output_format format,
                         struct exchange *exchange)
{
    exchange->media_type = FORMATS[format].media_type;
    if (FORMATS[format].lists_records)
        return export_records(exchange->out, snapshot->database, snapshot->run, snapshot->window,
                              format == OUTPUT_CSV ? EXPORT_CSV : EXPORT_JSON_LINES,
                              &exchange->error);
    const struct summary *summary = snapshot_summary(snapshot, &exchange->error);
    if (!summary)
        return false;
    if (format == OUTPUT_JSON)
        exchange->answer = summary_to_json(summary);
    else
        FORMATS[format].print(exchange->out, summary);
    return true;
}

enum http_status store_handle_report(const struct store_context *store, struct exchange *exchange)
{
    const json_t *parameters = exchange->parameters;
    enum output_format format = OUTPUT_JSON;
    struct snapshot snapshot;
    if (field_is_set(parameters, "format") &&
        !formats_find(field_text(parameters, "format"), &format, &exchange->error))
        return HTTP_BAD_REQUEST;
    enum http_status reply = open_run(&snapshot, store, exchange, "run");
    if (reply == HTTP_OK && !read_window(&snapshot, parameters, &exchange->error))
        reply = HTTP_BAD_REQUEST;
    if (reply == HTTP_OK && !write_report(&snapshot, format, exchange))
        reply = HTTP_INTERNAL_ERROR;
    snapshot_close(&snapshot);
    return reply;
}

static bool read_gates(struct gate_rule *gates, const json_t *rules, struct error *error)
{
    if (json_array_size(rules) > MAX_SLO_RULES)
        return FAIL(error, "--fail-over: more than the limit of %d rules", MAX_SLO_RULES);
    for (size_t i = 0; i < json_array_size(rules); i++) {
        const char *text = json_string_value(json_array_get(rules, i));
        if (!comparison_parse_gate(&gates[i], text, error))
            return FAIL(error, "--fail-over '%s': %s", text, error->text);
    }
    return true;
}

static enum http_status open_compared(struct snapshot *snapshot, const struct store_context *store,
                                      struct exchange *exchange, const char *parameter)
{
    enum http_status reply = open_run(snapshot, store, exchange, parameter);
    if (reply != HTTP_OK)
        return reply;
    if (stored_run_has_steps(snapshot->run))
        return DECLINE(exchange, HTTP_BAD_REQUEST,
                       "'%s' is a sweep; compare its steps, by their numbers in its report",
                       field_text(exchange->parameters, parameter));
    return snapshot_summary(snapshot, &exchange->error) ? HTTP_OK : HTTP_INTERNAL_ERROR;
}

static enum http_status answer_comparison(const struct compared_run runs[2],
                                          const struct gate_rule *gates, size_t gate_count,
                                          struct exchange *exchange)
{
    struct comparison comparison;
    if (comparison_make(&comparison, runs, gates, gate_count, &exchange->error))
        exchange->answer = comparison_to_json(&comparison);
    comparison_fini(&comparison);
    return exchange->answer ? HTTP_OK : HTTP_INTERNAL_ERROR;
}

enum http_status store_handle_compare(const struct store_context *store, struct exchange *exchange)
{
    static const char *const sides[] = {"before", "after"};
    const json_t *rules = json_object_get(exchange->parameters, "fail_over");
    struct gate_rule gates[MAX_SLO_RULES] = {0};
    struct snapshot snapshots[2] = {0};
    struct compared_run runs[2];
    enum http_status reply =
        read_gates(gates, rules, &exchange->error) ? HTTP_OK : HTTP_BAD_REQUEST;
    for (size_t i = 0; reply == HTTP_OK && i < 2; i++) {
        reply = open_compared(&snapshots[i], store, exchange, sides[i]);
        runs[i] =
            (struct compared_run){snapshots[i].database, snapshots[i].run, snapshots[i].summary};
    }
    if (reply == HTTP_OK)
        reply = answer_comparison(runs, gates, json_array_size(rules), exchange);
    snapshot_close(&snapshots[0]);
    snapshot_close(&snapshots[1]);
    return reply;
}

static enum http_status read_history(struct history *history, const struct store_context *store,
                                     const struct history_query *query, struct exchange *exchange)
{
    if (!history_make(history, store->store_path, query, &exchange->error))
        return HTTP_INTERNAL_ERROR;
    if (!history_is_empty(history))
        return HTTP_OK;
    return DECLINE(
        exchange, HTTP_NOT_FOUND, "no run named '%s' has a request in that time. %s", query->name,
        history->warning_count > 0 ? history->warnings[0] : "`ttfleet runs` lists the names.");
}

enum http_status store_handle_history(const struct store_context *store, struct exchange *exchange)
{
    const json_t *parameters = exchange->parameters;
    enum output_format format = OUTPUT_JSON;
    if (field_is_set(parameters, "format") &&
        (!history_formats_find(field_text(parameters, "format"), &format) ||
         format == OUTPUT_TABLE))
        return DECLINE(exchange, HTTP_BAD_REQUEST, "format: expected json, html, md or csv");

    struct history_query query;
    struct history history = {0};
    enum http_status reply = HTTP_BAD_REQUEST;
    if (history_query_init(&query, parameters, clock_wall_us(), &exchange->error))
        reply = read_history(&history, store, &query, exchange);
    if (reply == HTTP_OK && format != OUTPUT_JSON) {
        history_formats_print(exchange->out, format, &history);
        exchange->media_type = FORMATS[format].media_type;
    } else if (reply == HTTP_OK) {
        exchange->answer = history_to_json(&history);
    }
    history_fini(&history);
    history_query_fini(&query);
    return reply;
}
