#include "coordinator/api/records_handler.h"

enum http_status store_handle_records(const struct store_context *context,
                                      struct exchange *exchange)
{
    (void)context;
    return DECLINE(exchange, HTTP_NOT_FOUND, "not built yet");
}
