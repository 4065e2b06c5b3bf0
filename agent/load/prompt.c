#include "agent/load/prompt.h"

#include "common/clock.h"
#include "common/json_fields.h"
#include "common/memory.h"
#include "common/plan/distribution.h"
#include "common/plan/given_prompt.h"
#include "common/record.h"

enum {
    TAG_WORDS = 5,       /* 40 bits */
    BYTES_PER_TOKEN = 3, /* on the low side, so that budgets err toward stopping */
};

static struct random random_for_request(uint64_t seed, enum random_purpose purpose,
                                        const struct planned_request *planned)
{
    uint64_t index = (uint64_t)(planned->arrival.first_request + planned->turn);
    return random_for(seed, purpose, index * 2 + planned->arrival.warmup);
}

/* The same on every turn. */
static struct random random_for_conversation(uint64_t seed, enum random_purpose purpose,
                                             const struct planned_request *planned)
{
    return random_for(seed, purpose,
                      (uint64_t)planned->arrival.conversation * 2 + planned->arrival.warmup);
}

/* The same on every turn, and on every row of a history. */
static struct random random_for_history(uint64_t seed, enum random_purpose purpose, int64_t history,
                                        const struct planned_request *planned)
{
    if (history == NOT_IN_HISTORY)
        return random_for_conversation(seed, purpose, planned);
    /* Inverted, so that it is no conversation's index. */
    return random_for(seed, purpose, ~((uint64_t)history * 2 + planned->arrival.warmup));
}

void prompt_add_message(json_t *messages, const char *role, struct span text)
{
    struct buffer valid = {0};
    json_t *content = json_stringn(text.data, text.length);
    if (!content) {
        text_append_valid(&valid, text);
        content = json_stringn(valid.data, valid.length);
    }
    json_array_append_new(messages, json_pack("{ss so}", "role", role, "content", content));
    buffer_fini(&valid);
}

/* A few random words that are unique to the conversation or the history. The server cannot have
 * cached any text that follows them. */
static void append_unique_tag(struct buffer *out, const struct prompt *prompt,
                              const struct prompt_source *source,
                              const struct planned_request *planned)
{
    struct random random =
        random_for_history(source->nonce, RANDOM_UNIQUE_TAG, prompt->history, planned);
    struct buffer words = {0};
    random_text_append(&words, &random, TAG_WORDS);
    buffer_format(out, "[%s] ", words.data);
    buffer_fini(&words);
}

static void tag_message(struct prompt *prompt, size_t index, const struct prompt_source *source,
                        const struct planned_request *planned)
{
    struct buffer text = {0};
    append_unique_tag(&text, prompt, source, planned);
    json_t *tagged = json_copy(json_array_get(prompt->messages, index));
    json_t *content = json_object_get(tagged, "content");
    if (json_is_array(content)) {
        json_t *parts = json_pack("[{ss ss}]", "type", "text", "text", text.data);
        json_array_extend(parts, content);
        json_object_set_new(tagged, "content", parts);
    } else {
        buffer_append(&text, json_string_value(content), json_string_length(content));
        json_object_set_new(tagged, "content", json_stringn(text.data, text.length));
    }
    json_array_set_new(prompt->messages, index, tagged);
    buffer_fini(&text);
}

static void tag_conversation(struct prompt *prompt, const struct prompt_source *source,
                             const struct planned_request *planned)
{
    enum cache_mode cache = source->plan->prompt.cache;
    if (cache == CACHE_FULL || (cache == CACHE_NONE && prompt->system.length > 0))
        return;
    size_t i = 0;
    const json_t *message = NULL;
    json_array_foreach (prompt->messages, i, message) {
        if (cache == CACHE_NONE || field_is(message, "role", "user")) {
            tag_message(prompt, i, source, planned);
            return;
        }
    }
}

static void write_synthetic_prefix(struct prompt *prompt, const struct prompt_source *source,
                                   const struct planned_request *planned)
{
    const struct plan *plan = source->plan;
    struct random choice =
        random_for_history(plan->seed, RANDOM_PREFIX_GROUP, prompt->history, planned);
    uint64_t group = random_below(&choice, (uint64_t)plan->prompt.prefix_groups);
    struct random words = plan->prompt.cache == CACHE_NONE
                              ? random_for_conversation(source->nonce, RANDOM_UNIQUE_TAG, planned)
                              : random_for(source->nonce, RANDOM_PREFIX_WORDS, group);
    random_text_append(&prompt->system, &words,
                       words_for_tokens(&source->fit, (double)plan->prompt.prefix_tokens));
    prompt->prefix_group = (int64_t)group;
}

static void write_system(struct prompt *prompt, const struct prompt_source *source,
                         const struct planned_request *planned, const struct given_turn *given)
{
    const struct plan *plan = source->plan;
    const char *given_text = json_is_string(given->system) ? json_string_value(given->system) : "";
    const char *texts[] = {plan->prompt.system, given_text};
    if (plan->prompt.prefix_tokens > 0)
        write_synthetic_prefix(prompt, source, planned);
    for (size_t i = 0; i < ARRAY_LENGTH(texts); i++) {
        if (!texts[i][0])
            continue;
        if (prompt->system.length > 0)
            buffer_append_text(&prompt->system, "\n\n");
        else if (plan->prompt.cache == CACHE_NONE)
            append_unique_tag(&prompt->system, prompt, source, planned);
        buffer_append_text(&prompt->system, texts[i]);
    }
}

