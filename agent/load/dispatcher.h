/* agent/load/dispatcher.h: hands a run's calls to the loops that measure them.
 *
 * Use it on the engine's thread, where its handlers are called too. A target is named by the
 * engine's own client for it. */
#pragma once

#include "agent/llm/client.h"

/* As llm_client_send. */
void dispatcher_send(struct llm_client *client, const struct llm_call *call,
                     llm_result_handler *handler, void *owner);

/* As http_client_time_out_silent. */
void dispatcher_time_out_silent(struct llm_client *client, int64_t since_ns, const char *failure);
