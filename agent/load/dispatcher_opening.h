/* agent/load/dispatcher_opening.h: opens a target's connections on the loops that will use them. */
#pragma once

#include "agent/llm/client.h"

/* As http_client_open_connections and http_client_stop_opening. */
void dispatcher_open_connections(struct llm_client *client, const struct opening_request *request,
                                 opening_handler *handler, void *owner);
void dispatcher_stop_opening(struct llm_client *client);