static void write_given_turn(struct prompt *prompt, const struct prompt_source *source,
                             const struct planned_request *planned, const struct given_turn *given)
{
    prompt->more_fields = json_incref(given->fields);
    prompt->shares_messages = prompt->history != NOT_IN_HISTORY;
    json_array_extend(prompt->messages, given->messages);
    if (planned->turn == 0)
        tag_conversation(prompt, source, planned);
}

/* Small blocks make up for the rounding of those before them, which would otherwise add up. */
static int64_t words_in_block(const struct prompt_source *source, int64_t block,
                              int64_t words_before)
{
    int64_t tokens = source->plan->block_tokens;
    if (tokens >= TRACE_BLOCK_TOKENS)
        return words_for_tokens(&source->fit, (double)tokens);
    return words_for_tokens(&source->fit, (double)((block + 1) * tokens)) - words_before;
}

/* Appends the text that a trace's row shares with other rows, and gives the number of words. */
static int64_t append_shared_blocks(struct buffer *text, const struct prompt_source *source,
                                    const struct planned_request *planned, int64_t words)
{
    /* A warm-up replays the trace's first rows, and must not leave them in the cache. */
    uint64_t nonce = source->nonce + planned->arrival.warmup;
    struct block_cursor blocks = {.runs = planned->arrival.row.blocks};
    int64_t written = 0;
    uint64_t id = 0;
    for (int64_t block = 0; written < words && trace_take_block(&blocks, &id); block++) {
        struct random random = random_for(nonce, RANDOM_BLOCK_WORDS, id);
        int64_t count = least(words - written, words_in_block(source, block, written));
        random_text_append(text, &random, count);
        written += count;
    }
    return written;
}

/* Random words are unique already, so they need no tag. */
static void write_synthetic_turn(struct prompt *prompt, const struct prompt_source *source,
                                 const struct planned_request *planned)
{
    const struct plan *plan = source->plan;
    struct random random = random_for_request(plan->seed, RANDOM_INPUT_LENGTH, planned);
    struct length length = {planned->arrival.row.input_tokens, ""};
    if (plan->prompt.tokens)
        length = distribution_draw(plan->prompt.tokens, &random);
    double overhead = planned->turn == 0 ? source->fit.overhead_tokens : 0;
    int64_t words = words_for_tokens(&source->fit, (double)length.tokens - overhead);

    struct buffer text = {0};
    if (plan->prompt.cache != CACHE_NONE)
        words -= append_shared_blocks(&text, source, planned, words);
    random = random_for_request(source->nonce, RANDOM_OWN_WORDS, planned);
    random_text_append(&text, &random, words);
    prompt_add_message(prompt->messages, "user", buffer_span(&text));
    buffer_fini(&text);

    prompt->part = length.part;
    if (planned->turn > 0)
        prompt->asked_input_tokens = planned->history_tokens + length.tokens;
    else if (!plan->prompt.system[0])
        prompt->asked_input_tokens = plan->prompt.prefix_tokens + length.tokens;
}

static int64_t estimate_tokens(const struct prompt *prompt)
{
    return (int64_t)((double)prompt->system.length / BYTES_PER_TOKEN +
                     given_prompt_estimate_tokens(prompt->messages, BYTES_PER_TOKEN) +
                     given_prompt_estimate_tokens(prompt->more_fields, BYTES_PER_TOKEN));
}

static void choose_output(struct prompt *prompt, const struct plan *plan,
                          const struct planned_request *planned, const struct given_turn *given)
{
    struct random random = random_for_request(plan->seed, RANDOM_OUTPUT_LENGTH, planned);
    struct length length = {0, ""};
    if (plan->output.tokens)
        length = distribution_draw(plan->output.tokens, &random);
    else
        length.tokens = given->output_tokens;
    prompt->output_tokens = length.tokens;
    if (!prompt->part[0])
        prompt->part = length.part;
}

/* A user hangs up at most once, on any turn of the conversation. */
static void choose_hang_up(struct prompt *prompt, const struct plan *plan,
                           const struct planned_request *planned)
{
    struct random random = random_for_conversation(plan->seed, RANDOM_HANG_UP, planned);
    if (random_unit(&random) < plan->output.hang_up_share &&
        (int64_t)random_below(&random, (uint64_t)planned->arrival.turns) == planned->turn)
        prompt->hang_up_after = distribution_draw(plan->output.hang_up_after, &random).tokens;
}

void prompt_init(struct prompt *prompt, const struct prompt_source *source,
                 const struct planned_request *planned)
{
    struct given_turn given;
    given_turn_init(&given, source->plan, &planned->arrival, planned->turn);
    *prompt = (struct prompt){
        .messages = planned->history ? json_copy(planned->history) : json_array(),
        .part = "",
        .prefix_group = UNKNOWN,
        .asked_input_tokens = UNKNOWN,
        .history = source->plan->prompt.cache == CACHE_NONE ? NOT_IN_HISTORY : given.history,
    };
    write_system(prompt, source, planned, &given);
    if (source->plan->prompts)
        write_given_turn(prompt, source, planned, &given);
    else
        write_synthetic_turn(prompt, source, planned);
    prompt->likely_input_tokens = prompt->asked_input_tokens == UNKNOWN
                                      ? estimate_tokens(prompt)
                                      : prompt->asked_input_tokens;
    choose_output(prompt, source->plan, planned, &given);
    choose_hang_up(prompt, source->plan, planned);
    given_turn_fini(&given);
}

void prompt_fini(struct prompt *prompt)
{
    buffer_fini(&prompt->system);
    json_decref(prompt->messages);
    json_decref(prompt->more_fields);
    prompt->messages = NULL;
    prompt->more_fields = NULL;
}
