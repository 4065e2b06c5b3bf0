#include "coordinator/serve/routes.h"

#include <string.h>

#include "common/memory.h"
#include "coordinator/report/formats.h"
#include "coordinator/report/html.h"

/* The build makes it from api/openapi.json. */
extern const char OPENAPI_JSON[];

static enum http_status show_dashboard(struct serve_context *context, struct exchange *exchange)
{
    (void)context;
    html_print_dashboard(exchange->out);
    exchange->media_type = FORMATS[OUTPUT_HTML].media_type;
    return HTTP_OK;
}

static enum http_status describe_api(struct serve_context *context, struct exchange *exchange)
{
    (void)context;
    exchange->answer = memory_checked(json_loads(OPENAPI_JSON, 0, NULL));
    return HTTP_OK;
}

/* A name may hold a slash, so a longer path comes before the one that it starts with. */
static const struct route ROUTES[] = {
    {"GET", "/", .answer = show_dashboard, .needs_no_token = true, .writes_out = true},
    {"GET", "/healthz", .answer = handle_check_health, .needs_no_token = true},
    {"GET", "/metrics", .answer = handle_expose_metrics, .writes_out = true},
    {"GET", API_ROOT "/openapi.json", .answer = describe_api, .needs_no_token = true},
    {"GET", API_ROOT "/agents", .answer = handle_list_agents},
    {"GET", API_ROOT "/runs", {"limit", "name", "live"}, .answer = handle_list_runs},
    {"POST", API_ROOT "/runs", .answer = handle_start_run, .takes_body = true},
    {"GET",
     API_ROOT "/runs/{run}/report",
     {"format", "from", "to"},
     .report = store_handle_report,
     .writes_out = true},
    {"POST", API_ROOT "/runs/{run}/stop", .answer = handle_stop_run},
    {"GET", API_ROOT "/runs/{run}", .answer = handle_find_run},
    {"GET",
     API_ROOT "/comparison",
     {"before", "after", "fail_over"},
     .report = store_handle_compare},
    {"GET",
     API_ROOT "/history/{name}",
     {"metric", "percentile", "by", "timezone", "from", "to", "hour", "format"},
     .report = store_handle_history,
     .writes_out = true},
    {"GET", API_ROOT "/schedules", {"limit"}, .answer = handle_list_schedules},
    {"POST", API_ROOT "/schedules", .answer = handle_add_schedule, .takes_body = true},
    {"GET", API_ROOT "/schedules/{name}", {"limit"}, .answer = handle_find_schedule},
    {"DELETE", API_ROOT "/schedules/{name}", .answer = handle_remove_schedule},
};

/* `parameters` may be NULL. */
static bool matches(const char *pattern, const char *path, json_t *parameters)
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
                                enum http_status *reply)
{
    *reply =
        DECLINE(exchange, HTTP_NOT_FOUND, "no such route; " API_ROOT "/openapi.json lists them");
    method = text_equals(method, "HEAD") ? "GET" : method;
    for (const struct route *route = ROUTES; route < ROUTES + ARRAY_LENGTH(ROUTES); route++) {
        bool has_method = text_equals(route->method, method);
        if (!matches(route->path, path, has_method ? exchange->parameters : NULL))
            continue;
        if (has_method)
            return route;
        *reply =
            DECLINE(exchange, HTTP_METHOD_NOT_ALLOWED, "this route does not take %.16s", method);
    }
    return NULL;
}
