/* agent/llm/request_body.h: the bytes of one request's body, in the target's dialect. No I/O. */
#pragma once

#include "agent/llm/client.h"

/* Fills in what the target decides: the model, streaming, quirks and extra fields. The caller owns
 * the result. Any thread may call it while the client's model and quirks stay as they are. */
struct buffer request_body_write(const struct llm_client *client, struct llm_request request);
