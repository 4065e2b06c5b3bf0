#include "coordinator/serve/routes.h"

#include <string.h>

#include "common/json_fields.h"
#include "common/memory.h"
#include "coordinator/api/history_names_handler.h"
#include "coordinator/api/note_handlers.h"
#include "coordinator/api/records_handler.h"
#include "coordinator/api/request_handler.h"
#include "coordinator/api/view_handler.h"
#include "coordinator/report/formats.h"
#include "coordinator/report/html.h"
#include "coordinator/serve/invite_handlers.h"
#include "coordinator/serve/server_handler.h"
#include "coordinator/serve/spec_handlers.h"

/* The build makes it from api/openapi.json. */
extern const char OPENAPI_JSON[];

static enum http_status show_app(struct serve_context *context, struct exchange *exchange)
{
    (void)context;
    html_print_app(exchange->out);
    exchange->media_type = FORMATS[OUTPUT_HTML].media_type;
    return HTTP_OK;
}

static enum http_status describe_api(struct serve_context *context, struct exchange *exchange)
{
    (void)context;
    exchange->answer = memory_checked(json_loads(OPENAPI_JSON, 0, NULL));
    return HTTP_OK;
}

static enum http_status describe_access(struct serve_context *context, struct exchange *exchange)
{
    exchange->answer = json_pack("{sb sb sb}", "read_only", exchange->is_read_only, "needs_token",
                                 context->needs_token, "simulated", context->is_simulated);
    if (context->is_simulated)
        field_set_text(exchange->answer, "simulator_url",
                       json_string_value(json_array_get(context->key_policy->simulator_urls, 0)));
    return HTTP_OK;
}

static enum http_status sign_out(struct serve_context *context, struct exchange *exchange)
{
    (void)context;
    exchange->answer = json_object();
    return HTTP_OK;
}

static enum http_status list_history_names(struct serve_context *context, struct exchange *exchange)
{
    return store_handle_history_names(&context->store, exchange);
}

static enum http_status list_notes(struct serve_context *context, struct exchange *exchange)
{
    return store_handle_list_notes(&context->store, exchange);
}

static enum http_status add_note(struct serve_context *context, struct exchange *exchange)
{
    return store_handle_add_note(&context->store, exchange);
}

static enum http_status remove_note(struct serve_context *context, struct exchange *exchange)
{
    return store_handle_remove_note(&context->store, exchange);
}

/* The first match wins. A {parameter} may hold slashes, so "/runs/{run}" comes after the longer
 * paths that start with it, and no GET can go on after a schedule's name. */
