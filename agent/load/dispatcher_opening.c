#include "agent/load/dispatcher_opening.h"

void dispatcher_open_connections(struct llm_client *client, const struct opening_request *request,
                                 opening_handler *handler, void *owner)
{
    http_client_open_connections(client->http, request, handler, owner);
}

void dispatcher_stop_opening(struct llm_client *client)
{
    http_client_stop_opening(client->http);
}
