#include "agent/load/scripted_words.h"

#include <math.h>
#include <stdlib.h>

#include "agent/load/prefix_tree.h"
#include "common/json_writer.h"
#include "common/memory.h"

/* What follows a number of blocks. */
enum cut {
    CUT_NONE,
    CUT_PLAIN,
    CUT_MARKED,
};

static struct block_prompt whole_blocks(const struct turn *turn, int64_t place)
{
    const struct scripted_request *request = &turn->script->requests[place];
    return (struct block_prompt){
        .blocks = request->blocks,
        .most_blocks = request->input_tokens / turn->source->plan->block_tokens,
    };
}

/* A server that caches only at marks serves a prefix if an earlier request had a mark at its end,
 * and was cut alike before it. Cutting wherever any two requests part makes them alike. Such APIs
 * allow four marks, and the system prompt may have one. So one reads the longest start that was
 * sent before, and two write the shortest and the longest of what later requests will want.
 *
 * The result is indexed by a number of whole blocks. The caller frees it. */
static enum cut *choose_cuts(const struct turn *turn)
{
    struct block_prompt own = whole_blocks(turn, turn->index);
    enum cut *cuts = memory_new((size_t)own.most_blocks + 1, sizeof *cuts);
    int64_t read = 0;
    int64_t shortest_written = INT64_MAX;
    int64_t longest_written = 0;
    for (int64_t place = turn->arrival->first_turn; place < turn->arrival->turns; place++) {
        if (place == turn->index)
            continue;
        int64_t common = block_prompts_common_length(own, whole_blocks(turn, place));
        cuts[common] = CUT_PLAIN;
        if (place < turn->index) {
            read = greatest(read, common);
        } else if (common > read) {
            shortest_written = least(shortest_written, common);
            longest_written = greatest(longest_written, common);
        }
    }
    cuts[read] = CUT_MARKED;
    cuts[least(shortest_written, longest_written)] = CUT_MARKED;
    cuts[longest_written] = CUT_MARKED;
    return cuts;
}

/* Counted from the prompt's start, so that rounding does not add up. In the trace, the first blocks
 * held the chat template too. */
static int64_t words_in_blocks(const struct prompt_source *source, int64_t blocks)
{
    double tokens = (double)(blocks * source->plan->block_tokens) - source->fit.overhead_tokens;
    return llround(fmax(0, tokens / source->fit.tokens_per_word));
}

struct text_writer {
    struct buffer *encoded;
    size_t start; /* of the words that nothing refers to yet */
    json_t *parts;
};

static json_t *take_text(struct text_writer *writer)
{
    struct buffer reference = {0};
    json_writer_refer(&reference, writer->encoded, writer->start);
    json_t *text = json_stringn_nocheck(reference.data, reference.length);
    buffer_fini(&reference);
    writer->start = writer->encoded->length;
    return text;
}

static void end_part(struct text_writer *writer, enum cut cut)
{
    if (cut == CUT_NONE || writer->encoded->length <= writer->start)
        return;
    json_t *part = json_pack("{ss so}", "type", "text", "text", take_text(writer));
    if (cut == CUT_MARKED)
        json_object_set_new(part, "cache_control", json_pack("{ss}", "type", "ephemeral"));
    if (!writer->parts)
        writer->parts = json_array();
    json_array_append_new(writer->parts, part);
}

/* Gives the number of words, which is at most `words`. */
static int64_t write_blocks(struct text_writer *writer, const struct turn *turn, int64_t words)
{
    const struct arrival *arrival = turn->arrival;
    enum cut *cuts = turn->needs_cache_marks ? choose_cuts(turn) : NULL;
    int64_t most_cut = whole_blocks(turn, turn->index).most_blocks;
    struct block_cursor cursor = {.runs = arrival->row.blocks};
    struct random chain = random_for(turn->source->nonce, RANDOM_BLOCK_GROUP,
                                     (uint64_t)arrival->block_group * 2 + arrival->warmup);
    int64_t written = 0;
    uint64_t id = 0;
    for (int64_t blocks = 1; written < words && trace_take_block(&cursor, &id); blocks++) {
        chain = random_for(chain.state, RANDOM_BLOCK_WORDS, id);
        struct random random = chain;
        int64_t end = least(words, words_in_blocks(turn->source, blocks));
        random_text_append(writer->encoded, &random, end - written);
        written = end;
        if (cuts && blocks <= most_cut)
            end_part(writer, cuts[blocks]);
    }
    free(cuts);
    return written;
}

json_t *scripted_words_write(struct buffer *encoded, const struct turn *turn, int64_t words,
                             struct random *own_words)
{
    struct text_writer writer = {.encoded = encoded, .start = random_text_next_start(encoded)};
    random_text_reserve(encoded, words);
    if (turn->source->plan->prompt.cache != CACHE_NONE)
        words -= write_blocks(&writer, turn, words);
    random_text_append(encoded, own_words, words);
    if (!writer.parts)
        return take_text(&writer);
    end_part(&writer, CUT_PLAIN);
    return writer.parts;
}
