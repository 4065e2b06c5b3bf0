#include "coordinator/sim/generation.h"

#include <stdlib.h>

#include "common/clock.h"
#include "common/json_fields.h"
#include "common/memory.h"
#include "coordinator/sim/documents.h"

enum {
    DEFAULT_OUTPUT_TOKENS = 128,
    MAX_OUTPUT_TOKENS = 1000 * 1000
};

void generator_init(struct generator *generator, uv_loop_t *loop,
                    const struct model_settings *settings)
{
    *generator = (struct generator){
        .loop = loop,
        .model.settings = *settings,
        .cache = prefix_cache_new(settings->cache_tokens, settings->cache_lifetime_ns),
    };
    TAILQ_INIT(&generator->queue);
}

void generator_fini(struct generator *generator)
{
    prefix_cache_free(generator->cache);
}

/* Counts from the last due time and not from now, so that the timers' lateness does not add up. */
static void schedule_next_token(struct generation *generation, int64_t wait_ns)
{
    generation->due_ns += wait_ns;
    timer_start(generation->timer, greatest(1, generation->due_ns - clock_monotonic_ns()));
}

static void fill_slots(struct generator *generator)
{
    while (generator->busy_slots < generator->model.settings.slots &&
           !TAILQ_EMPTY(&generator->queue)) {
        struct generation *next = TAILQ_FIRST(&generator->queue);
        TAILQ_REMOVE(&generator->queue, next, queue_entry);
        generator->busy_slots++;
        next->state = GENERATION_RUNNING;
        next->due_ns = clock_monotonic_ns();
        next->profile.cached_tokens =
            prefix_cache_find(generator->cache, &next->prompt, next->due_ns);
        prefix_cache_store(generator->cache, &next->prompt, next->due_ns);
        schedule_next_token(next, latency_model_prefill_ns(&generator->model, &next->profile));
    }
}

/* Gives up its slot, or its place in the queue. Its prompt's lifetime in the cache starts now. */
static void release_slot(struct generation *generation)
{
    struct generator *generator = generation->generator;
    if (generation->state == GENERATION_QUEUED)
        TAILQ_REMOVE(&generator->queue, generation, queue_entry);
    if (generation->state == GENERATION_RUNNING) {
        generator->busy_slots--;
        prefix_cache_store(generator->cache, &generation->prompt, clock_monotonic_ns());
    }
    generation->state = GENERATION_DONE;
    fill_slots(generator);
}

/* Writes an event that holds `words` tokens, all but its closing brace. */
static void begin_event(struct generation *generation, int64_t words, bool is_last)
{
    struct buffer *out = &generation->output;
    const char *chat_field = generation->streams
                                 ? "\"delta\":{\"content\":\""
                                 : "\"message\":{\"role\":\"assistant\",\"content\":\"";
    buffer_append_text(out, generation->streams ? "data: " : "");
    buffer_append_text(out, "{\"model\":\"" SIM_MODEL_NAME "\",\"choices\":[{\"index\":0,");
    buffer_append_text(out, generation->is_chat ? chat_field : "\"text\":\"");
    for (int64_t i = 0; i < words; i++)
        buffer_append_text(out, " word");
    buffer_append_text(out, generation->is_chat ? "\"}," : "\",");
    buffer_append_text(out,
                       is_last ? "\"finish_reason\":\"length\"}]" : "\"finish_reason\":null}]");
}

static void write_last_event(struct generation *generation)
{
    long long input = generation->profile.input_tokens;
    long long output = generation->output_tokens;
    begin_event(generation, generation->streams ? 1 : output, true);
    buffer_format(
        &generation->output,
        ",\"usage\":{\"prompt_tokens\":%lld,\"completion_tokens\":%lld,\"total_tokens\":%lld,"
        "\"prompt_tokens_details\":{\"cached_tokens\":%lld}}}%s",
        input, output, input + output, (long long)generation->profile.cached_tokens,
        generation->streams ? "\n\ndata: [DONE]\n\n" : "");
}

