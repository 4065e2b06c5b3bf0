/* coordinator/serve/loop_call.h: lets an HTTP thread run a function on the loop, and wait for its
 * result. The function must be short, since agents' heartbeats wait behind it. */
#pragma once

#include "coordinator/api/exchange.h"
#include "coordinator/store/writer_thread.h"

struct loop_calls;

struct loop_call {
    enum http_status (*function)(void *owner, struct loop_call *call);
    struct exchange *exchange;
    void *argument;
    bool awaits_commit; /* if it succeeds, the caller also waits until its writes are stored */
};

/* `owner` is passed to the function of every call. */
struct loop_calls *loop_calls_new(uv_loop_t *loop, struct writer *writer, void *owner);

/* Blocks, so never use it on the loop. Gives the function's status, or HTTP_UNAVAILABLE after
 * loop_calls_close, or HTTP_INTERNAL_ERROR if an awaited write failed. */
enum http_status loop_calls_run(struct loop_calls *calls, struct loop_call *call);

/* Refuses every call that has not begun. Those that await a commit end in writer_free. Accepts
 * NULL. */
void loop_calls_close(struct loop_calls *calls);

void loop_calls_free(struct loop_calls *calls); /* accepts NULL */
