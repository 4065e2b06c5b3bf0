#include "coordinator/import/prompt_draft.h"

#include <string.h>

#include "common/json_fields.h"
#include "common/memory.h"
#include "coordinator/import/cell.h"
#include "coordinator/import/chat_tools.h"
#include "coordinator/import/prompt_expect.h"
#include "coordinator/import/prompt_file.h"
#include "coordinator/import/prompt_text.h"

static const char *const SYSTEM_COLUMNS[] = {"system",       "systemprompt", "systeminstruction",
                                             "instructions", "prefix",       NULL};
static const char *const TOOL_COLUMNS[] = {"tools", "functions", "tooldefinitions", NULL};
static const char *const OUTPUT_COLUMNS[] = {
    "outputtokens", "outputtokenscount",   "completiontokenscount", "outputlength", "outputlen",
    "maxtokens",    "maxcompletiontokens", "maxoutputtokens",       "maxnewtokens", NULL};

/* Where Gemini and Ollama have the output limit of a request. */
static const char *const OUTPUT_PATHS[] = {"generationConfig.maxOutputTokens",
                                           "generation_config.max_output_tokens",
                                           "options.num_predict"};

static const struct {
    const char *name;
    enum media_kind kind;
} MEDIA_COLUMNS[] = {
    {"image", MEDIA_IMAGE},    {"images", MEDIA_IMAGE},    {"imagefiles", MEDIA_IMAGE},
    {"imageurl", MEDIA_IMAGE}, {"imageurls", MEDIA_IMAGE}, {"imagepath", MEDIA_IMAGE},
    {"picture", MEDIA_IMAGE},  {"photo", MEDIA_IMAGE},     {"img", MEDIA_IMAGE},
    {"audio", MEDIA_AUDIO},    {"audios", MEDIA_AUDIO},    {"audiopath", MEDIA_AUDIO},
    {"video", MEDIA_VIDEO},    {"videos", MEDIA_VIDEO},    {"videopath", MEDIA_VIDEO},
};

json_t *prompt_draft_new_prompt(void)
{
    return json_pack("{s[]}", "turns");
}

size_t prompt_draft_turn_count(const struct prompt_draft *draft)
{
    return json_array_size(json_object_get(draft->prompt, "turns"));
}

json_t *prompt_draft_add_turn(const struct prompt_draft *draft)
{
    json_t *turn = json_array();
    json_array_append_new(json_object_get(draft->prompt, "turns"), turn);
    return turn;
}

void prompt_draft_add_text_turn(const struct prompt_draft *draft, struct span text)
{
    json_array_append_new(prompt_draft_add_turn(draft),
                          json_pack("{ss ss%}", "role", "user", "content", text.data, text.length));
}

bool prompt_draft_add_system(const struct prompt_draft *draft, const json_t *value)
{
    struct buffer joined = {0};
    buffer_append_text(&joined, field_text(draft->prompt, "system"));
    bool is_text = prompt_text_append(&joined, value);
    if (joined.length > 0)
        field_set_text(draft->prompt, "system", joined.data);
    buffer_fini(&joined);
    return is_text;
}

static const char *name_at(const json_t *names, size_t index)
{
    return json_string_value(json_array_get(names, index));
}

bool prompt_draft_take_system(const struct prompt_draft *draft, const struct row *row)
{
    const json_t *names = draft->named->of_role[ROLE_SYSTEM];
    struct row_field *usual = names ? NULL : row_find_any(row, SYSTEM_COLUMNS);
    if (usual && !json_is_number(usual->value) && prompt_draft_add_system(draft, usual->value))
        row_take(row, usual, ROLE_SYSTEM);
    for (size_t i = 0; i < json_array_size(names); i++) {
        const json_t *value = row_take_named(row, name_at(names, i), ROLE_SYSTEM);
        if (value && !prompt_draft_add_system(draft, value))
            return FAIL(draft->converter.error, "`%s` does not hold text", name_at(names, i));
    }
    return true;
}

