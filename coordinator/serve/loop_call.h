/* coordinator/serve/loop_call.h: lets an HTTP thread have a piece of work done on the loop, and
 * wait for it. The work must be short, since heartbeats wait behind it. */
#pragma once

#include "coordinator/api/exchange.h"
#include "coordinator/store/writer_thread.h"

struct errands;

struct errand {
    enum reply (*work)(void *owner, struct errand *errand);
    struct exchange *exchange;
    void *cargo;
    bool awaits_store; /* it is done only when what it wrote is committed */
};

struct errands *errands_new(uv_loop_t *loop, struct writer *writer, void *owner);

/* Not from the loop. */
enum reply errands_run(struct errands *errands, struct errand *errand);

/* Turns away every errand that has not begun. writer_free ends the others. Both accept NULL. */
void errands_close(struct errands *errands);
void errands_free(struct errands *errands);
