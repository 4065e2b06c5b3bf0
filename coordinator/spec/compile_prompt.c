/* Compiles `prompt` and `output`. */
#include <string.h>

#include "common/json_fields.h"
#include "common/plan/distribution.h"
#include "coordinator/import/prompt_file.h"
#include "coordinator/spec/compile.h"
#include "coordinator/spec/input_files.h"

static bool replays_trace(const struct spec *spec)
{
    return field_is_set(json_object_get(spec->plan, "load"), "trace");
}

static bool compile_text(struct spec *spec, const struct section *section, json_t *prompt)
{
    const char *text = "";
    if (!key_read_text(section, KEY_PROMPT_TEXT, &text))
        return false;
    if (span_trimmed(span_of(text)).length == 0)
        return REFUSE_KEY(section, KEY_PROMPT_TEXT, "the prompt is empty");
    spec->attachment = prompt_file_of_text(text);
    field_set_integer(prompt, "given", 1);
    return true;
}

static void write_file_facts(struct spec *spec, const char *path, const struct prompt_facts *facts,
                             json_t *prompt)
{
    field_set_text(prompt, "file", basename(path));
    field_set_integer(prompt, "given", facts->prompts);
    field_set_integer(prompt, "skipped", facts->skipped);
    if (facts->in_histories > 0)
        field_set_integer(prompt, "in_histories", facts->in_histories);
    /* For reports. It stands outside the prompt, by which runs of any version are told alike. */
    if (facts->turns == facts->prompts)
        field_set_flag(spec->plan, "single_turns", true);
    spec->has_optional_fields = facts->has_optional_fields;
    spec->file_lengths = (struct file_lengths){.given = facts->turns - facts->turns_without_length,
                                               .missing = facts->turns_without_length};
}

static void read_file(struct read_prompts *read, const struct section *section,
                      struct text_file *file, int64_t turns)
{
    struct prompt_facts *facts = &read->facts;
    read_prompts_fini(read);
    read->prompts = input_files_read_prompts(section, file, NULL, facts);
    if (turns > 1 && facts->has_single_turns && facts->settings_differ)
        reading_remark(&facts->reading,
                       "rows that `turns` makes later turns are sent with the first row's system "
                       "prompt and request fields, and not their own");
}

static bool compile_file(struct spec *spec, const struct section *section, json_t *prompt)
{
    const char *name = key_name(KEY_PROMPT_FILE);
    struct text_file *file = section_open_file(section, name, MAX_PROMPT_FILE_BYTES);
    if (!file)
        return false;
    struct read_prompts own = {0};
    struct read_prompts *sent = section->document->sent_prompts;
    struct read_prompts *read = sent ? sent : &own;
    if (!read->prompts)
        read_file(read, section, file, field_integer(prompt, "turns"));
    spec->attachment = attachment_share(read->prompts);
    bool valid = spec->attachment != NULL;
    if (valid)
        write_file_facts(spec, text_file_name(file), &read->facts, prompt);
    section_close_file(section, name, file);
    if (valid)
        input_files_note(spec, section, KEY_PROMPT_FILE, &read->facts.reading);
    read_prompts_fini(&own);
    return valid;
}

/* Where the prompts come from: random words, one text, or a file. */
static bool compile_source(struct spec *spec, const struct section *section, json_t *prompt)
{
    static const enum spec_key not_with_trace[] = {KEY_PROMPT_TEXT, KEY_PROMPT_FILE,
                                                   KEY_PROMPT_TURNS, KEY_PROMPT_PREFIX, KEY_NONE};
    if (!key_check_alternatives(section, KEY_PROMPT_TOKENS))
        return false;
    enum spec_key conflicting = key_first_set(section, not_with_trace);
    if (replays_trace(spec) && conflicting == KEY_PROMPT_FILE)
        return REFUSE_KEY(section, conflicting,
                          "a trace gives each request's whole prompt; to send a log's own text, "
                          "write `load: {trace: {file: FILE, content: true}}`");
    if (replays_trace(spec) && conflicting != KEY_NONE)
        return REFUSE_KEY(section, conflicting,
                          "a trace gives each request's whole prompt, as a length");
    if (key_is_set(section, KEY_PROMPT_FIELDS) && !key_is_set(section, KEY_PROMPT_FILE))
        return REFUSE_KEY(section, KEY_PROMPT_FIELDS,
                          "it goes with a prompt `file`; a trace has `fields` of its own");
    if (key_is_set(section, KEY_PROMPT_TEXT))
        return compile_text(spec, section, prompt);
    if (key_is_set(section, KEY_PROMPT_FILE))
        return compile_file(spec, section, prompt);
    if (replays_trace(spec) && !key_is_set(section, KEY_PROMPT_TOKENS))
        return true;
    /* `file:` without its path must not quietly mean random words. */
    if (!key_is_set(section, KEY_PROMPT_TOKENS) &&
        (!section_expect_value(section, key_name(KEY_PROMPT_TEXT)) ||
         !section_expect_value(section, key_name(KEY_PROMPT_FILE))))
        return false;
    return compile_length(section, KEY_PROMPT_TOKENS, field_object(prompt, "tokens"));
}