void prompt_draft_take_tools(const struct prompt_draft *draft, const struct row *row)
{
    struct row_field *tools = row_find_any(row, TOOL_COLUMNS);
    json_t *list = tools ? cell_list_in(tools->value) : NULL;
    if (json_array_size(list) > 0) {
        row_take(row, tools, ROLE_REQUEST_FIELDS);
        chat_set_tools(field_object(draft->prompt, "fields"), list);
    }
    json_decref(list);
    json_t *choice = row_take(row, row_find(row, "toolchoice"), ROLE_REQUEST_FIELDS);
    if (choice)
        chat_set_tool_choice(field_object(draft->prompt, "fields"), choice);
    json_t *format = row_take(row, row_find(row, "responseformat"), ROLE_REQUEST_FIELDS);
    if (format)
        json_object_set(field_object(draft->prompt, "fields"), "response_format", format);
}

static void take_optional_field(const struct prompt_draft *draft, const struct row *row,
                                const char *name)
{
    struct row_field *field = row_find(row, row_normalize_name(name).text);
    if (field && text_equals(field->written_name, name))
        json_object_set(field_object(draft->prompt, OPTIONAL_FIELDS_KEY), name,
                        row_take(row, field, ROLE_STRUCTURE));
}

void prompt_draft_take_optional_fields(const struct prompt_draft *draft, const struct row *row)
{
    if (json_is_string(row_peek_named(row, "reasoning_effort")))
        take_optional_field(draft, row, "reasoning_effort");
    /* OpenAI refuses it without tools. */
    if (json_is_boolean(row_peek_named(row, "parallel_tool_calls")) &&
        field_is_set(json_object_get(draft->prompt, "fields"), "tools"))
        take_optional_field(draft, row, "parallel_tool_calls");
}

void prompt_draft_take_request_fields(const struct prompt_draft *draft, const struct row *request)
{
    static const char *const not_passed_on[] = {
        /* The spec decides these. */
        "model", "stream", "streamoptions", "n",
        /* These would compete with the messages. */
        "messages", "prompt", "input", "text", "system",
        /* Only Gemini has these, and it takes no fields from a prompt. */
        "generationconfig", "toolconfig", "safetysettings", NULL};
    for (size_t i = 0; i < request->count; i++) {
        struct row_field *field = &request->fields[i];
        if (!field->was_taken && row_is_value(field->value) &&
            text_index(not_passed_on, field->name.text) < 0 &&
            text_index(OUTPUT_COLUMNS, field->name.text) < 0)
            json_object_set(field_object(draft->prompt, "fields"), field->written_name,
                            row_take(request, field, ROLE_REQUEST_FIELDS));
    }
}

static bool is_media_column(const char *name)
{
    for (size_t i = 0; i < ARRAY_LENGTH(MEDIA_COLUMNS); i++) {
        if (text_equals(name, MEDIA_COLUMNS[i].name))
            return true;
    }
    return false;
}

/* `"image": false`, or a count of 0, only describes the row. */
static bool is_flag_or_count(const json_t *value)
{
    static const char *const flags[] = {"true", "false", "yes", "no", "none", "0", "1", NULL};
    if (json_is_string(value))
        return text_index(flags, row_normalize_name(json_string_value(value)).text) >= 0;
    return json_is_boolean(value) || json_is_number(value);
}

bool prompt_draft_has_only_media(const struct prompt_draft *draft, const struct row *row)
{
    static const char *const labels[] = {"type", "sessionid", "id", NULL};
    bool has_media = false;
    for (size_t i = 0; i < row->count; i++) {
        const struct row_field *field = &row->fields[i];
        if (field->was_taken || !row_is_value(field->value))
            continue;
        if (is_media_column(field->name.text) && !is_flag_or_count(field->value))
            has_media = true;
        else if (!json_is_number(field->value) && !is_media_column(field->name.text) &&
                 text_index(labels, field->name.text) < 0)
            return false;
    }
    return has_media && !draft->named->of_role[ROLE_MEDIA];
}

