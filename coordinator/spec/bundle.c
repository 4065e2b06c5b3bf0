#include "coordinator/spec/bundle.h"

#include <stdlib.h>
#include <string.h>

#include "common/json_fields.h"
#include "common/memory.h"
#include "coordinator/spec/input_files.h"

struct file_bundle {
    json_t *files;      /* path in the spec -> text */
    size_t limit_bytes; /* for each file */
};

/* A path from a flag starts from the current folder, and one in the spec from the spec's. So equal
 * paths may name different files, and then the later one gets "./" in front. */
static void put_file(struct file_bundle *bundle, const struct section *section, enum spec_key key,
                     const char *written_path, const char *text)
{
    struct buffer path = {0};
    buffer_append_text(&path, written_path);
    while (field_is_set(bundle->files, path.data) && !field_is(bundle->files, path.data, text)) {
        struct buffer longer = {0};
        buffer_format(&longer, "./%s", path.data);
        buffer_fini(&path);
        path = longer;
    }
    field_set_text(bundle->files, path.data, text);
    field_set_text(section->value, key_name(key), path.data);
    buffer_fini(&path);
}

/* Reads the prompts only to find the images and sounds that they name. */
static bool add_media_files(struct file_bundle *bundle, const struct section *prompt,
                            const char *path, struct span text)
{
    struct text_file *file = text_file_open_bytes(path, text);
    struct buffer attachment = {0};
    struct prompt_facts facts;
    bool valid = input_files_read_prompts(prompt, file, bundle->files, &attachment, &facts);
    reading_fini(&facts.reading);
    buffer_fini(&attachment);
    text_file_close(file);
    return valid;
}

static bool add_file(struct file_bundle *bundle, const struct section *section, enum spec_key key)
{
    const json_t *value = key_section(section, key).value;
    if (!value || (key_definition(key)->short_for != KEY_NONE && json_is_object(value)))
        return true;
    const char *written_path = "";
    struct buffer text = {0};
    struct text_file *file = section_open_file(section, key_name(key), bundle->limit_bytes);
    bool valid = file && key_read_text(section, key, &written_path) &&
                 text_file_read_rest(file, &text, section->error) &&
                 (key != KEY_PROMPT_FILE ||
                  add_media_files(bundle, section, text_file_name(file), buffer_span(&text)));
    section_close_file(section, key_name(key), file);
    if (valid)
        put_file(bundle, section, key, written_path, buffer_text(&text));
    buffer_fini(&text);
    return valid;
}

/* Adds the files that a mapping names, then those of the mappings in it, but not the targets'. */
static bool add_files_within(struct file_bundle *bundle, const struct section *section,
                             enum spec_key mapping)
{
    for (enum spec_key key = FIRST_KEY; key < KEY_COUNT; key++) {
        const struct key_definition *definition = key_definition(key);
        if (definition->parent == mapping && definition->type == TYPE_FILE &&
            !add_file(bundle, section, key))
            return false;
    }
    for (enum spec_key key = FIRST_KEY; key < KEY_COUNT; key++) {
        if (key_definition(key)->parent != mapping || key == KEY_TARGET)
            continue;
        struct section inner = key_section(section, key);
        if (!add_files_within(bundle, &inner, key))
            return false;
    }
    return true;
}

json_t *bundle_files(struct document *document, size_t limit_bytes, struct error *error)
{
    struct file_bundle bundle = {json_object(), limit_bytes};
    struct section root = section_root(document, error);
    struct section target = key_section(&root, KEY_TARGET);
    struct section targets = key_section(&root, KEY_TARGETS);
    bool valid = add_files_within(&bundle, &root, KEY_ROOT) &&
                 add_files_within(&bundle, &target, KEY_TARGET);
    for (size_t i = 0; valid && i < json_array_size(targets.value); i++) {
        target = section_item(&targets, i);
        valid = add_files_within(&bundle, &target, KEY_TARGET);
    }
    if (valid)
        return bundle.files;
    json_decref(bundle.files);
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
