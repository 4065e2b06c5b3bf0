#include "agent/load/dispatcher.h"

void dispatcher_send(struct llm_client *client, const struct llm_call *call,
                     llm_result_handler *handler, void *owner)
{
    llm_client_send(client, call, handler, owner);
}

void dispatcher_time_out_silent(struct llm_client *client, int64_t since_ns, const char *failure)
{
    http_client_time_out_silent(client->http, since_ns, failure);
}
