#include "agent/load/prompt.h"

#include <string.h>

#include "agent/llm/dialect.h"
#include "agent/load/encoded_text.h"
#include "agent/load/least_tokens.h"
#include "agent/load/random_image.h"
#include "agent/load/scripted_words.h"
#include "agent/load/tool_history.h"
#include "common/clock.h"
#include "common/json_fields.h"
#include "common/json_writer.h"
#include "common/memory.h"
#include "common/plan/distribution.h"
#include "common/plan/given_prompt.h"
#include "common/record.h"

enum {
    TAG_WORDS = 5,       /* 40 bits */
    BYTES_PER_TOKEN = 3, /* on the low side, so that budgets err toward stopping */
    BYTES_PER_WORD = 6,  /* the mean of the random ones, with a space, rounded up */
};

static struct random random_for_request(uint64_t seed, enum random_purpose purpose,
                                        const struct turn *turn)
{
    uint64_t index = (uint64_t)arrival_request_index(turn->arrival, turn->index);
    return random_for(seed, purpose, index * 2 + turn->arrival->warmup);
}

/* The same on every turn. */
static struct random random_for_conversation(uint64_t seed, enum random_purpose purpose,
                                             const struct turn *turn)
{
    return random_for(seed, purpose,
                      (uint64_t)turn->arrival->conversation * 2 + turn->arrival->warmup);
}

/* The same on every turn, and on every row of a history. */
static struct random random_for_history(uint64_t seed, enum random_purpose purpose, int64_t history,
                                        const struct turn *turn)
{
    if (history == NOT_IN_HISTORY)
        return random_for_conversation(seed, purpose, turn);
    /* Inverted, so that it is no conversation's index. */
    return random_for(seed, purpose, ~((uint64_t)history * 2 + turn->arrival->warmup));
}

void prompt_add_message(json_t *messages, const char *role, struct span text)
{
    struct buffer valid = {0};
    json_t *content = json_stringn(text.data, text.length);
    if (!content) {
        text_append_valid(&valid, text);
        content = json_stringn(valid.data, valid.length);
    }
    json_array_append_new(messages, dialect_new_message(role, content));
    buffer_fini(&valid);
}

/* The only time that the messages from `first` on are read. */
static void count_and_encode(struct prompt *prompt, size_t first)
{
    json_t *messages = prompt->messages;
    prompt->least_input_tokens += least_tokens_of_messages(messages, first);
    for (size_t i = first; i < json_array_size(messages); i++)
        encoded_text_replace_in_message(&prompt->encoded, json_array_get(messages, i));
}

/* Servers refuse an empty answer, unless it has tool calls. */
void prompt_add_answer(struct prompt *prompt, struct span answer, json_t *tool_calls)
{
    json_t *messages = prompt->messages;
    size_t first = json_array_size(messages);
    if (span_trimmed(answer).length > 0)
        prompt_add_message(messages, "assistant", answer);
    else if (tool_calls)
        json_array_append_new(messages, dialect_new_message("assistant", json_null()));
    else
        prompt_add_message(messages, "assistant", span_of("..."));
    if (tool_calls) {
        tool_history_add(messages, tool_calls);
        prompt->earlier_tokens +=
            (int64_t)given_prompt_estimate_tokens(tool_calls, BYTES_PER_TOKEN);
    }
    count_and_encode(prompt, first);
}

static bool is_given(const struct turn *turn)
{
    return turn->source->plan->prompts || turn->given->messages;
}

static bool opens_prompt(const struct turn *turn)
{
    return turn->index == 0 || turn->script;
}

/* With `cache: none`, a script's requests share nothing, not even with each other. */
static struct random random_for_tag(const struct prompt *prompt, const struct turn *turn)
{
    const struct prompt_source *source = turn->source;
    if (turn->script && source->plan->prompt.cache == CACHE_NONE)
        return random_for_request(source->nonce, RANDOM_UNIQUE_TAG, turn);
    return random_for_history(source->nonce, RANDOM_UNIQUE_TAG, prompt->history, turn);
}

/* A few random words that are unique to the conversation or the history. The server cannot have
 * cached any text that follows them. The caller owns the result. */