static void make_token(struct generation *generation)
{
    struct generator *generator = generation->generator;
    if (generation->kind != CALL_GENERATION) {
        sim_documents_write_answer(&generation->output, generation->kind, generation->documents,
                                   generation->profile.input_tokens);
        release_slot(generation);
    } else if (++generation->tokens_sent == generation->output_tokens) {
        write_last_event(generation);
        release_slot(generation);
    } else {
        if (generation->streams) {
            begin_event(generation, 1, false);
            buffer_append_text(&generation->output, "}\n\n");
        }
        schedule_next_token(generation,
                            latency_model_gap_ns(&generator->model, &generation->profile,
                                                 generation->tokens_sent, generator->busy_slots));
    }
    if (generation->output.length > 0)
        generation->on_output(generation->owner);
}

static void on_timer(void *argument)
{
    struct generation *generation = argument;
    if (generation->state == GENERATION_RUNNING) {
        make_token(generation);
        return;
    }
    generation->state = GENERATION_QUEUED;
    TAILQ_INSERT_TAIL(&generation->generator->queue, generation, queue_entry);
    fill_slots(generation->generator);
}

/* Each message's role counts as a token, in place of a chat template. */
static void append_prompt(struct buffer *prompt, const json_t *request, bool is_chat)
{
    size_t i = 0;
    const json_t *message = NULL;
    if (!is_chat) {
        buffer_append_text(prompt, field_text(request, "prompt"));
        return;
    }
    json_array_foreach (json_object_get(request, "messages"), i, message) {
        size_t index = 0;
        const json_t *part = NULL;
        buffer_format(prompt, " %s: %s", field_text(message, "role"),
                      field_text(message, "content"));
        json_array_foreach (json_object_get(message, "content"), index, part)
            buffer_format(prompt, " %s", field_text(part, "text"));
        json_array_foreach (json_object_get(message, "tool_calls"), index, part) {
            const json_t *function = json_object_get(part, "function");
            buffer_format(prompt, " %s %s", field_text(function, "name"),
                          field_text(function, "arguments"));
        }
    }
}

/* An answer with no limit of its own stops where the context ends, as in vLLM. */
static void fit_in_context(struct generation *generation, bool has_limit)
{
    int64_t context = generation->generator->model.settings.context_tokens;
    int64_t room = context - generation->prompt.tokens;
    if (context == 0 || generation->output_tokens <= room)
        return;
    if (has_limit || room <= 0)
        generation->exceeds_context = true;
    else
        generation->output_tokens = room;
}

struct generation *generation_new(struct generator *generator, const json_t *request,
                                  enum call_kind kind, bool is_chat, int64_t delay_ns,
                                  loop_handler *on_output, void *owner)
{
    struct buffer prompt = {0};
    int64_t documents = 0;
    if (kind == CALL_GENERATION)
        append_prompt(&prompt, request, is_chat);
    else
        documents = sim_documents_append(&prompt, request, kind);
    if (prompt.length == 0) {
        buffer_fini(&prompt);
        return NULL;
    }
    int64_t limit = greatest(field_integer(request, "max_tokens"),
                             field_integer(request, "max_completion_tokens"));
    struct generation *generation = memory_new(1, sizeof *generation);
    *generation = (struct generation){
        .generator = generator,
        .prompt = hashed_prompt_of(prompt.data),
        .kind = kind,
        .documents = documents,
        .is_chat = is_chat,
        .streams = field_flag(request, "stream"),
        .output_tokens = limit > 0 ? least(limit, MAX_OUTPUT_TOKENS) : DEFAULT_OUTPUT_TOKENS,
        .timer = timer_new(generator->loop, on_timer, generation),
        .on_output = on_output,
        .owner = owner,
    };
    buffer_fini(&prompt);
    if (kind == CALL_GENERATION)
        fit_in_context(generation, limit > 0);
    if (generation->exceeds_context)
        return generation;
    generation->profile = latency_model_admit(&generator->model, generation->prompt.tokens,
                                              generation->output_tokens);
    if (!generation->profile.fails)
        timer_start(generation->timer, delay_ns);
    return generation;
}

void generation_free(struct generation *generation)
{
    if (!generation)
        return;
    release_slot(generation);
    timer_free(generation->timer);
    hashed_prompt_fini(&generation->prompt);
    buffer_fini(&generation->output);
    free(generation);
}
