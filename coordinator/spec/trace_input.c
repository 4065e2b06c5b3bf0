#include "coordinator/spec/trace_input.h"

#include "coordinator/import/conversation_trace.h"
#include "coordinator/spec/call_kind.h"
#include "coordinator/spec/input_files.h"

struct trace_place trace_input_place(const struct section *root)
{
    struct section load = key_section(root, KEY_LOAD);
    struct section trace = key_section(&load, KEY_LOAD_TRACE);
    if (json_is_object(trace.value))
        return (struct trace_place){trace, KEY_TRACE_FILE};
    return (struct trace_place){load, KEY_LOAD_TRACE};
}

static bool read_from(const struct section *trace, struct trace_from *from)
{
    const char *text = NULL;
    struct error problem;
    if (!section_text(trace, key_name(KEY_TRACE_FROM), &text))
        return false;
    return !text || trace_from_parse(text, from, &problem) ||
           REFUSE_KEY(trace, KEY_TRACE_FROM, "%s", problem.text);
}

static bool read_max_idle(const struct section *trace, int64_t *max_idle_ns)
{
    if (!key_read_duration(trace, KEY_TRACE_MAX_IDLE, max_idle_ns))
        return false;
    /* To the readers, 0 means that nothing is cut. A nanosecond cuts every pause to none. */
    if (key_is_set(trace, KEY_TRACE_MAX_IDLE) && *max_idle_ns == 0)
        *max_idle_ns = 1;
    return true;
}

/* Naming a column of prompts asks for them to be sent, unless `content` says otherwise. */
static bool read_content(const struct section *trace, struct trace_options *options)
{
    options->sends_content = options->named.of_role[ROLE_PROMPT] != NULL;
    if (!key_is_set(trace, KEY_TRACE_CONTENT))
        return true;
    if (!key_read_boolean(trace, KEY_TRACE_CONTENT, &options->sends_content))
        return false;
    options->forbids_content = !options->sends_content;
    return true;
}

static bool read_mapping(const struct section *trace, json_t *storage,
                         struct trace_options *options)
{
    if (!key_check_mapping(trace, KEY_LOAD_TRACE))
        return false;
    if (!key_is_set(trace, KEY_TRACE_FILE))
        return REFUSE(trace, NULL, "it needs the trace's `file`");
    return key_read_text(trace, KEY_TRACE_TIME_UNIT, &options->time_unit) &&
           key_read_count(trace, KEY_TRACE_BLOCK_SIZE, &options->block_tokens) &&
           read_max_idle(trace, &options->max_idle_ns) && read_from(trace, &options->from) &&
           input_files_read_fields(trace, KEY_TRACE_FIELDS, storage, &options->named) &&
           read_content(trace, options);
}

/* The options borrow from `storage`, an array. */
static bool read_options(const struct section *root, json_t *storage, struct trace_options *options)
{
    struct section load = key_section(root, KEY_LOAD);
    struct section trace = key_section(&load, KEY_LOAD_TRACE);
    struct section output = key_section(root, KEY_OUTPUT);
    struct section prompt = key_section(root, KEY_PROMPT);
    options->has_prompt_length = key_is_set(&prompt, KEY_PROMPT_TOKENS);
    options->has_output_limit =
        key_is_set(&output, KEY_OUTPUT_TOKENS) || spec_call_kind(root->document) != CALL_GENERATION;
    options->default_output_tokens = (int32_t)key_default_count(KEY_OUTPUT_TOKENS);
    return !json_is_object(trace.value) || read_mapping(&trace, storage, options);
}

static bool names_columns(const struct trace_place *place)
{
    return place->key == KEY_TRACE_FILE && key_is_set(&place->parent, KEY_TRACE_FIELDS);
}

/* With `fields`, the spec says what the columns mean, whatever format they may look like. */
static bool read_file(const struct trace_place *place, const struct trace_options *options,
                      struct buffer *packed, struct trace_facts *facts)
{
    const char *key = key_name(place->key);
    struct error *error = place->parent.error;
    const struct conversation_format *format = NULL;
    struct text_file *file = section_open_file(&place->parent, key, MAX_TRACE_FILE_BYTES);
    bool valid = file && (names_columns(place) || conversation_trace_detect(file, &format, error));
    if (valid && format)
        valid = conversation_trace_read(format, file, options, packed, facts, error);
    else if (valid)
        valid = trace_file_read(file, options, packed, facts, error);
    section_close_file(&place->parent, key, file);
    return valid;
}

static bool read_file_or_folder(const struct trace_place *place,
                                const struct trace_options *options, struct buffer *packed,
                                struct trace_facts *facts)
{
    struct buffer folder = {0};
    bool valid = false;
    if (!section_names_folder(&place->parent, key_name(place->key), &folder))
        valid = read_file(place, options, packed, facts);
    else if (names_columns(place))
        valid = REFUSE_KEY(&place->parent, KEY_TRACE_FIELDS,
                           "a folder holds WEKA traces, whose fields are known");
    else
        valid = conversation_trace_read_folder(folder.data, options, packed, facts,
                                               place->parent.error);
    buffer_fini(&folder);
    return valid;
}

bool trace_input_read(const struct section *root, double speed, struct buffer *packed,
                      struct trace_facts *facts)
{
    struct trace_place place = trace_input_place(root);
    struct trace_options options = {.speed = speed};
    json_t *storage = json_array();
    *facts = (struct trace_facts){0};
    bool valid = read_options(root, storage, &options) &&
                 read_file_or_folder(&place, &options, packed, facts);
    json_decref(storage);
    return valid;
}

void kept_trace_fini(struct kept_trace *trace)
{
    attachment_release(trace->attachment);
    json_decref(trace->account);
    *trace = (struct kept_trace){0};
}