/* The system prompt may stand under `prompt` or under its `prefix`, as a text or in a file. */
static bool compile_system(struct spec *spec, const struct section *section, enum spec_key text_key,
                           enum spec_key file_key)
{
    json_t *prompt = json_object_get(spec->plan, "prompt");
    const char *text = "";
    struct buffer content = {0};
    bool valid =
        key_check_alternatives(section, text_key) && key_read_text(section, text_key, &text);
    if (valid && key_is_set(section, file_key))
        valid = section_read_file(section, key_name(file_key), MAX_SPEC_BYTES, &content);
    if (valid)
        input_files_note(spec, section, file_key, NULL);
    struct span system = content.data ? span_trimmed(buffer_span(&content)) : span_of(text);
    if (system.length > 0 && field_is_set(prompt, "system"))
        valid = REFUSE(section, NULL, "the system prompt is given twice");
    if (system.length > 0)
        json_object_set_new(prompt, "system", json_stringn(system.data, system.length));
    buffer_fini(&content);
    return valid;
}

/* `prefix` is a number of tokens, or a mapping. */
static bool compile_prefix(struct spec *spec, const struct section *prefix, json_t *prompt)
{
    int64_t tokens = 0;
    int64_t groups = key_default_count(KEY_PREFIX_GROUPS);
    if (!json_is_object(prefix->value)) {
        if (!section_count(prefix, NULL, 0, MAX_TOKENS, &tokens))
            return false;
    } else if (!key_check_mapping(prefix, KEY_PROMPT_PREFIX) ||
               !compile_system(spec, prefix, KEY_PREFIX_SYSTEM, KEY_PREFIX_SYSTEM_FILE) ||
               !key_read_count(prefix, KEY_PREFIX_TOKENS, &tokens) ||
               !key_read_count(prefix, KEY_PREFIX_GROUPS, &groups)) {
        return false;
    }
    if (groups > 1 && tokens == 0)
        return REFUSE_KEY(prefix, KEY_PREFIX_GROUPS, "groups need `tokens`, each one's length");
    field_set_integer(prompt, "prefix_tokens", tokens);
    field_set_integer(prompt, "prefix_groups", groups);
    return true;
}

bool compile_prompt(struct spec *spec, const struct section *root)
{
    struct section section = key_section(root, KEY_PROMPT);
    struct section prefix = key_section(&section, KEY_PROMPT_PREFIX);
    json_t *prompt = field_object(spec->plan, "prompt");
    const char *cache = "";
    int64_t turns = 0;
    if (!key_check_mapping(&section, KEY_PROMPT) ||
        !key_read_text(&section, KEY_PROMPT_CACHE, &cache) ||
        !key_read_count(&section, KEY_PROMPT_TURNS, &turns))
        return false;
    /* In the plan, 0 means as many turns as each conversation in the file has. */
    if (key_is_set(&section, KEY_PROMPT_FILE) && !key_is_set(&section, KEY_PROMPT_TURNS))
        turns = 0;
    field_set_text(prompt, "cache", cache);
    field_set_integer(prompt, "turns", turns);
    return compile_think_time(&section, prompt) &&
           compile_system(spec, &section, KEY_PROMPT_SYSTEM, KEY_PROMPT_SYSTEM_FILE) &&
           compile_prefix(spec, &prefix, prompt) && compile_source(spec, &section, prompt) &&
           compile_images(spec, &section);
}

static bool compile_hang_up(const struct section *hang_up, json_t *output)
{
    double share = 0;
    if (!hang_up->value)
        return true;
    if (!key_check_mapping(hang_up, KEY_OUTPUT_HANG_UP) ||
        !key_read_share(hang_up, KEY_HANG_UP_SHARE, &share))
        return false;
    if (!key_is_set(hang_up, KEY_HANG_UP_SHARE) || !key_is_set(hang_up, KEY_HANG_UP_AFTER))
        return REFUSE(hang_up, NULL,
                      "it needs the `share` of users who hang up, and `after` how many tokens");
    field_set_number(output, "hang_up_share", share);
    return compile_length(hang_up, KEY_HANG_UP_AFTER, field_object(output, "hang_up_after"));
}

bool compile_output(struct spec *spec, const struct section *root)
{
    struct section section = key_section(root, KEY_OUTPUT);
    struct section hang_up = key_section(&section, KEY_OUTPUT_HANG_UP);
    json_t *output = field_object(spec->plan, "output");
    bool exact = false;
    if (!key_check_mapping(&section, KEY_OUTPUT) ||
        !key_read_boolean(&section, KEY_OUTPUT_EXACT, &exact) || !compile_hang_up(&hang_up, output))
        return false;
    field_set_flag(output, "exact", exact);
    if (key_is_set(&section, KEY_OUTPUT_TOKENS) || spec->file_lengths.given == 0)
        return compile_length(&section, KEY_OUTPUT_TOKENS, field_object(output, "tokens"));
    /* A plan without `tokens` follows the file's lengths. */
    if (spec->file_lengths.missing > 0)
        field_set_integer(output, "default_tokens", key_default_count(KEY_OUTPUT_TOKENS));
    return true;
}
