/* coordinator/serve/loop_call.h: lets an HTTP thread have a piece of work done on the loop, and
 * wait for it. The work must be short, since heartbeats wait behind it. */
#pragma once

#include "coordinator/api/exchange.h"
#include "coordinator/store/writer_thread.h"

struct loop_calls;

struct loop_call {
    enum http_status (*work)(void *owner, struct loop_call *errand);
    struct exchange *exchange;
    void *cargo;
    bool awaits_store; /* it is done only when what it wrote is committed */
};

struct loop_calls *loop_calls_new(uv_loop_t *loop, struct writer *writer, void *owner);

/* Not from the loop. */
enum http_status loop_calls_run(struct loop_calls *loop_calls, struct loop_call *errand);

/* Turns away every errand that has not begun. writer_free ends the others. Both accept NULL. */
void loop_calls_close(struct loop_calls *loop_calls);
void loop_calls_free(struct loop_calls *loop_calls);
