/* The user's own endpoint: a JSON body from a template, timed to the first byte of the answer.
 *
 * Placeholders are filled inside parsed JSON, so no prompt can break out of its string. */
#include <stdio.h>
#include <string.h>

#include "agent/llm/dialect.h"

static json_t *fill_text(const char *text, const struct llm_request *request)
{
    if (text_equals(text, "{{max_tokens}}"))
        return json_integer(request->output_tokens);
    if (text_equals(text, "{{messages}}"))
        return dialect_messages_with_system(request);
    struct buffer filled = {0};
    struct buffer prompt = {0};
    buffer_append_text(&filled, text);
    /* The prompt last, so that a placeholder inside it stays as it is. */
    char limit[NAME_BYTES];
    snprintf(limit, sizeof limit, "%lld", (long long)request->output_tokens);
    text_replace(&filled, "{{max_tokens}}", limit);
    request_names_fill(&request->names, &filled);
    text_replace(&filled, "{{model}}", request->model);
    if (strstr(filled.data, "{{prompt}}"))
        dialect_append_transcript(&prompt, request);
    text_replace(&filled, "{{prompt}}", buffer_text(&prompt));
    json_t *value = json_string_nocheck(filled.data);
    buffer_fini(&filled);
    buffer_fini(&prompt);
    return value;
}

/* The result shares nothing with the template, which other threads read too. */
static json_t *fill(json_t *template, const struct llm_request *request)
{
    if (json_is_string(template))
        return fill_text(json_string_value(template), request);
    if (!json_is_object(template) && !json_is_array(template))
        return json_copy(template);
    json_t *filled = json_is_object(template) ? json_object() : json_array();
    const char *key = NULL;
    size_t index = 0;
    json_t *member = NULL;
    json_object_foreach (template, key, member)
        json_object_set_new(filled, key, fill(member, request));
    json_array_foreach (template, index, member)
        json_array_append_new(filled, fill(member, request));
    return filled;
}

static json_t *write_body(const struct llm_request *request)
{
    return json_is_object(request->body_template) ? fill(request->body_template, request)
                                                  : json_object();
}

static const struct api API = {
    .name = "raw",
    .key_header = "Authorization: Bearer ",
    .carries = CONTENT_LATE_SYSTEM, /* in {{prompt}}; {{messages}} carries anything */
    .uses_body_template = true,
    .has_opaque_answers = true,
};

const struct dialect RAW_DIALECT = {
    .api = &API,
    .write_body = write_body,
};
