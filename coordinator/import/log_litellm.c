#include "coordinator/import/log_litellm.h"

#include <string.h>
#include <strings.h>

#include "common/json_fields.h"
#include "coordinator/import/cell.h"

static const char *const CONVERSATION_COLUMNS[] = {"sessionid", "traceid", NULL};

bool log_litellm_has_columns(const struct row *row)
{
    return row_has_column(row, "calltype") && row_has_column(row, "starttime") &&
           row_has_column(row, "prompttokens");
}

/* An asynchronous call has an "a" in front. */
bool log_litellm_is_chat_call(const char *name)
{
    static const char *const names[] = {
        "chat",      "completion",        "textcompletion",        "generatecontent",
        "responses", "anthropicmessages", "generatecontentstream", NULL};
    struct normalized_name normalized = row_normalize_name(name);
    return text_index(names, normalized.text) >= 0 ||
           (normalized.text[0] == 'a' && text_index(names, normalized.text + 1) >= 0);
}

static const json_t *value_in(const struct row *row, const char *column)
{
    const struct row_field *field = row_find(row, column);
    return field ? field->value : NULL;
}

static const char *text_in(const struct row *row, const char *column)
{
    const char *text = json_string_value(value_in(row, column));
    return text ? text : "";
}

/* LiteLLM writes 0 for a count that it does not have. */
static bool has_count(const struct row *row, const char *column, struct number_style *style)
{
    const json_t *value = value_in(row, column);
    double number = 0;
    return value && (!cell_read_number(value, style, true, &number) || number != 0);
}

/* A call that is passed through, or whose type was not logged, shows its kind by its answer. */
static bool is_chat_row(const struct row *row, struct number_style *style)
{
    const char *type = text_in(row, "calltype");
    if (!type[0] || strstr(type, "pass_through") || strstr(type, "passthrough"))
        return has_count(row, "completiontokens", style);
    return log_litellm_is_chat_call(type);
}

bool log_litellm_leaves_out(const struct row *row, struct number_style *style,
                            struct litellm_counts *counts)
{
    if (!log_litellm_has_columns(row))
        return false;
    if (text_equals(text_in(row, "status"), "failure") && !has_count(row, "prompttokens", style))
        counts->failures++;
    else if (!is_chat_row(row, style))
        counts->other_calls++;
    else if (json_is_true(value_in(row, "cachehit")) ||
             strcasecmp(text_in(row, "cachehit"), "true") == 0)
        counts->cache_hits++;
    else
        return false;
    return true;
}

static bool take_count(const struct row *row, const char *column, enum field_role role,
                       struct number_style *style, int32_t *tokens, struct error *error)
{
    struct row_field *field = has_count(row, column, style) ? row_find(row, column) : NULL;
    return !field ||
           cell_read_tokens(row_take(row, field, role), field->written_name, style, tokens, error);
}

static void look_for_cut(void *is_cut, struct span text, size_t bytes)
{
    (void)bytes;
    *(bool *)is_cut |=
        strstr(text.data, "litellm_truncated") || strstr(text.data, "truncated by litellm");
}

/* The spend logs keep `messages` empty, and may have the whole request instead. */
static void take_prompt(const struct row *row, struct log_prompt *prompt)
{
    static const char *const columns[] = {"messages", "proxyserverrequest", NULL};
    for (const char *const *column = columns; *column && !log_prompt_has_text(prompt); column++) {
        struct row_field *field = row_find(row, *column);
        log_prompt_add(prompt, field ? field->value : NULL);
        if (log_prompt_has_text(prompt))
            row_take(row, field, ROLE_PROMPT);
    }
    json_t *parameters = log_value_parsed((json_t *)value_in(row, "modelparameters"));
    log_prompt_set_fields(prompt, parameters);
    json_decref(parameters);
}

bool log_litellm_take(const struct row *row, struct number_style *style,
                      struct trace_request *request, struct litellm_counts *counts,
                      struct error *error)
{
    request->time = row_take(row, row_find(row, "starttime"), ROLE_TIME);
    request->time_name = "startTime";
    request->conversation = trace_entries_hash_id(
        row_take(row, row_find_any(row, CONVERSATION_COLUMNS), ROLE_CONVERSATION));
    request->has_trace_id = true;
    take_prompt(row, &request->prompt);
    bool is_cut = false;
    log_prompt_visit(&request->prompt, &(struct text_visitor){look_for_cut, &is_cut});
    counts->cut_prompts += is_cut;
    return take_count(row, "prompttokens", ROLE_INPUT_TOKENS, style, &request->input_tokens,
                      error) &&
           take_count(row, "completiontokens", ROLE_OUTPUT_TOKENS, style, &request->output_tokens,
                      error);
}

void log_litellm_remark(const struct litellm_counts *counts, struct reading *reading)
{
    reading_remark_count(reading, "calls that are not chat, left out", counts->other_calls);
    reading_remark_count(reading, "answers from the gateway's cache, left out", counts->cache_hits);
    reading_remark_count(reading, "failures without lengths, left out", counts->failures);
    reading_remark_count(reading, "prompts whose text LiteLLM cut short", counts->cut_prompts);
}
