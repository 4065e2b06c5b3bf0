#include "coordinator/serve/spec_handlers.h"

enum http_status handle_describe_spec(struct serve_context *context, struct exchange *exchange)
{
    (void)context;
    return DECLINE(exchange, HTTP_NOT_FOUND, "not built yet");
}

enum http_status handle_list_presets(struct serve_context *context, struct exchange *exchange)
{
    (void)context;
    return DECLINE(exchange, HTTP_NOT_FOUND, "not built yet");
}

enum http_status handle_check_spec(struct serve_context *context, struct exchange *exchange)
{
    (void)context;
    return DECLINE(exchange, HTTP_NOT_FOUND, "not built yet");
}

enum http_status handle_find_run_spec(struct serve_context *context, struct exchange *exchange)
{
    (void)context;
    return DECLINE(exchange, HTTP_NOT_FOUND, "not built yet");
}

enum http_status handle_find_schedule_spec(struct serve_context *context, struct exchange *exchange)
{
    (void)context;
    return DECLINE(exchange, HTTP_NOT_FOUND, "not built yet");
}
