#include "coordinator/serve/server_handler.h"

enum http_status handle_describe_server(struct serve_context *context, struct exchange *exchange)
{
    (void)context;
    return DECLINE(exchange, HTTP_NOT_FOUND, "not built yet");
}
