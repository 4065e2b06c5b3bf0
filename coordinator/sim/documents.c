#include "coordinator/sim/documents.h"

#include "common/json_fields.h"
#include "coordinator/sim/generation.h"

enum {
    DIMENSIONS = 16
};

int64_t sim_documents_append(struct buffer *prompt, const json_t *request, enum call_kind kind)
{
    const json_t *texts = json_object_get(request, kind == CALL_RERANK ? "documents" : "input");
    if (json_is_string(texts)) {
        buffer_append_text(prompt, json_string_value(texts));
        return 1;
    }
    size_t i = 0;
    const json_t *text = NULL;
    json_array_foreach (texts, i, text) {
        buffer_format(prompt, " %s %s", field_text(request, "query"),
                      json_is_string(text) ? json_string_value(text) : field_text(text, "text"));
    }
    return (int64_t)json_array_size(texts);
}

static void write_result(struct buffer *out, enum call_kind kind, int64_t index)
{
    buffer_format(out, "%s{\"index\":%lld,", index > 0 ? "," : "", (long long)index);
    if (kind == CALL_RERANK) {
        buffer_format(out, "\"relevance_score\":%g}", 1 / (double)(index + 2));
        return;
    }
    buffer_append_text(out, "\"embedding\":[");
    for (int i = 0; i < DIMENSIONS; i++)
        buffer_append_text(out, i > 0 ? ",0.25" : "0.25");
    buffer_append_text(out, "]}");
}

void sim_documents_write_answer(struct buffer *out, enum call_kind kind, int64_t documents,
                                int64_t input_tokens)
{
    buffer_format(out, "{\"model\":\"" SIM_MODEL_NAME "\",\"%s\":[",
                  kind == CALL_RERANK ? "results" : "data");
    for (int64_t i = 0; i < documents; i++)
        write_result(out, kind, i);
    buffer_format(out, "],\"usage\":{\"prompt_tokens\":%lld,\"total_tokens\":%lld}}",
                  (long long)input_tokens, (long long)input_tokens);
}