static struct buffer unique_tag(const struct prompt *prompt, const struct turn *turn)
{
    struct random random = random_for_tag(prompt, turn);
    struct buffer tag = {0};
    random_text_append(&tag, &random, TAG_WORDS);
    struct buffer bracketed = {0};
    buffer_format(&bracketed, "[%s] ", tag.data);
    buffer_fini(&tag);
    return bracketed;
}

static void tag_message(json_t *message, const struct prompt *prompt, const struct turn *turn)
{
    struct buffer text = unique_tag(prompt, turn);
    json_t *content = json_object_get(message, "content");
    if (json_is_array(content)) {
        json_array_insert_new(content, 0, json_pack("{ss ss}", "type", "text", "text", text.data));
    } else {
        buffer_append(&text, json_string_value(content), json_string_length(content));
        json_object_set_new(message, "content", json_stringn_nocheck(text.data, text.length));
    }
    buffer_fini(&text);
}

static void tag_conversation(const struct prompt *prompt, const struct turn *turn)
{
    enum cache_mode cache = turn->source->plan->prompt.cache;
    if (cache == CACHE_FULL || (cache == CACHE_NONE && prompt->system.length > 0))
        return;
    size_t i = 0;
    json_t *message = NULL;
    json_array_foreach (prompt->messages, i, message) {
        if (cache == CACHE_NONE || field_is(message, "role", "user")) {
            tag_message(message, prompt, turn);
            return;
        }
    }
}

static int64_t prefix_words(const struct prompt_source *source)
{
    int64_t tokens = source->plan->prompt.prefix_tokens;
    return tokens > 0 ? words_for_tokens(&source->fit, (double)tokens) : 0;
}

static void write_synthetic_prefix(struct prompt *prompt, const struct turn *turn)
{
    const struct prompt_source *source = turn->source;
    const struct plan *plan = source->plan;
    struct random choice =
        random_for_history(plan->seed, RANDOM_PREFIX_GROUP, prompt->history, turn);
    uint64_t group = random_below(&choice, (uint64_t)plan->prompt.prefix_groups);
    struct random words = plan->prompt.cache == CACHE_NONE
                              ? random_for_tag(prompt, turn)
                              : random_for(source->nonce, RANDOM_PREFIX_WORDS, group);
    size_t start = random_text_next_start(&prompt->encoded);
    random_text_append(&prompt->encoded, &words, prefix_words(source));
    json_writer_refer(&prompt->system, &prompt->encoded, start);
    prompt->system_bytes += prompt->encoded.length - start;
    prompt->least_input_tokens += prefix_words(source);
    prompt->prefix_group = (int64_t)group;
}

/* The text must not join a word with the one before it. */
static void append_to_system(struct prompt *prompt, struct span text)
{
    encoded_text_append(&prompt->system, &prompt->encoded, text);
    prompt->system_bytes += text.length;
    prompt->least_input_tokens += least_tokens_of_text(text);
}

static void tag_system(struct prompt *prompt, const struct turn *turn)
{
    struct buffer tag = unique_tag(prompt, turn);
    append_to_system(prompt, buffer_span(&tag));
    buffer_fini(&tag);
}

static void write_system(struct prompt *prompt, const struct turn *turn)
{
    const struct plan *plan = turn->source->plan;
    const char *given_text = json_string_value(turn->given->system);
    const char *texts[] = {plan->prompt.system, given_text ? given_text : ""};
    if (plan->prompt.prefix_tokens > 0)
        write_synthetic_prefix(prompt, turn);
    for (size_t i = 0; i < ARRAY_LENGTH(texts); i++) {
        if (!texts[i][0])
            continue;
        if (prompt->system.length > 0)
            append_to_system(prompt, span_of("\n\n"));
        else if (plan->prompt.cache == CACHE_NONE)
            tag_system(prompt, turn);
        append_to_system(prompt, span_of(texts[i]));
    }
}

static void open_prompt(struct prompt *prompt, const struct turn *turn)
{
    bool is_uncached = turn->source->plan->prompt.cache == CACHE_NONE;
    prompt->messages = json_array();
    prompt->more_fields = json_deep_copy(turn->given->fields);
    prompt->prefix_group = UNKNOWN;
    prompt->history = is_uncached ? NOT_IN_HISTORY : turn->given->history;
    write_system(prompt, turn);
}

