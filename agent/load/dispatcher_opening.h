/* agent/load/dispatcher_opening.h: opens a target's connections on the loops that will use them.
 *
 * One loop tries first, so that a server which refuses the opening, or counts it against a quota,
 * is asked no more often than by a single loop. Then all open their shares at once. */
#pragma once

#include "agent/llm/client.h"

/* As llm_client_open_connections and http_client_stop_opening. */
void dispatcher_open_connections(struct llm_client *client, const struct opening_request *request,
                                 opening_handler *handler, void *owner);
void dispatcher_stop_opening(struct llm_client *client);
