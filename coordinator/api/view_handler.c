#include "coordinator/api/view_handler.h"

enum http_status store_handle_view(const struct store_context *context, struct exchange *exchange)
{
    (void)context;
    return DECLINE(exchange, HTTP_NOT_FOUND, "not built yet");
}
