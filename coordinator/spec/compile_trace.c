/* Compiles `load.trace`: a path, or a mapping with the path and how to read the file. */
#include <glib.h>

#include "common/json_fields.h"
#include "common/plan/packed_trace.h"
#include "coordinator/spec/compile.h"
#include "coordinator/spec/input_files.h"
#include "coordinator/spec/trace_input.h"

static json_t *last_file_of(const struct spec *spec)
{
    json_t *files = json_object_get(spec->plan, "files");
    return json_array_get(files, json_array_size(files) - 1);
}

/* A folder's path may end with a slash. */
static void name_file(json_t *account, const struct trace_place *place)
{
    const char *path = "";
    char clean[PATH_BYTES];
    key_read_text(&place->parent, place->key, &path);
    char *name = g_path_get_basename(path);
    text_clean(clean, sizeof clean, name);
    field_set_text(account, "name", clean);
    g_free(name);
}

static bool read_trace(struct spec *spec, const struct section *root, double speed,
                       struct kept_trace *trace)
{
    struct trace_place place = trace_input_place(root);
    struct buffer packed = {0};
    bool valid = trace_input_read(root, speed, &packed, &trace->facts);
    if (valid) {
        input_files_note(spec, &place.parent, place.key, &trace->facts.reading);
        name_file(last_file_of(spec), &place);
        trace->account = json_deep_copy(last_file_of(spec));
        trace->attachment = attachment_of_trace(&packed);
    }
    reading_fini(&trace->facts.reading);
    buffer_fini(&packed);
    return valid;
}

static void note_kept_trace(struct spec *spec, const struct kept_trace *trace)
{
    if (!field_is_set(spec->plan, "files"))
        json_object_set_new(spec->plan, "files", json_array());
    json_array_append_new(json_object_get(spec->plan, "files"), json_deep_copy(trace->account));
}

static void write_script_facts(json_t *load, const struct script_facts *scripts)
{
    field_set_integer(load, "conversations", scripts->conversations);
    if (scripts->shares_blocks)
        field_set_flag(load, "shares_blocks", true);
    if (scripts->requests_with_content > 0)
        field_set_flag(load, "has_content", true);
}

static void write_facts(struct spec *spec, const struct kept_trace *trace, double speed)
{
    const struct trace_facts *facts = &trace->facts;
    json_t *load = json_object_get(spec->plan, "load");
    field_set_text(load, "trace", field_text(trace->account, "name"));
    field_set_number(load, "speed", speed);
    field_set_integer(load, "trace_rows", facts->rows);
    field_set_integer(load, "trace_span_ns", facts->span_ns);
    if (facts->block_tokens != TRACE_BLOCK_TOKENS)
        field_set_integer(load, "block_tokens", facts->block_tokens);
    if (facts->scripts.conversations > 0)
        write_script_facts(load, &facts->scripts);
    spec->attachment = attachment_share(trace->attachment);
    spec->file_lengths = (struct file_lengths){.given = facts->rows - facts->rows_without_length,
                                               .missing = facts->rows_without_length};
}

/* Otherwise the spec's concurrency, rate or stages say when a conversation begins. */
static bool gives_arrivals(const struct section *load, const struct script_facts *scripts)
{
    static const enum spec_key level_keys[] = {KEY_LOAD_CONCURRENCY, KEY_LOAD_RATE, KEY_LOAD_STAGES,
                                               KEY_NONE};
    if (scripts->conversations == 0 || scripts->is_log)
        return true;
    return scripts->has_start_times && key_first_set(load, level_keys) == KEY_NONE;
}

static bool compile_arrivals(const struct section *load, const struct script_facts *scripts,
                             json_t *plan_load)
{
    static const enum spec_key arrival_keys[] = {KEY_LOAD_RATE, KEY_LOAD_ARRIVAL,
                                                 KEY_LOAD_BURSTINESS, KEY_LOAD_STAGES, KEY_NONE};
    if (!gives_arrivals(load, scripts))
        return true;
    enum spec_key conflicting = key_first_set(load, arrival_keys);
    if (conflicting != KEY_NONE)
        return REFUSE_KEY(load, conflicting,
                          "a trace gives the arrivals; `speed` changes its rate");
    field_set_text(plan_load, "arrival", "trace");
    return true;
}

static bool compile_start(const struct section *load, const struct script_facts *scripts,
                          json_t *plan_load)
{
    struct section trace = key_section(load, KEY_LOAD_TRACE);
    const char *start = "";
    if (!json_is_object(trace.value) || !key_is_set(&trace, KEY_TRACE_START))
        return true;
    if (!key_read_text(&trace, KEY_TRACE_START, &start))
        return false;
    if (scripts->conversations == 0)
        return REFUSE_KEY(
            &trace, KEY_TRACE_START,
            "it goes with a trace of conversations, and this one has single requests");
    if (!text_equals(start, "middle"))
        return true;
    if (gives_arrivals(load, scripts))
        return REFUSE_KEY(&trace, KEY_TRACE_START,
                          "this trace is replayed at its own times; `from` starts later in it");
    field_set_text(plan_load, "start", start);
    return true;
}

/* Recorded conversations have their own pauses, and their own lengths or messages. */
static bool check_prompt_keys(const struct section *root, const struct script_facts *scripts)
{
    struct section prompt = key_section(root, KEY_PROMPT);
    if (scripts->requests_with_content > 0 && key_is_set(&prompt, KEY_PROMPT_TOKENS))
        return REFUSE_KEY(&prompt, KEY_PROMPT_TOKENS, "the trace's own messages are sent");
    if (scripts->conversations > 0 && key_is_set(&prompt, KEY_PROMPT_THINK_TIME))
        return REFUSE_KEY(&prompt, KEY_PROMPT_THINK_TIME,
                          "the trace gives the pauses; `speed` and `max_idle` shorten them");
    return true;
}

static bool compile_read_trace(struct spec *spec, const struct section *root, double speed,
                               const struct kept_trace *trace)
{
    const struct script_facts *scripts = &trace->facts.scripts;
    struct section load = key_section(root, KEY_LOAD);
    json_t *plan_load = json_object_get(spec->plan, "load");
    write_facts(spec, trace, speed);
    return compile_arrivals(&load, scripts, plan_load) &&
           compile_start(&load, scripts, plan_load) && check_prompt_keys(root, scripts);
}

bool compile_trace(struct spec *spec, const struct section *root)
{
    struct section load = key_section(root, KEY_LOAD);
    double speed = 1;
    if (!key_read_number(&load, KEY_LOAD_SPEED, &speed))
        return false;
    struct kept_trace own = {0};
    struct kept_trace *trace = root->document->kept_trace ? root->document->kept_trace : &own;
    if (trace->attachment)
        note_kept_trace(spec, trace);
    bool valid = (trace->attachment || read_trace(spec, root, speed, trace)) &&
                 compile_read_trace(spec, root, speed, trace);
    kept_trace_fini(&own);
    return valid;
}
