/* coordinator/sim/generation.h: queues the simulated server's requests, and writes their answers in
 * OpenAI's format, token by token. It knows nothing of HTTP. */
#pragma once

#include <jansson.h>
#include <sys/queue.h>

#include "common/api.h"
#include "common/buffer.h"
#include "common/event_loop.h"
#include "coordinator/sim/latency_model.h"
#include "coordinator/sim/prefix_cache.h"

#define SIM_MODEL_NAME "ttfleet-sim"
#define SIM_FAILURE_MESSAGE "simulated failure"

/* A fixed number of slots, and the requests that wait for one. */
struct generator {
    uv_loop_t *loop;
    struct latency_model model;
    struct prefix_cache *cache;
    int64_t busy_slots;
    TAILQ_HEAD(, generation) queue;
};

enum generation_state {
    GENERATION_DELAYED, /* by its region's simulated distance */
    GENERATION_QUEUED,
    GENERATION_RUNNING,
    GENERATION_DONE,
};

/* The answer to one request. */
struct generation {
    struct generator *generator;
    enum generation_state state;
    struct request_profile profile;
    struct hashed_prompt prompt;
    bool exceeds_context;
    enum call_kind kind;
    int64_t documents; /* to embed or to rank; their answer comes in place of a first token */
    bool is_chat;
    bool streams;
    int64_t output_tokens;
    int64_t tokens_sent;
    int64_t due_ns; /* of the next token */
    struct timer *timer;
    TAILQ_ENTRY(generation) queue_entry;

    struct buffer output; /* the owner takes bytes off its front */
    loop_handler *on_output;
    void *owner;
};

void generator_init(struct generator *generator, uv_loop_t *loop,
                    const struct model_settings *settings);
void generator_fini(struct generator *generator);

/* NULL if the request has no prompt. It joins the queue after `delay_ns`, unless it exceeds the
 * context or is to fail. */
struct generation *generation_new(struct generator *generator, const json_t *request,
                                  enum call_kind kind, bool is_chat, int64_t delay_ns,
                                  loop_handler *on_output, void *owner);

/* Gives up its slot, or its place in the queue. Accepts NULL. */
void generation_free(struct generation *generation);
