#include "agent/llm/document_reader.h"

#include <stdlib.h>
#include <strings.h>

#include "agent/stream/json_outline.h"
#include "common/clock.h"
#include "common/json_fields.h"
#include "common/memory.h"

struct document_reader {
    const struct dialect *dialect;
    struct response_stats *stats;
    struct expected_results expected;
    struct json_outline outline;
    struct buffer other_text; /* the start of a body that is not JSON */

    bool has_outcome;
    enum request_status status;
    struct buffer problem;
    int64_t last_byte_ns;
};

/* The second is Voyage's name. */
static int64_t fewest_results(int64_t inputs, const json_t *extra_body)
{
    int64_t best = greatest(field_integer(extra_body, "top_n"), field_integer(extra_body, "top_k"));
    return best > 0 ? least(best, inputs) : inputs;
}

static bool is_absent_or(const json_t *fields, const char *key, const char *text)
{
    return !field_is_set(fields, key) || field_is(fields, key, text);
}

/* vLLM and Voyage can be asked to pack other kinds of number. */
static bool packs_floats(const json_t *extra_body)
{
    return is_absent_or(extra_body, "embed_dtype", "float32") &&
           is_absent_or(extra_body, "output_dtype", "float") &&
           !field_is(extra_body, "endianness", "big");
}

struct document_reader *document_reader_new(const struct dialect *dialect, int64_t inputs,
                                            const json_t *extra_body, struct response_stats *stats)
{
    struct document_reader *reader = memory_new(1, sizeof *reader);
    *reader = (struct document_reader){
        .dialect = dialect,
        .stats = stats,
        .expected = {.inputs = inputs, .fewest = fewest_results(inputs, extra_body)},
        .outline = {.packs_floats = packs_floats(extra_body)},
    };
    return reader;
}

void document_reader_free(struct document_reader *reader)
{
    if (!reader)
        return;
    json_outline_fini(&reader->outline);
    buffer_fini(&reader->other_text);
    buffer_fini(&reader->problem);
    free(reader);
}

static enum request_status reject_as_other_api(struct document_reader *reader, struct span text)
{
    buffer_format(&reader->problem, "not an answer of the %s API: ", reader->dialect->api->name);
    buffer_append(&reader->problem, text.data,
                  (size_t)least((int64_t)text.length, MAX_SERVER_MESSAGE_BYTES));
    return STATUS_MALFORMED;
}

/* Servers give one or more of these, and the later ones win. The first is Cohere's. */
static void read_counts(struct response_stats *stats, const struct node *answer)
{
    const struct node *usage = node_member(answer, "usage");
    const struct node *tokens = node_member(node_member(answer, "meta"), "tokens");
    const struct node *counts[] = {
        node_member(tokens, "input_tokens"),
        node_member(usage, "total_tokens"),
        node_member(usage, "prompt_tokens"),
    };
    for (size_t i = 0; i < ARRAY_LENGTH(counts); i++) {
        if (node_amount(counts[i]) > 0)
            response_stats_read_count(&stats->usage.input, counts[i]);
    }
    response_stats_read_count(
        &stats->usage.cached,
        node_member(node_member(usage, "prompt_tokens_details"), "cached_tokens"));
}

static enum request_status judge_answer(struct document_reader *reader)
{
    struct response_stats *stats = reader->stats;
    struct span text = buffer_span(&reader->outline.text);
    const struct node *answer = scanner_scan(stats->scanner, text);
    if (node_is_truthy(node_member(answer, "error")) ||
        node_equals(node_member(answer, "object"), "error")) {
        response_stats_fail(stats, answer);
        buffer_append_text(&reader->problem, buffer_text(&stats->message));
        return STATUS_STREAM_ERROR;
    }
    const struct node *results = reader->dialect->find_results(answer);
    if (!node_is(results, NODE_ARRAY))
        return reject_as_other_api(reader, text);
    read_counts(stats, answer);
    response_stats_read_model(stats, answer, "model");
    response_stats_read_provider(stats, answer, "provider");
    struct error problem;
    if (reader->dialect->check_results(results, reader->expected, &problem))
        return STATUS_OK;
    buffer_append_text(&reader->problem, problem.text);
    return node_first(results) ? STATUS_MALFORMED : STATUS_EMPTY;
}

