#include "coordinator/sim/generation.h"

#include <stdlib.h>

#include "common/clock.h"
#include "common/json_fields.h"
#include "common/memory.h"

enum {
    DEFAULT_OUTPUT_TOKENS = 128,
    MAX_OUTPUT_TOKENS = 1000 * 1000
};

void generator_init(struct generator *generator, uv_loop_t *loop,
                    const struct model_settings *settings)
{
    *generator = (struct generator){.loop = loop};
    latency_model_init(&generator->model, settings);
    TAILQ_INIT(&generator->queue);
}

void generator_fini(struct generator *generator)
{
    latency_model_fini(&generator->model);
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
        schedule_next_token(next, latency_model_prefill_ns(&generator->model, &next->profile));
    }
}

/* Gives up its slot, or its place in the queue. */
static void release_slot(struct generation *generation)
{
    struct generator *generator = generation->generator;
    if (generation->state == GENERATION_QUEUED)
        TAILQ_REMOVE(&generator->queue, generation, queue_entry);
    generator->busy_slots -= generation->state == GENERATION_RUNNING;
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
    if (++generation->tokens_sent == generation->output_tokens) {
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
    }
}

struct generation *generation_new(struct generator *generator, const json_t *request, bool is_chat,
                                  int64_t delay_ns, loop_handler *on_output, void *owner)
{
    struct buffer prompt = {0};
    append_prompt(&prompt, request, is_chat);
    if (prompt.length == 0) {
        buffer_fini(&prompt);
        return NULL;
    }
    int64_t limit = greatest(field_integer(request, "max_tokens"),
                             field_integer(request, "max_completion_tokens"));
    struct generation *generation = memory_new(1, sizeof *generation);
    *generation = (struct generation){
        .generator = generator,
        .is_chat = is_chat,
        .streams = field_flag(request, "stream"),
        .output_tokens = limit > 0 ? least(limit, MAX_OUTPUT_TOKENS) : DEFAULT_OUTPUT_TOKENS,
        .timer = timer_new(generator->loop, on_timer, generation),
        .on_output = on_output,
        .owner = owner,
    };
    generation->profile =
        latency_model_admit(&generator->model, prompt.data, generation->output_tokens);
    buffer_fini(&prompt);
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
    buffer_fini(&generation->output);
    free(generation);
}
