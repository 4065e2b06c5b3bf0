#include "coordinator/spec/bundle.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/json_fields.h"
#include "common/memory.h"
#include "coordinator/import/trace_transfer.h"
#include "coordinator/spec/input_files.h"
#include "coordinator/spec/trace_input.h"

static size_t size_of_file(const char *path, const json_t *text)
{
    size_t length = json_string_length(text);
    if (text_starts_with(path, MEDIA_PATH_PREFIX))
        return length / 4 * 3;
    /* Reading a file adds the last line end, if it has none. */
    return length > 0 && json_string_value(text)[length - 1] == '\n' ? length - 1 : length;
}

bool bundle_check_size(const json_t *files, struct error *error)
{
    size_t bytes = 0;
    const char *path = NULL;
    const json_t *text = NULL;
    json_object_foreach ((json_t *)files, path, text)
        bytes += size_of_file(path, text);
    if (bytes <= MAX_BUNDLE_BYTES)
        return true;
    /* Rounded up, so that it never reads as the limit itself. */
    double mebibytes = ceil((double)bytes * 10 / (1 << 20)) / 10;
    return FAIL(
        error, "the spec's files have %.1f MiB together, more than the limit of %d MiB for `serve`",
        mebibytes, MAX_BUNDLE_BYTES >> 20);
}

/* A path from a flag starts from the current folder, and one in the spec from the spec's. So equal
 * paths may name different files, and then the later one gets "./" in front. */
static void put_file(json_t *files, const struct section *section, enum spec_key key,
                     const char *written_path, const char *text)
{
    struct buffer path = {0};
    buffer_append_text(&path, written_path);
    while (field_is_set(files, path.data) && !field_is(files, path.data, text)) {
        struct buffer longer = {0};
        buffer_format(&longer, "./%s", path.data);
        buffer_fini(&path);
        path = longer;
    }
    field_set_text(files, path.data, text);
    field_set_text(section->value, key_name(key), path.data);
    buffer_fini(&path);
}

/* Reads the prompts only to find the images and sounds that they name. */
static bool add_media_files(json_t *files, const struct section *prompt, const char *path,
                            struct span text)
{
    struct text_file *file = text_file_open_bytes(path, text);
    struct prompt_facts facts;
    struct attachment *prompts = input_files_read_prompts(prompt, file, files, &facts);
    bool valid = prompts != NULL;
    reading_fini(&facts.reading);
    attachment_release(prompts);
    text_file_close(file);
    return valid;
}

static bool add_file(json_t *files, const struct section *section, enum spec_key key)
{
    const json_t *value = key_section(section, key).value;
    if (!value || (key_definition(key)->short_for != KEY_NONE && json_is_object(value)))
        return true;
    const char *written_path = "";
    struct buffer text = {0};
    struct text_file *file = section_open_file(section, key_name(key), MAX_BUNDLE_BYTES);
    bool valid = file && key_read_text(section, key, &written_path) &&
                 text_file_read_rest(file, &text, section->error) &&
                 (key != KEY_PROMPT_FILE ||
                  add_media_files(files, section, text_file_name(file), buffer_span(&text)));
    section_close_file(section, key_name(key), file);
    if (valid)
        put_file(files, section, key, written_path, buffer_text(&text));
    buffer_fini(&text);
    return valid && bundle_check_size(files, section->error);
}

/* A trace is read here, so that what it holds beyond the replay never leaves this machine. */
static bool add_trace(json_t *files, const struct section *root)
{
    struct section load = key_section(root, KEY_LOAD);
    if (!key_is_set(&load, KEY_LOAD_TRACE))
        return true;
    struct trace_place place = trace_input_place(root);
    const char *written_path = "";
    struct trace_facts facts;
    struct buffer packed = {0};
    struct buffer text = {0};
    bool valid = trace_input_read(root, 1, &packed, &facts) &&
                 key_read_text(&place.parent, place.key, &written_path);
    if (valid) {
        trace_transfer_write(buffer_span(&packed), &facts, &text);
        put_file(files, &place.parent, place.key, written_path, buffer_text(&text));
    }
    reading_fini(&facts.reading);
    buffer_fini(&packed);
    buffer_fini(&text);
    return valid && (bundle_check_size(files, root->error) ||
                     FAIL(root->error, "%s, though the trace was packed", root->error->text));
}

