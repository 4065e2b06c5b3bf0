#include "coordinator/api/store_handlers.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/input/quantity.h"
#include "common/json_fields.h"
#include "coordinator/analysis/comparison.h"
#include "coordinator/analysis/history.h"
#include "coordinator/analysis/run_snapshot.h"
#include "coordinator/report/formats.h"
#include "coordinator/report/html.h"
#include "coordinator/report/records_export.h"
#include "coordinator/store/run_rows.h"
#include "coordinator/store/sql.h"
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
    if (snapshot_open(snapshot, store->store_path, reference, &exchange->error))
        return HTTP_OK;
    return snapshot_lacks_run(snapshot) ? HTTP_NOT_FOUND : HTTP_INTERNAL_ERROR;
}

static json_t *list_urls(const json_t *targets)
{
    json_t *urls = json_array();
    for (size_t i = 0; i < json_array_size(targets); i++)
        json_array_append_new(urls, json_string(field_text(json_array_get(targets, i), "url")));
    return urls;
}

static json_t *describe_run(const json_t *run)
{
    const json_t *plan = json_object_get(run, "plan");
    json_t *fields = json_object();
    field_set_integer(fields, "id", field_integer(run, "id"));
    field_set_text(fields, "key", field_text(run, "key"));
    field_set_text(fields, "name", field_text(run, "name"));
    field_set_text(fields, "state", field_text(run, "state"));
    field_set_integer(fields, "requests", field_integer(run, "measured"));
    field_set_integer(fields, "ok", field_integer(run, "succeeded"));
    json_object_set(fields, "shared_with", json_object_get(run, "shared_with"));
    field_set_text_or_null(fields, "parent", field_text(run, "parent"));
    json_object_set_new(fields, "targets", list_urls(json_object_get(plan, "targets")));
    field_set_flag(fields, "has_started", field_flag(run, "has_started"));
    field_set_flag(fields, "was_refused", field_integer(run, "was_refused"));
    json_object_set_new(fields, "progress", json_null());
    field_set_text_or_null(fields, "reason", field_text(run, "reason"));
    field_set_text_or_null(fields, "schedule",
                           field_text(json_object_get(run, "served"), "schedule"));
    field_set_number(fields, "started_at", field_number(run, "origin_us") / 1e6);
    field_set_number(fields, "ended_at", field_or_nan(run, "ended_at_us") / 1e6);
    field_set_number(fields, "step", field_or_nan(plan, "step"));
    return fields;
}

static json_t *select_runs(sqlite3 *database, const json_t *parameters, int64_t limit,
                           struct error *error)
{
    if (field_is(parameters, "live", "true"))
        return run_rows_list_live(database, error);
    return run_rows_list(database, field_text(parameters, "name"), limit, error);
}

enum http_status store_handle_list_runs(const struct store_context *store,
                                        struct exchange *exchange)
{
    struct error *error = &exchange->error;
    int64_t limit = RUNS_LISTED;
    if (!exchange_read_limit(exchange, &limit))
        return HTTP_BAD_REQUEST;
    sqlite3 *database = store_open(store->store_path, STORE_TO_READ, error);
    json_t *runs = database ? select_runs(database, exchange->parameters, limit, error) : NULL;
    json_t *names = runs ? run_rows_names(database, error) : NULL;
    sqlite3_close(database);
    for (size_t i = 0; i < json_array_size(runs); i++)
        json_array_set_new(runs, i, describe_run(json_array_get(runs, i)));
    exchange->answer = json_pack("{so so}", "runs", runs, "names", names);
    return exchange->answer ? HTTP_OK : HTTP_INTERNAL_ERROR;
}

enum http_status store_handle_find_run(const struct store_context *store, struct exchange *exchange)
{
    struct snapshot snapshot;
    enum http_status reply = open_run(&snapshot, store, exchange, "run");
    if (reply == HTTP_OK)
        exchange->answer = describe_run(snapshot.run);
    snapshot_close(&snapshot);
    return reply;
}

static bool read_moment(const json_t *parameters, const char *key, const json_t *run,
                        int64_t *since_start_us, struct error *error)
{
    const char *text = field_text(parameters, key);
    int64_t offset_ns = 0;
    int64_t unix_us = 0;
    bool has_zone = false;
    if (!field_is_set(parameters, key))
        return true;
    if (run_rows_has_steps(run))
        return FAIL(error, "--%s cuts a single run; give the number of one of this sweep's steps",
                    key);
    if (quantity_duration(text, &offset_ns, error))
        *since_start_us = offset_ns / MICROSECOND_NS;
    else if (time_input_read_date(text, &unix_us, &has_zone))
        *since_start_us = unix_us - field_integer(run, "origin_us");
    else
        return FAIL(error,
                    "--%s: '%s' is neither a time since the start, such as 10m, nor a date such as "
                    "'2026-03-01 14:05'",
                    key, text);
    return true;
}