static enum request_status judge(struct document_reader *reader)
{
    const struct json_outline *outline = &reader->outline;
    switch (outline->state) {
    case OUTLINE_COMPLETE:
        return judge_answer(reader);
    case OUTLINE_BAD_VECTOR:
        buffer_format(&reader->problem, "vector %lld of %lld %s",
                      (long long)outline->good_vectors + 1, (long long)reader->expected.inputs,
                      vector_fault_text(outline->vector.state));
        return STATUS_MALFORMED;
    case OUTLINE_OVERSIZED:
        return reject_as_other_api(reader, span_of("over 4 MiB besides any vectors"));
    default:
        return reject_as_other_api(reader, span_trimmed(buffer_span(&reader->other_text)));
    }
}

static void decide(struct document_reader *reader)
{
    reader->has_outcome = true;
    reader->status = judge(reader);
    reader->stats->chunks = reader->status == STATUS_OK;
    /* So that a capture has it. */
    if (reader->status != STATUS_OK)
        response_stats_fail_with_text(reader->stats, buffer_span(&reader->problem));
}

/* True once it has as much as a message can hold. */
static bool keep_other_text(struct document_reader *reader, struct span bytes)
{
    size_t room = MAX_SERVER_MESSAGE_BYTES - reader->other_text.length;
    buffer_append(&reader->other_text, bytes.data, bytes.length < room ? bytes.length : room);
    return bytes.length >= room;
}

bool document_reader_feed(struct document_reader *reader, struct span bytes, int64_t read_ns)
{
    if (reader->has_outcome)
        return true;
    reader->last_byte_ns = read_ns;
    if (!json_outline_take(&reader->outline, &bytes))
        return false;
    if (reader->outline.state != OUTLINE_NOT_JSON || keep_other_text(reader, bytes))
        decide(reader);
    return reader->has_outcome;
}

/* Text Embeddings Inference gives a ranking's count only here. */
void document_reader_note_header(void *reader, const char *name, const char *value)
{
    struct response_stats *stats = ((struct document_reader *)reader)->stats;
    if (stats->usage.input == UNKNOWN && strcasecmp(name, "x-compute-tokens") == 0)
        response_stats_read_count(&stats->usage.input,
                                  scanner_scan(stats->scanner, span_of(value)));
}

enum request_status document_reader_end(struct document_reader *reader, enum body_ending ending,
                                        struct buffer *message)
{
    if (!reader->has_outcome && reader->outline.state == OUTLINE_NOT_JSON)
        decide(reader);
    if (reader->has_outcome) {
        buffer_append_text(message, buffer_text(&reader->problem));
        return reader->status;
    }
    if (ending != BODY_COMPLETE)
        return ending == BODY_TIMED_OUT ? STATUS_TIMEOUT : STATUS_TRUNCATED;
    bool is_empty = reader->outline.state == OUTLINE_START;
    buffer_append_text(message,
                       is_empty ? "the answer is empty" : "the answer ends inside its JSON");
    return is_empty ? STATUS_EMPTY : STATUS_TRUNCATED;
}

void document_reader_write_record(const struct document_reader *reader, int64_t start_ns,
                                  struct record *record)
{
    const struct token_usage *usage = &reader->stats->usage;
    record->inputs = reader->expected.inputs;
    if (reader->has_outcome && reader->status == STATUS_OK)
        record->e2e_us = nearest_us(reader->last_byte_ns - start_ns);
    if (usage->input <= 0)
        return;
    record->input_tokens = usage->input;
    record->cached_tokens = usage->cached;
    text_clean(record->token_source, sizeof record->token_source, "usage");
}
