#include "coordinator/spec/section.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "common/input/quantity.h"
#include "common/json_fields.h"
#include "common/label.h"
#include "common/suggestion.h"
#include "common/text.h"

struct section section_root(struct document *document, struct error *error)
{
    return (struct section){.document = document, .error = error, .value = document->root};
}

static struct section child_with_value(const struct section *parent, json_t *value)
{
    return (struct section){.document = parent->document,
                            .error = parent->error,
                            .value = json_is_null(value) ? NULL : value};
}

struct section section_at(const struct section *parent, const char *key)
{
    if (!key)
        return *parent;
    struct section section = child_with_value(parent, json_object_get(parent->value, key));
    document_key_path(section.path, parent->path, key);
    return section;
}

struct section section_item(const struct section *parent, size_t index)
{
    struct section section = child_with_value(parent, json_array_get(parent->value, index));
    document_item_path(section.path, parent->path, index);
    return section;
}

bool section_has(const struct section *section, const char *key)
{
    return field_is_set(section->value, key);
}

void section_blame(const struct section *section, const char *key, const char *format, ...)
{
    char problem[sizeof section->error->text];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem, sizeof problem, format, arguments);
    va_end(arguments);
    struct section place = section_at(section, key);
    const char *where = document_where(section->document, place.path);
    const char *path = document_is_from_flag(section->document, place.path) ? "" : place.path;
    error_set(section->error, "%s%s%s%s%s", where, where[0] ? ": " : "", path, path[0] ? ": " : "",
              problem);
    document_note_fault(section->document, place.path, 0, problem, section->error);
}

static bool refuse_unknown(const struct section *section, const char *key, const char *kind,
                           const char *typed, const char *const *known)
{
    struct error problem;
    error_set_unknown(&problem, kind, typed, known);
    return REFUSE(section, key, "%s", problem.text);
}

bool section_expect_keys(const struct section *section, const char *const *known)
{
    if (section->value && !json_is_object(section->value))
        return REFUSE(section, NULL, "expected keys such as `%s:` under it", known[0]);
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (section->value, key, value) {
        if (text_index(known, key) < 0)
            return refuse_unknown(section, key, "key", key, known);
    }
    return true;
}

bool section_expect_one_of(const struct section *section, const char *const *keys)
{
    const char *found = NULL;
    for (; *keys; keys++) {
        if (!section_has(section, *keys))
            continue;
        if (found)
            return REFUSE(section, *keys, "give either `%s` or `%s`, not both", found, *keys);
        found = *keys;
    }
    return true;
}

