#include "coordinator/spec/bundle.h"

#include <stdlib.h>
#include <string.h>

#include "common/json_fields.h"
#include "common/memory.h"
#include "coordinator/spec/section.h"

struct parcel {
    json_t *files;
    size_t limit_bytes;
};

static void put_file(struct parcel *parcel, const struct section *section, const char *key,
                     const char *written, const char *text)
{
    struct buffer name = {0};
    buffer_append_text(&name, written);
    while (field_is_set(parcel->files, name.data) && !field_is(parcel->files, name.data, text)) {
        struct buffer longer = {0};
        buffer_format(&longer, "./%s", name.data);
        buffer_fini(&name);
        name = longer;
    }
    field_set_text(parcel->files, name.data, text);
    field_set_text(section->value, key, name.data);
    buffer_fini(&name);
}

static bool add_file(struct parcel *parcel, const struct section *section, const char *key)
{
    const char *written = "";
    struct buffer text = {0};
    if (!section_has(section, key))
        return true;
    bool valid = section_text(section, key, &written) &&
                 section_read_file(section, key, parcel->limit_bytes, &text);
    if (valid)
        put_file(parcel, section, key, written, buffer_text(&text));
    buffer_fini(&text);
    return valid;
}

json_t *bundle_files(struct document *document, size_t limit_bytes, struct error *error)
{
    struct parcel parcel = {json_object(), limit_bytes};
    struct section root = section_root(document, error);
    struct section prompt = section_at(&root, "prompt");
    struct section prefix = section_at(&prompt, "prefix");
    struct section load = section_at(&root, "load");
    struct section target = section_at(&root, "target");
    struct section targets = section_at(&root, "targets");
    bool valid = add_file(&parcel, &prompt, "file") && add_file(&parcel, &prompt, "system_file") &&
                 add_file(&parcel, &prefix, "system_file") && add_file(&parcel, &load, "trace") &&
                 add_file(&parcel, &target, "ca_file");
    for (size_t i = 0; valid && i < json_array_size(targets.value); i++) {
        target = section_item(&targets, i);
        valid = add_file(&parcel, &target, "ca_file");
    }
    if (valid)
        return parcel.files;
    json_decref(parcel.files);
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
    for (size_t i = 0; i < json_array_size(targets); i++)
        add_variable(variables, span_of(field_text(json_array_get(targets, i), "api_key_env")));
    add_references(variables, targets);
    json_decref(targets);
    return variables;
}

json_t *bundle_targets(const struct document *document)
{
    json_t *targets = json_array();
    json_array_extend(targets, json_object_get(document->root, "targets"));
    json_array_append(targets, json_object_get(document->root, "target"));
    return targets;
}