static bool read_cut(struct snapshot *snapshot, const json_t *parameters, struct error *error)
{
    struct window *cut = &snapshot->cut;
    if (!read_moment(parameters, "from", snapshot->run, &cut->from_us, error) ||
        !read_moment(parameters, "to", snapshot->run, &cut->to_us, error))
        return false;
    int64_t length_us =
        field_integer(snapshot->run, "ended_at_us") - field_integer(snapshot->run, "origin_us");
    if (cut->from_us > 0 && cut->from_us >= length_us && field_is_set(snapshot->run, "ended_at_us"))
        return FAIL(error, "--from is past the end of the run, which lasted %.1fs",
                    (double)length_us / 1e6);
    return (cut->from_us < cut->to_us && cut->to_us > 0) ||
           FAIL(error, "--to must be after --from, and after the run's start");
}

static bool write_report(struct snapshot *snapshot, enum output_format format,
                         struct exchange *exchange)
{
    exchange->media_type = FORMATS[format].media_type;
    if (!FORMATS[format].print)
        return export_records(exchange->out, snapshot->database, snapshot->run, snapshot->cut,
                              format == OUTPUT_CSV ? EXPORT_CSV : EXPORT_JSON_LINES,
                              &exchange->error);
    if (!snapshot_summary(snapshot, &exchange->error))
        return false;
    if (format == OUTPUT_JSON)
        exchange->answer = json_incref(snapshot->summary);
    else
        FORMATS[format].print(exchange->out, snapshot->summary);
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
    if (reply == HTTP_OK && !read_cut(&snapshot, parameters, &exchange->error))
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
    if (run_rows_has_steps(snapshot->run))
        return DECLINE(exchange, HTTP_BAD_REQUEST,
                       "'%s' is a sweep; compare its steps, by their numbers in its report",
                       field_text(exchange->parameters, parameter));
    return snapshot_summary(snapshot, &exchange->error) ? HTTP_OK : HTTP_INTERNAL_ERROR;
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
    if (reply == HTTP_OK) {
        exchange->answer = comparison_make(runs, gates, json_array_size(rules), &exchange->error);
        reply = exchange->answer ? HTTP_OK : HTTP_INTERNAL_ERROR;
    }
    snapshot_close(&snapshots[0]);
    snapshot_close(&snapshots[1]);
    return reply;
}

static enum http_status answer_history(const struct store_context *store,
                                       const struct history_query *query, struct exchange *exchange)
{
    sqlite3 *database = store_open(store->store_path, STORE_TO_READ, &exchange->error);
    if (database && sql_run(database, "BEGIN", NULL, &exchange->error))
        exchange->answer = history_make(database, query, &exchange->error);
    sqlite3_close(database);
    if (!exchange->answer)
        return HTTP_INTERNAL_ERROR;
    if (field_integer(exchange->answer, "runs") > 0)
        return HTTP_OK;
    const char *warning =
        json_string_value(json_array_get(json_object_get(exchange->answer, "warnings"), 0));
    return DECLINE(exchange, HTTP_NOT_FOUND, "no run named '%s' has a request in that time. %s",
                   query->name, warning ? warning : "`ttfleet runs` lists the names.");
}

enum http_status store_handle_history(const struct store_context *store, struct exchange *exchange)
{
    const json_t *parameters = exchange->parameters;
    bool wants_page = field_is(parameters, "format", "html");
    struct history_query query;
    if (field_is_set(parameters, "format") && !wants_page &&
        !field_is(parameters, "format", "json"))
        return DECLINE(exchange, HTTP_BAD_REQUEST, "format: expected json or html");
    enum http_status reply =
        history_query_init(&query, parameters, clock_wall_us(), &exchange->error)
            ? answer_history(store, &query, exchange)
            : HTTP_BAD_REQUEST;
    history_query_fini(&query);
    if (reply == HTTP_OK && wants_page) {
        html_print_history(exchange->out, exchange->answer);
        exchange->media_type = FORMATS[OUTPUT_HTML].media_type;
        json_decref(exchange->answer);
        exchange->answer = NULL;
    }
    return reply;
}
