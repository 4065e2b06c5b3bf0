/* Compiles `load.trace`: a path, or a mapping with the path and how to read the file. */
#include <string.h>

#include "common/json_fields.h"
#include "common/plan/packed_trace.h"
#include "coordinator/import/trace_file.h"
#include "coordinator/spec/compile.h"
#include "coordinator/spec/input_files.h"

static bool read_mapping(const struct section *trace, json_t *storage,
                         struct trace_options *options)
{
    if (!key_check_mapping(trace, KEY_LOAD_TRACE))
        return false;
    if (!key_is_set(trace, KEY_TRACE_FILE))
        return REFUSE(trace, NULL, "it needs the trace's `file`");
    return key_read_text(trace, KEY_TRACE_TIME_UNIT, &options->time_unit) &&
           key_read_count(trace, KEY_TRACE_BLOCK_SIZE, &options->block_tokens) &&
           input_files_read_fields(trace, KEY_TRACE_FIELDS, storage, &options->named);
}

static void write_facts(struct spec *spec, const char *path, double speed,
                        const struct trace_facts *facts)
{
    json_t *load = json_object_get(spec->plan, "load");
    field_set_text(load, "arrival", "trace");
    field_set_text(load, "trace", basename(path));
    field_set_number(load, "speed", speed);
    field_set_integer(load, "trace_rows", facts->rows);
    field_set_integer(load, "trace_span_ns", facts->span_ns);
    if (facts->block_tokens != TRACE_BLOCK_TOKENS)
        field_set_integer(load, "block_tokens", facts->block_tokens);
    spec->file_lengths = (struct file_lengths){.given = facts->rows - facts->rows_without_length,
                                               .missing = facts->rows_without_length};
}

/* `key` names the file, and stands in `parent`. */
static bool read_file(struct spec *spec, const struct section *parent, enum spec_key key,
                      const struct trace_options *options)
{
    struct text_file *file = section_open_file(parent, key_name(key), MAX_TRACE_FILE_BYTES);
    if (!file)
        return false;
    struct trace_facts facts;
    struct buffer packed = {0};
    bool valid = trace_file_read(file, options, &packed, &facts, parent->error);
    spec->attachment = attachment_of_trace(&packed);
    if (valid)
        write_facts(spec, text_file_name(file), options->speed, &facts);
    section_close_file(parent, key_name(key), file);
    if (valid)
        input_files_note(spec, parent, key, &facts.reading);
    reading_fini(&facts.reading);
    return valid;
}

bool compile_trace(struct spec *spec, const struct section *root)
{
    static const enum spec_key arrival_keys[] = {KEY_LOAD_RATE, KEY_LOAD_ARRIVAL,
                                                 KEY_LOAD_BURSTINESS, KEY_LOAD_STAGES, KEY_NONE};
    struct section load = key_section(root, KEY_LOAD);
    struct section trace = key_section(&load, KEY_LOAD_TRACE);
    struct section output = key_section(root, KEY_OUTPUT);
    enum spec_key conflicting = key_first_set(&load, arrival_keys);
    if (conflicting != KEY_NONE)
        return REFUSE_KEY(&load, conflicting,
                          "a trace gives the arrivals; `speed` changes its rate");
    struct trace_options options = {
        .has_output_limit = key_is_set(&output, KEY_OUTPUT_TOKENS),
        .default_output_tokens = (int32_t)key_default_count(KEY_OUTPUT_TOKENS),
    };
    if (!key_read_number(&load, KEY_LOAD_SPEED, &options.speed))
        return false;
    if (!json_is_object(trace.value))
        return read_file(spec, &load, KEY_LOAD_TRACE, &options);
    json_t *storage = json_array();
    bool valid = read_mapping(&trace, storage, &options) &&
                 read_file(spec, &trace, KEY_TRACE_FILE, &options);
    json_decref(storage);
    return valid;
}
