/* coordinator/sim/generation.h: the simulated server's requests, from the queue to the last token,
 * as the bytes of OpenAI's answers. It knows nothing of HTTP. */
#pragma once

#include <jansson.h>
#include <sys/queue.h>

#include "common/buffer.h"
#include "common/event_loop.h"
#include "coordinator/sim/latency_model.h"

#define SIM_MODEL_NAME "ttfleet-sim"

struct generator {
    uv_loop_t *loop;
    struct model model;
    int64_t busy_slots;
    TAILQ_HEAD(, generation) queue;
};

enum generation_state {
    GENERATION_TRAVELLING,
    GENERATION_QUEUED,
    GENERATION_RUNNING,
    GENERATION_DONE,
};

struct generation {
    struct generator *generator;
    enum generation_state state;
    struct fate fate;
    bool is_chat;
    bool streams;
    int64_t output_tokens;
    int64_t sent;
    int64_t due_ns;
    struct timer *timer;
    TAILQ_ENTRY(generation) place;

    struct buffer output; /* the owner takes bytes off its front */
    loop_handler *on_output;
    void *owner;
};

void generator_init(struct generator *generator, uv_loop_t *loop,
                    const struct model_settings *settings);
void generator_fini(struct generator *generator);

/* NULL if the request has no prompt. It joins the queue after `delay_ns`. */
struct generation *generation_new(struct generator *generator, const json_t *request, bool is_chat,
                                  int64_t delay_ns, loop_handler *on_output, void *owner);

/* Gives up its slot or its place. Accepts NULL. */
void generation_free(struct generation *generation);