static void write_given_turn(struct prompt *prompt, const struct turn *turn)
{
    size_t first = json_array_size(prompt->messages);
    size_t i = 0;
    const json_t *message = NULL;
    json_array_foreach (turn->given->messages, i, message)
        json_array_append_new(prompt->messages, json_deep_copy(message));
    if (opens_prompt(turn))
        tag_conversation(prompt, turn);
    count_and_encode(prompt, first);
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
static int64_t append_shared_blocks(struct buffer *text, const struct turn *turn, int64_t words)
{
    /* A warm-up replays the trace's first rows, and must not leave them in the cache. */
    uint64_t nonce = turn->source->nonce + turn->arrival->warmup;
    struct block_cursor blocks = {.runs = turn->arrival->row.blocks};
    int64_t written = 0;
    uint64_t id = 0;
    for (int64_t block = 0; written < words && trace_take_block(&blocks, &id); block++) {
        struct random random = random_for(nonce, RANDOM_BLOCK_WORDS, id);
        int64_t count = least(words - written, words_in_block(turn->source, block, written));
        random_text_append(text, &random, count);
        written += count;
    }
    return written;
}

static struct length synthetic_length(const struct turn *turn)
{
    const struct plan *plan = turn->source->plan;
    struct random random = random_for_request(plan->seed, RANDOM_INPUT_LENGTH, turn);
    if (plan->prompt.tokens)
        return distribution_draw(plan->prompt.tokens, &random);
    return (struct length){turn->arrival->row.input_tokens, ""};
}

static int64_t synthetic_words(const struct turn *turn, struct length length)
{
    double overhead = opens_prompt(turn) ? turn->source->fit.overhead_tokens : 0;
    return words_for_tokens(&turn->source->fit, (double)length.tokens - overhead);
}

/* Random words are unique already, so they need no tag. */
static void add_random_message(struct prompt *prompt, const struct turn *turn, int64_t words)
{
    size_t start = random_text_next_start(&prompt->encoded);
    int64_t shared_words = 0;
    random_text_reserve(&prompt->encoded, words);
    if (turn->source->plan->prompt.cache != CACHE_NONE)
        shared_words = append_shared_blocks(&prompt->encoded, turn, words);
    struct random random = random_for_request(turn->source->nonce, RANDOM_OWN_WORDS, turn);
    random_text_append(&prompt->encoded, &random, words - shared_words);

    struct buffer reference = {0};
    json_writer_refer(&reference, &prompt->encoded, start);
    json_t *content = json_stringn_nocheck(reference.data, reference.length);
    json_array_append_new(prompt->messages, dialect_new_message("user", content));
    buffer_fini(&reference);
    prompt->least_input_tokens += words;
}

static void add_scripted_message(struct prompt *prompt, const struct turn *turn, int64_t words)
{
    struct random random = random_for_request(turn->source->nonce, RANDOM_OWN_WORDS, turn);
    json_t *content = scripted_words_write(&prompt->encoded, turn, words, &random);
    json_array_append_new(prompt->messages, dialect_new_message("user", content));
    prompt->least_input_tokens += words;
}

static void write_synthetic_turn(struct prompt *prompt, const struct turn *turn)
{
    const struct plan *plan = turn->source->plan;
    struct length length = synthetic_length(turn);
    if (turn->script)
        add_scripted_message(prompt, turn, synthetic_words(turn, length));
    else
        add_random_message(prompt, turn, synthetic_words(turn, length));
    prompt->part = length.part;
    if (!opens_prompt(turn))
        prompt->asked_input_tokens = prompt->earlier_tokens + length.tokens;
    else if (!plan->prompt.system[0])
        prompt->asked_input_tokens = plan->prompt.prefix_tokens + length.tokens;
}

static int64_t estimate_tokens(const struct prompt *prompt)
{
    return (int64_t)((double)prompt->system_bytes / BYTES_PER_TOKEN +
                     given_prompt_estimate_tokens(prompt->messages, BYTES_PER_TOKEN) +
                     given_prompt_estimate_tokens(prompt->more_fields, BYTES_PER_TOKEN));
}

static void choose_output(struct prompt *prompt, const struct turn *turn)
{
    const struct plan *plan = turn->source->plan;
    struct random random = random_for_request(plan->seed, RANDOM_OUTPUT_LENGTH, turn);
    struct length length = {0, ""};
    if (plan->output.tokens)
        length = distribution_draw(plan->output.tokens, &random);
    else
        length.tokens = turn->given->output_tokens;
    prompt->output_tokens = arrival_primes_cache(turn->arrival, turn->index) ? 1 : length.tokens;
    if (!prompt->part[0])
        prompt->part = length.part;
}

static int64_t draw_turn(const struct arrival *arrival, struct random *random)
{
    return arrival_first_counted_turn(arrival) +
           (int64_t)random_below(random, (uint64_t)arrival_request_count(arrival));
}

/* A user hangs up at most once, on any turn of the conversation. */
static void choose_hang_up(struct prompt *prompt, const struct turn *turn)
{
    const struct plan *plan = turn->source->plan;
    struct random random = random_for_conversation(plan->seed, RANDOM_HANG_UP, turn);
    prompt->hang_up_after = 0;
    if (random_unit(&random) < plan->output.hang_up_share &&
        draw_turn(turn->arrival, &random) == turn->index)
        prompt->hang_up_after = distribution_draw(plan->output.hang_up_after, &random).tokens;
}

/* Only the server knows how many tokens an image is, so no length is asked for. */
static void add_images(struct prompt *prompt, const struct turn *turn)
{
    const struct image_plan *images = &turn->source->plan->prompt.images;
    if (images->count == 0)
        return;
    struct random random = random_for_request(turn->source->nonce, RANDOM_IMAGE, turn);
    random_images_add(prompt->messages, &prompt->encoded, images, &random);
    prompt->likely_input_tokens += images->count * MEDIA_TOKENS;
    prompt->asked_input_tokens = UNKNOWN;
}

void prompt_add_turn(struct prompt *prompt, const struct turn *turn)
{
    if (opens_prompt(turn))
        open_prompt(prompt, turn);
    prompt->part = "";
    prompt->asked_input_tokens = UNKNOWN;
    if (is_given(turn))
        write_given_turn(prompt, turn);
    else
        write_synthetic_turn(prompt, turn);
    prompt->likely_input_tokens = prompt->asked_input_tokens == UNKNOWN
                                      ? estimate_tokens(prompt)
                                      : prompt->asked_input_tokens;
    add_images(prompt, turn);
    choose_output(prompt, turn);
    choose_hang_up(prompt, turn);
}

/* Of all the strings in a value. */
static int64_t string_bytes(json_t *value)
{
    int64_t bytes = (int64_t)json_string_length(value);
    for (size_t i = 0; i < json_array_size(value); i++)
        bytes += string_bytes(json_array_get(value, i));
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
        bytes += string_bytes(json_object_iter_value(at));
    return bytes;
}

static int64_t likely_opening_bytes(const struct turn *turn)
{
    size_t system_bytes =
        strlen(turn->source->plan->prompt.system) + json_string_length(turn->given->system);
    return (int64_t)system_bytes + BYTES_PER_WORD * prefix_words(turn->source) +
           string_bytes(turn->given->fields);
}

int64_t prompt_likely_added_bytes(const struct turn *turn)
{
    int64_t bytes = random_images_likely_bytes(&turn->source->plan->prompt.images);
    if (opens_prompt(turn))
        bytes += likely_opening_bytes(turn);
    if (is_given(turn))
        return bytes + string_bytes(turn->given->messages);
    return bytes + BYTES_PER_WORD * synthetic_words(turn, synthetic_length(turn));
}

void prompt_fini(struct prompt *prompt)
{
    buffer_fini(&prompt->encoded);
    buffer_fini(&prompt->system);
    json_decref(prompt->messages);
    json_decref(prompt->more_fields);
    prompt->messages = NULL;
    prompt->more_fields = NULL;
}
