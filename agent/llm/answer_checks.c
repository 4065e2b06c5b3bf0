#include "agent/llm/answer_checks.h"

#include <stdio.h>
#include <string.h>

#include "agent/llm/dialect.h"
#include "agent/llm/repetition.h"
#include "agent/stream/json_strict.h"
#include "common/memory.h"

/* Where each API or server takes a request for JSON. */
static const char *const FORMAT_PATHS[] = {
    "response_format.type",
    "text.format.type",          /* Responses */
    "output_config.format.type", /* Anthropic */
    "output_format.type",
    "outputConfig.textFormat.type",      /* Bedrock */
    "generationConfig.responseMimeType", /* Gemini */
    "generationConfig.response_mime_type",
    "generation_config.responseMimeType",
    "generation_config.response_mime_type",
    "format",      /* Ollama */
    "guided_json", /* vLLM */
    "structured_outputs.json",
    "structured_outputs.json_object",
    "json_schema", /* llama.cpp */
};

/* NULL if it is not there. A null on the way stands for all that is below it. */
static const json_t *value_at(const json_t *value, const char *path)
{
    char key[PATH_KEY_BYTES];
    while (value && !json_is_null(value) && api_path_take_key(&path, key))
        value = json_object_get(value, key);
    return value;
}

/* A schema may be an object, or the text of one. */
static bool means_json(const json_t *format)
{
    static const char *const names[] = {"json", "json_object", "json_schema", "application/json",
                                        NULL};
    const char *text = json_string_value(format);
    if (text)
        return text[0] == '{' || text_index(names, text) >= 0;
    return json_is_object(format) || json_is_true(format);
}

/* The target's `extra_body` wins over the prompt's fields, as it does in the request. */
static const json_t *sent_value(const struct target *target, const json_t *fields, const char *path)
{
    const json_t *extra = value_at(target->extra_body, path);
    return extra ? extra : value_at(fields, path);
}

static bool asks_for_json(const struct target *target, const json_t *fields)
{
    for (size_t i = 0; i < ARRAY_LENGTH(FORMAT_PATHS); i++) {
        if (means_json(sent_value(target, fields, FORMAT_PATHS[i])))
            return true;
    }
    return false;
}

/* A model that may not stop has nothing left to do but repeat itself. */
static bool may_stop(const struct plan *plan, const struct target *target, const json_t *fields)
{
    return !plan->output.exact && !json_is_true(sent_value(target, fields, "ignore_eos"));
}

static struct buffer join_texts(const json_t *texts)
{
    struct buffer joined = {0};
    for (size_t i = 0; i < json_array_size(texts) && i < MAX_EXPECTED_TEXTS; i++) {
        const char *text = json_string_value(json_array_get(texts, i));
        if (text)
            buffer_append(&joined, text, strlen(text) + 1);
    }
    return joined;
}

struct answer_checks answer_checks_for(const struct plan *plan, const struct target *target,
                                       const json_t *fields, const json_t *expected,
                                       int64_t output_limit)
{
    const bool *wanted = plan->checks;
    if (!checks_any(wanted) || !checks_apply_to(dialect_named(target->api)->api))
        return (struct answer_checks){0};
    return (struct answer_checks){
        .checks_json = wanted[CHECK_JSON],
        .is_structured = wanted[CHECK_JSON] && asks_for_json(target, fields),
        .checks_repetition = wanted[CHECK_REPETITION] && may_stop(plan, target, fields),
        .expected = join_texts(expected),
        .output_limit = output_limit,
    };
}

void answer_checks_fini(struct answer_checks *checks)
{
    buffer_fini(&checks->expected);
}

bool answer_checks_exist(const struct answer_checks *checks)
{
    return checks->checks_json || checks->checks_repetition || checks->expected.length > 0;
}

enum outcome {
    NOT_CHECKED,
    PASSED,
    FAILED,
};

struct answer {
    const struct response_stats *stats;
    bool was_cut_off; /* by the output limit */
    bool is_kept_whole;
};

