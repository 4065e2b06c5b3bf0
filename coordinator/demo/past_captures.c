#include "coordinator/demo/past_captures.h"

#include "common/capture_parts.h"
#include "common/json_fields.h"
#include "common/memory.h"
#include "common/random.h"
#include "common/shortlist.h"
#include "coordinator/sim/generation.h"

static const char *const WORDS[] = {
    "air",   "bridge", "carry", "door",  "energy", "field", "green", "house",
    "iron",  "key",    "leaf",  "model", "number", "open",  "paper", "question",
    "river", "spring", "table", "under", "value",  "water", "year",  "zero",
};

static void write_prompt(struct buffer *out, const struct record *record)
{
    struct random random = random_for(1, RANDOM_OWN_WORDS, (uint64_t)record->conversation);
    buffer_format(out,
                  "{\"model\":\"" SIM_MODEL_NAME "\",\"stream\":true,\"max_tokens\":%lld,"
                  "\"stream_options\":{\"include_usage\":true},"
                  "\"messages\":[{\"role\":\"user\",\"content\":\"",
                  (long long)record->asked_output_tokens);
    /* The simulator counts the role as a token. */
    for (int64_t i = 1; i < record->asked_input_tokens; i++)
        buffer_format(out, "%s%s", i > 1 ? " " : "",
                      WORDS[random_below(&random, ARRAY_LENGTH(WORDS))]);
    buffer_append_text(out, "\"}]}");
}

static void set_part(json_t *capture, enum capture_part part, const char *text)
{
    field_set_text(capture, CAPTURE_PARTS[part].key, text);
}

static void set_answer(json_t *capture, const struct record *record)
{
    struct buffer answer = {0};
    for (int64_t i = 0; i < record->output_tokens; i++)
        buffer_append_text(&answer, " word");
    set_part(capture, PART_HEADERS,
             "Content-Type: text/event-stream\nTransfer-Encoding: chunked\n");
    set_part(capture, PART_ANSWER, buffer_text(&answer));
    buffer_fini(&answer);
}

static json_t *make_capture(const struct record *record)
{
    json_t *capture = json_pack("{s[]}", CAPTURE_KEY_CUT);
    struct buffer prompt = {0};
    write_prompt(&prompt, record);
    set_part(capture, PART_PROMPT, prompt.data);
    buffer_fini(&prompt);
    if (record_failed(record)) {
        set_part(capture, PART_HEADERS, "Content-Type: application/json\n");
        set_part(capture, PART_ERROR_BODY, "{\"error\":{\"message\":\"" SIM_FAILURE_MESSAGE "\"}}");
    } else {
        set_answer(capture, record);
    }
    return capture;
}

json_t *past_captures_make(const struct record_list *records)
{
    struct shortlist shortlist = {.is_open_loop = true};
    for (size_t i = 0; i < records->count; i++)
        shortlist_offer(&shortlist, &records->items[i], (int64_t)i);
    json_t *entries = json_array();
    for (size_t i = 0; i < records->count; i++) {
        const struct record *record = &records->items[i];
        if (record_failed(record) || shortlist_has(&shortlist, (int64_t)i))
            json_array_append_new(entries, json_pack("{ss ss so}", "request_id", record->request_id,
                                                     "target", record->target, "capture",
                                                     make_capture(record)));
    }
    return entries;
}