static const struct route ROUTES[] = {
    {"GET", "/", .handler = show_app, .is_public = true, .writes_file = true},
    {"GET", "/healthz", .handler = handle_check_health, .is_public = true},
    {"GET", "/metrics", .handler = handle_expose_metrics, .writes_file = true},
    {"GET", API_ROOT "/openapi.json", .handler = describe_api, .is_public = true},
    {"GET", API_ROOT "/access", .handler = describe_access},
    {"POST", API_ROOT "/session", .handler = describe_access, .session = SESSION_BEGINS},
    {"DELETE", API_ROOT "/session", .handler = sign_out, .session = SESSION_ENDS,
     .is_public = true},
    {"GET", API_ROOT "/server", .handler = handle_describe_server},
    {"GET", API_ROOT "/invites", .handler = handle_list_invites},
    {"POST", API_ROOT "/invites", .handler = handle_add_invite, .takes_body = true},
    {"DELETE", API_ROOT "/invites/{name}", .handler = handle_revoke_invite},
    {"GET", API_ROOT "/spec.schema.json", .handler = handle_describe_spec},
    {"GET", API_ROOT "/presets", .handler = handle_list_presets},
    {"POST", API_ROOT "/check", .handler = handle_check_spec, .takes_body = true},
    {"GET", API_ROOT "/status", .handler = handle_report_status},
    {"GET", API_ROOT "/agents", .handler = handle_list_agents},
    {"DELETE", API_ROOT "/agents/{name}", .handler = handle_forget_agents},
    {"GET",
     API_ROOT "/runs",
     {"limit", "name", "live", "label", "status", "ids", "before", "after", "steps", "search",
      "from", "to", "hour", "weekday", "timezone"},
     .handler = handle_list_runs},
    {"POST", API_ROOT "/runs", .handler = handle_start_run, .takes_body = true},
    {"GET",
     API_ROOT "/runs/{run}/report",
     {"format", "from", "to"},
     .report_handler = store_handle_report,
     .writes_file = true},
    {"GET", API_ROOT "/runs/{run}/view", {"from", "to"}, .report_handler = store_handle_view},
    {"GET",
     API_ROOT "/runs/{run}/records",
     {"sort", "limit", "offset", "from", "to", "region", "target", "outcome", "search"},
     .report_handler = store_handle_records,
     .writes_file = true},
    {"GET", API_ROOT "/runs/{run}/spec", .handler = handle_find_run_spec},
    {"GET", API_ROOT "/runs/{run}/requests", {"id"}, .report_handler = store_handle_request},
    {"POST", API_ROOT "/runs/{run}/stop", .handler = handle_stop_run},
    {"POST", API_ROOT "/runs/{run}/keys", .handler = handle_renew_keys, .takes_body = true},
    {"GET", API_ROOT "/runs/{run}", .handler = handle_find_run},
    {"DELETE", API_ROOT "/runs/{run}", {"runs"}, .handler = handle_remove_runs},
    {"GET",
     API_ROOT "/comparison",
     {"before", "after", "runs", "fail_over", "format"},
     .report_handler = store_handle_compare,
     .writes_file = true},
    {"GET", API_ROOT "/history", {"name", "search", "limit"}, .handler = list_history_names},
    {"GET",
     API_ROOT "/history/{name}",
     {"metric", "percentile", "by", "timezone", "from", "to", "hour", "exact", "earlier", "fast",
      "format"},
     .report_handler = store_handle_history,
     .writes_file = true},
    {"GET", API_ROOT "/notes", {"from", "to", "timezone"}, .handler = list_notes},
    {"POST", API_ROOT "/notes", .handler = add_note, .takes_body = true},
    {"DELETE", API_ROOT "/notes/{note}", .handler = remove_note},
    {"GET", API_ROOT "/schedules", {"limit"}, .handler = handle_list_schedules},
    {"POST", API_ROOT "/schedules", .handler = handle_add_schedule, .takes_body = true},
    {"POST", API_ROOT "/schedules/{name}/pause", {"for"}, .handler = handle_pause_schedule},
    {"POST", API_ROOT "/schedules/{name}/resume", .handler = handle_resume_schedule},
    {"POST", API_ROOT "/schedules/{name}/run", .handler = handle_run_schedule},
    {"GET", API_ROOT "/schedule-specs/{name}", .handler = handle_find_schedule_spec},
    {"GET", API_ROOT "/schedules/{name}", {"limit", "before"}, .handler = handle_find_schedule},
    {"DELETE", API_ROOT "/schedules/{name}", .handler = handle_remove_schedule},
};

enum access route_access(const struct route *route)
{
    if (route->is_public)
        return ACCESS_PUBLIC;
    bool only_reads = text_equals(route->method, "GET") || route->session == SESSION_BEGINS;
    return only_reads ? ACCESS_READ : ACCESS_FULL;
}

/* Puts the value of the pattern's {parameter} in `parameters`, unless that is NULL. */
static bool match_path(const char *pattern, const char *path, json_t *parameters)
{
    const char *opening = strchr(pattern, '{');
    if (!opening)
        return text_equals(pattern, path);
    const char *tail = strchr(opening, '}') + 1;
    size_t head_length = (size_t)(opening - pattern);
    size_t fixed_length = head_length + strlen(tail);
    if (strlen(path) <= fixed_length || strncmp(path, pattern, head_length) != 0 ||
        !text_ends_with(path, tail))
        return false;
    json_object_setn_new(parameters, opening + 1, (size_t)(tail - opening) - 2,
                         json_stringn(path + head_length, strlen(path) - fixed_length));
    return true;
}

const struct route *routes_find(const char *method, const char *path, struct exchange *exchange,
                                enum http_status *status)
{
    *status =
        DECLINE(exchange, HTTP_NOT_FOUND, "no such route; " API_ROOT "/openapi.json lists them");
    method = text_equals(method, "HEAD") ? "GET" : method;
    for (const struct route *route = ROUTES; route < ROUTES + ARRAY_LENGTH(ROUTES); route++) {
        bool has_method = text_equals(route->method, method);
        if (!match_path(route->path, path, has_method ? exchange->parameters : NULL))
            continue;
        if (has_method)
            return route;
        *status =
            DECLINE(exchange, HTTP_METHOD_NOT_ALLOWED, "this route does not take %.16s", method);
    }
    return NULL;
}