/* A number's text as it was written, so that a model named 3.10 keeps its zero. */
static const char *spelling_of(const struct section *place)
{
    struct document *document = place->document;
    if (!field_is_set(json_object_get(document->origins, place->path), "text")) {
        char *spelled = json_dumps(place->value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
        document_note_origin(document, place->path, document_where(document, place->path), spelled);
        free(spelled);
    }
    return field_text(json_object_get(document->origins, place->path), "text");
}

bool section_text(const struct section *section, const char *key, const char **text)
{
    struct section place = section_at(section, key);
    if (json_is_object(place.value) || json_is_array(place.value))
        return REFUSE(section, key, "expected one value, not a %s",
                      json_is_array(place.value) ? "list" : "mapping");
    if (place.value)
        *text = json_is_string(place.value) ? json_string_value(place.value) : spelling_of(&place);
    return true;
}

bool section_name(const struct section *section, const char *key, const char **name)
{
    const char *text = NULL;
    if (!section_text(section, key, &text))
        return false;
    if (text && !text_is_name(text))
        return REFUSE(section, key, "'%.80s' is not a name of " NAME_RULE, text);
    if (text)
        *name = text;
    return true;
}

bool section_choice(const struct section *section, const char *key, const char *const *choices,
                    const char **choice)
{
    const char *text = NULL;
    if (!section_text(section, key, &text))
        return false;
    if (text && text_index(choices, text) < 0)
        return refuse_unknown(section, key, "value", text, choices);
    if (text)
        *choice = choices[text_index(choices, text)];
    return true;
}

bool section_flag(const struct section *section, const char *key, bool *flag)
{
    static const char *const choices[] = {"false", "true", "no", "yes", "off", "on", NULL};
    const json_t *value = section_at(section, key).value;
    const char *choice = choices[json_is_true(value)];
    if (!json_is_boolean(value) && !section_choice(section, key, choices, &choice))
        return false;
    /* The choices alternate between false and true. */
    if (value)
        *flag = text_index(choices, choice) % 2 == 1;
    return true;
}

bool section_expect_value(const struct section *section, const char *key)
{
    return !key || !json_is_null(json_object_get(section->value, key)) ||
           REFUSE(section, key, "it has no value");
}

/* An empty value is refused: `rate:` without its number must not quietly mean a closed loop. */
static bool read_quantity_text(const struct section *section, const char *key, const char **text)
{
    return section_expect_value(section, key) && section_text(section, key, text);
}

bool section_number(const struct section *section, const char *key, double lowest, double highest,
                    double *number)
{
    const char *text = NULL;
    struct error problem;
    if (!read_quantity_text(section, key, &text))
        return false;
    if (text && !quantity_number(text, number, &problem))
        return REFUSE(section, key, "%s", problem.text);
    if (text && (*number < lowest || *number > highest))
        return REFUSE(section, key, "%s is outside the range from %.15g to %s", text, lowest,
                      label_count(highest).text);
    return true;
}

bool section_count(const struct section *section, const char *key, int64_t lowest, int64_t highest,
                   int64_t *count)
{
    double number = (double)*count;
    if (!section_number(section, key, (double)lowest, (double)highest, &number))
        return false;
    if (fabs(number - round(number)) > 1e-6)
        return REFUSE(section, key, "%.15g is not a whole number", number);
    *count = llround(number);
    return true;
}

bool section_duration(const struct section *section, const char *key, int64_t shortest_ns,
                      int64_t *duration_ns)
{
    const char *text = NULL;
    struct error problem;
    if (!read_quantity_text(section, key, &text))
        return false;
    if (text && !quantity_duration(text, duration_ns, &problem))
        return REFUSE(section, key, "%s", problem.text);
    if (text && *duration_ns < shortest_ns)
        return REFUSE(section, key, "it must be at least %s", label_duration(shortest_ns).text);
    return true;
}

bool section_share(const struct section *section, const char *key, double *share)
{
    const char *text = NULL;
    struct error problem;
    if (!read_quantity_text(section, key, &text))
        return false;
    return !text || quantity_share(text, share, &problem) ||
           REFUSE(section, key, "%s", problem.text);
}

static void append_disk_path(struct buffer *path, const struct section *place, const char *name)
{
    if (name[0] != '/' && !document_is_from_flag(place->document, place->path))
        buffer_append_text(path, buffer_text(&place->document->folder));
    buffer_append_text(path, name);
}

bool section_names_folder(const struct section *section, const char *key, struct buffer *path)
{
    struct section place = section_at(section, key);
    const char *name = "";
    struct stat status;
    if (section->document->files || !section_text(section, key, &name) || !name[0])
        return false;
    append_disk_path(path, &place, name);
    return stat(path->data, &status) == 0 && S_ISDIR(status.st_mode);
}

static struct text_file *open_on_disk(const struct section *place, const char *name,
                                      size_t limit_bytes)
{
    struct buffer path = {0};
    struct error problem;
    append_disk_path(&path, place, name);
    struct text_file *file = text_file_open(path.data, limit_bytes, &problem);
    if (!file)
        section_blame(place, NULL, "%s", problem.text);
    buffer_fini(&path);
    return file;
}

/* The second form is base64, as a kubeconfig has it. */
static bool is_pem_text(const char *name)
{
    return strstr(name, "-----BEGIN") || text_starts_with(name, "LS0tLS1CRUdJTi");
}

struct text_file *section_open_file(const struct section *section, const char *key,
                                    size_t limit_bytes)
{
    struct section place = section_at(section, key);
    const char *name = "";
    if (!section_text(section, key, &name))
        return NULL;
    const json_t *sent = json_object_get(section->document->files, name);
    if (!name[0])
        section_blame(section, key, "expected a file's path");
    else if (is_pem_text(name)) /* which may be a private key, so no message quotes it */
        section_blame(section, key, "expected a file's path, and not the PEM text itself");
    else if (!section->document->files)
        return open_on_disk(&place, name, limit_bytes);
    else if (!json_is_string(sent))
        section_blame(section, key, "the text of %s is not among the `files` that were sent", name);
    else if (json_string_length(sent) > limit_bytes)
        section_blame(section, key, "%s is larger than the limit of %zu MiB", name,
                      limit_bytes >> 20);
    else
        return text_file_open_bytes(name, span_of(json_string_value(sent)));
    return NULL;
}

void section_close_file(const struct section *section, const char *key, struct text_file *file)
{
    if (file)
        document_note_saved_as(section->document, section_at(section, key).path, file);
    text_file_close(file);
}

bool section_read_file(const struct section *section, const char *key, size_t limit_bytes,
                       struct buffer *text)
{
    struct text_file *file = section_open_file(section, key, limit_bytes);
    bool whole = file && text_file_read_rest(file, text, section->error);
    section_close_file(section, key, file);
    return whole;
}