static enum outcome check_json(const struct answer_checks *checks, const struct answer *answer)
{
    const struct response_stats *stats = answer->stats;
    /* Text beside a tool call is a remark, and not yet the output that was asked for. */
    bool has_output = checks->is_structured && stats->timeline.all.call_events == 0;
    if (!checks->checks_json || !answer->is_kept_whole || (!has_output && stats->calls.count == 0))
        return NOT_CHECKED;
    bool is_json = has_output
                       ? scanner_scan_strictly(stats->scanner, buffer_span(&stats->answer)) != NULL
                       : tool_calls_are_json(&stats->calls, stats->scanner);
    if (is_json)
        return PASSED;
    return answer->was_cut_off ? NOT_CHECKED : FAILED;
}

static enum outcome check_repetition(const struct answer_checks *checks,
                                     const struct answer *answer)
{
    const struct response_stats *stats = answer->stats;
    const struct tool_calls *calls = &stats->calls;
    if (!checks->checks_repetition)
        return NOT_CHECKED;
    bool loops = repetition_ends(buffer_span(&stats->answer)) ||
                 repetition_ends(buffer_span(&stats->end_of_reasoning));
    for (size_t i = 0; !loops && i < calls->count; i++)
        loops = repetition_ends(buffer_span(&calls->items[i].arguments));
    return loops ? FAILED : PASSED;
}

static bool holds(const struct buffer *text, const char *part)
{
    return memmem(buffer_text(text), text->length, part, strlen(part)) != NULL;
}

static bool answer_holds(const struct response_stats *stats, const char *part)
{
    for (size_t i = 0; i < stats->calls.count; i++) {
        const struct tool_call *call = &stats->calls.items[i];
        if (holds(&call->name, part) || holds(&call->arguments, part))
            return true;
    }
    return holds(&stats->answer, part);
}

/* Being cut off is no excuse here, since garbage usually runs on to the limit. */
static enum outcome check_expected(const struct answer_checks *checks, const struct answer *answer)
{
    const struct buffer *expected = &checks->expected;
    for (size_t at = 0; at < expected->length; at += strlen(expected->data + at) + 1) {
        if (!answer_holds(answer->stats, expected->data + at))
            return answer->is_kept_whole ? FAILED : NOT_CHECKED;
    }
    return expected->length > 0 ? PASSED : NOT_CHECKED;
}

/* Some servers give the reason "tool_calls" even when the limit cut the call off. */
static bool was_cut_off(const struct answer_checks *checks, const struct response_stats *stats,
                        const struct record *record)
{
    return stats->reached_limit ||
           (checks->output_limit > 0 && record->output_tokens == checks->output_limit);
}

static void note_check(struct record *record, const char *name)
{
    size_t length = strlen(record->checks);
    snprintf(record->checks + length, sizeof record->checks - length, "%s%s", length > 0 ? " " : "",
             name);
    record->checked = true;
}

void answer_checks_run(const struct answer_checks *checks, const struct response_stats *stats,
                       struct record *record)
{
    static enum outcome (*const checkers[CHECK_COUNT])(const struct answer_checks *,
                                                       const struct answer *) = {
        [CHECK_JSON] = check_json,
        [CHECK_REPETITION] = check_repetition,
        [CHECK_EXPECT] = check_expected,
    };
    if (!answer_checks_exist(checks))
        return;
    record->checked = false;
    if (!record_has_status(record, STATUS_OK) || stats->refused)
        return;
    struct answer answer = {
        .stats = stats,
        .was_cut_off = was_cut_off(checks, stats, record),
        .is_kept_whole =
            stats->answer.length < MAX_KEPT_ANSWER_BYTES && !stats->calls.is_incomplete,
    };
    for (size_t i = 0; i < CHECK_COUNT && !record->check[0]; i++) {
        enum outcome outcome = checkers[i](checks, &answer);
        if (outcome != NOT_CHECKED)
            note_check(record, CHECK_NAMES[i]);
        if (outcome == FAILED)
            text_clean(record->check, sizeof record->check, CHECK_NAMES[i]);
    }
}
