#include "coordinator/serve/invite_handlers.h"

enum http_status handle_list_invites(struct serve_context *context, struct exchange *exchange)
{
    (void)context;
    return DECLINE(exchange, HTTP_NOT_FOUND, "not built yet");
}

enum http_status handle_add_invite(struct serve_context *context, struct exchange *exchange)
{
    (void)context;
    return DECLINE(exchange, HTTP_NOT_FOUND, "not built yet");
}

enum http_status handle_revoke_invite(struct serve_context *context, struct exchange *exchange)
{
    (void)context;
    return DECLINE(exchange, HTTP_NOT_FOUND, "not built yet");
}