/* Adds the files that a mapping names, then those of the mappings in it, but neither the targets'
 * nor the trace. */
static bool add_files_within(json_t *files, const struct section *section, enum spec_key mapping)
{
    for (enum spec_key key = FIRST_KEY; key < KEY_COUNT; key++) {
        const struct key_definition *definition = key_definition(key);
        if (definition->parent == mapping && definition->type == TYPE_FILE &&
            key != KEY_LOAD_TRACE && !add_file(files, section, key))
            return false;
    }
    for (enum spec_key key = FIRST_KEY; key < KEY_COUNT; key++) {
        if (key_definition(key)->parent != mapping || key == KEY_TARGET || key == KEY_LOAD_TRACE)
            continue;
        struct section inner = key_section(section, key);
        if (!add_files_within(files, &inner, key))
            return false;
    }
    return true;
}

json_t *bundle_files(struct document *document, struct error *error)
{
    json_t *files = json_object();
    struct section root = section_root(document, error);
    struct section target = key_section(&root, KEY_TARGET);
    struct section targets = key_section(&root, KEY_TARGETS);
    bool valid = add_files_within(files, &root, KEY_ROOT) && add_trace(files, &root) &&
                 add_files_within(files, &target, KEY_TARGET);
    for (size_t i = 0; valid && i < json_array_size(targets.value); i++) {
        target = section_item(&targets, i);
        valid = add_files_within(files, &target, KEY_TARGET);
    }
    if (valid)
        return files;
    json_decref(files);
    return NULL;
}

static void add_variable(json_t *variables, struct span name)
{
    char *copy = memory_checked(strndup(name.data, name.length));
    const char *value = getenv(copy);
    if (value)
        field_set_text(variables, copy, value);
    free(copy);
}

/* Adds each ${VAR} in the value, at any depth. */
static void add_references(json_t *variables, json_t *value)
{
    const char *key = NULL;
    size_t index = 0;
    json_t *member = NULL;
    const char *text = json_is_string(value) ? json_string_value(value) : "";
    for (text = strstr(text, "${"); text; text = strstr(text, "${")) {
        text += strlen("${");
        add_variable(variables, (struct span){text, strcspn(text, "}")});
    }
    json_object_foreach (value, key, member)
        add_references(variables, member);
    json_array_foreach (value, index, member)
        add_references(variables, member);
}

json_t *bundle_variables(const struct document *document)
{
    json_t *variables = json_object();
    json_t *targets = bundle_targets(document);
    for (size_t i = 0; i < json_array_size(targets); i++) {
        const char *name = field_text(json_array_get(targets, i), key_name(KEY_TARGET_API_KEY_ENV));
        add_variable(variables, span_of(name));
    }
    add_references(variables, targets);
    json_decref(targets);
    return variables;
}

static void add_origins(json_t *origins, const struct document *document, const char *path,
                        json_t *value)
{
    json_t *origin = json_copy(json_object_get(document->origins, path));
    if (!json_is_number(value) && !json_is_boolean(value))
        json_object_del(origin, "text");
    json_object_set_new(origins, path, origin);

    char inner[PATH_BYTES];
    const char *key = NULL;
    size_t index = 0;
    json_t *member = NULL;
    json_object_foreach (value, key, member) {
        document_key_path(inner, path, key);
        add_origins(origins, document, inner, member);
    }
    json_array_foreach (value, index, member) {
        document_item_path(inner, path, index);
        add_origins(origins, document, inner, member);
    }
}

json_t *bundle_origins(const struct document *document)
{
    json_t *origins = json_object();
    add_origins(origins, document, "", document->root);
    return origins;
}

json_t *bundle_targets(const struct document *document)
{
    json_t *targets = json_array();
    json_array_extend(targets, json_object_get(document->root, key_name(KEY_TARGETS)));
    json_array_append(targets, json_object_get(document->root, key_name(KEY_TARGET)));
    return targets;
}

bool bundle_has_output_limit(const struct document *document)
{
    json_t *targets = bundle_targets(document);
    bool found = false;
    for (size_t i = 0; i < json_array_size(targets); i++) {
        const json_t *body =
            json_object_get(json_array_get(targets, i), key_name(KEY_TARGET_EXTRA_BODY));
        found |= field_is_set(body, "max_tokens") || field_is_set(body, "max_completion_tokens") ||
                 field_is_set(body, "max_output_tokens");
    }
    json_decref(targets);
    return found;
}