static bool attach_media(const struct prompt_draft *draft, size_t turn, json_t *references,
                         enum media_kind kind)
{
    const json_t *messages = json_array_get(json_object_get(draft->prompt, "turns"), turn);
    json_t *message = fields_find(messages, "role", "user");
    struct error *error = draft->converter.error;
    if (!references)
        return true;
    if (!message)
        return FAIL(error, "its image or sound has no message from the user to go with");
    json_t *list = cell_list_in(references);
    bool valid = chat_attach_media(&draft->converter, message, list ? list : references, kind);
    json_decref(list);
    return valid ||
           FAIL(error, "%s; to send only the text, add `fields: {media: []}` under `prompt`",
                error->text);
}

static bool take_media(const struct prompt_draft *draft, const struct row *row, size_t turn)
{
    const json_t *names = draft->named->of_role[ROLE_MEDIA];
    for (size_t i = 0; !names && i < ARRAY_LENGTH(MEDIA_COLUMNS); i++) {
        struct row_field *field = row_find(row, MEDIA_COLUMNS[i].name);
        if (!field || is_flag_or_count(field->value))
            continue;
        if (!attach_media(draft, turn, row_take(row, field, ROLE_MEDIA), MEDIA_COLUMNS[i].kind))
            return false;
    }
    for (size_t i = 0; i < json_array_size(names); i++) {
        json_t *value = row_take_named(row, name_at(names, i), ROLE_MEDIA);
        if (!attach_media(draft, turn, value, MEDIA_IMAGE))
            return false;
    }
    return true;
}

/* Words such as "long" or "100-200 words", and -1 for no limit, are not meant as a count. */
static bool is_meant_as_count(const json_t *value)
{
    const char *text = json_string_value(value);
    if (!text)
        return json_is_number(value) && json_number_value(value) >= 0;
    double number = 0;
    if (csv_number(text, &(struct number_style){0}, true, &number))
        return number >= 0;
    return strpbrk(text, "0123456789") && !text[strspn(text, "0123456789., ")];
}

static const json_t *take_output_value(const struct prompt_draft *draft, const struct row *row)
{
    const json_t *names = draft->named->of_role[ROLE_OUTPUT_TOKENS];
    if (names)
        return name_at(names, 0) ? row_take_named(row, name_at(names, 0), ROLE_OUTPUT_TOKENS)
                                 : NULL;
    struct row_field *field = row_find_any(row, OUTPUT_COLUMNS);
    if (field && is_meant_as_count(field->value))
        return row_take(row, field, ROLE_OUTPUT_TOKENS);
    for (size_t i = 0; i < ARRAY_LENGTH(OUTPUT_PATHS); i++) {
        if (is_meant_as_count(row_peek_named(row, OUTPUT_PATHS[i])))
            return row_take_named(row, OUTPUT_PATHS[i], ROLE_OUTPUT_TOKENS);
    }
    return NULL;
}

json_t *prompt_draft_output_lengths(json_t *prompt, size_t count)
{
    if (!field_is_set(prompt, "output_tokens"))
        json_object_set_new(prompt, "output_tokens", json_array());
    json_t *lengths = json_object_get(prompt, "output_tokens");
    while (json_array_size(lengths) < count)
        json_array_append_new(lengths, json_integer(0));
    return lengths;
}

static bool take_output_tokens(const struct prompt_draft *draft, const struct row *row, size_t turn)
{
    const json_t *value = take_output_value(draft, row);
    int32_t tokens = 0;
    if (!value)
        return true;
    if (!cell_read_tokens(value, "the output length", draft->number_style, &tokens,
                          draft->converter.error))
        return FAIL(draft->converter.error,
                    "%s; to leave it out, add `fields: {output_tokens: []}` under `prompt`",
                    draft->converter.error->text);
    json_t *lengths = prompt_draft_output_lengths(draft->prompt, prompt_draft_turn_count(draft));
    for (size_t i = turn; i < json_array_size(lengths); i++) {
        if (json_integer_value(json_array_get(lengths, i)) == 0)
            json_array_set_new(lengths, i, json_integer(tokens));
    }
    return true;
}

bool prompt_draft_take_turn_details(const struct prompt_draft *draft, const struct row *row,
                                    size_t turn)
{
    return take_media(draft, row, turn) && take_output_tokens(draft, row, turn) &&
           prompt_expect_take(draft, row);
}
