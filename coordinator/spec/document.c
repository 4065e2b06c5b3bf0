#include "coordinator/spec/document.h"

#include <stdio.h>
#include <string.h>

#include "common/json_fields.h"
#include "common/text.h"
#include "coordinator/import/json_values.h"
#include "coordinator/spec/json_reader.h"
#include "coordinator/spec/yaml_reader.h"

void document_init(struct document *document)
{
    *document = (struct document){.root = json_object(), .origins = json_object()};
}

void document_init_copy(struct document *document, const struct document *original)
{
    *document = (struct document){.root = json_deep_copy(original->root),
                                  .origins = json_deep_copy(original->origins),
                                  .files = json_incref(original->files),
                                  .sent_keys = json_deep_copy(original->sent_keys),
                                  .look_up = original->look_up,
                                  .lookup_owner = original->lookup_owner,
                                  .sent_prompts = original->sent_prompts,
                                  .kept_trace = original->kept_trace,
                                  .fault = original->fault};
    buffer_append_text(&document->folder, buffer_text(&original->folder));
}

void document_fini(struct document *document)
{
    json_decref(document->root);
    json_decref(document->origins);
    json_decref(document->files);
    json_decref(document->sent_keys);
    buffer_fini(&document->folder);
}

void document_note_origin(struct document *document, const char *path, const char *where,
                          const char *text)
{
    json_t *origin = json_object();
    json_object_set_new(origin, "where", json_string_nocheck(where));
    if (text)
        field_set_text(origin, "text", text);
    json_object_set_new_nocheck(document->origins, path, origin);
}

void document_note_saved_as(struct document *document, const char *path,
                            const struct text_file *file)
{
    struct saved_as saved_as = text_file_saved_as(file);
    if (saved_as.text[0])
        field_set_text(json_object_get(document->origins, path), "saved_as", saved_as.text);
}

const char *document_saved_as(const struct document *document, const char *path)
{
    return field_text(json_object_get(document->origins, path), "saved_as");
}

void document_copy_spellings(struct document *document, json_t *value, const char *from,
                             const char *to)
{
    const json_t *origin = json_object_get(document->origins, from);
    if ((json_is_number(value) || json_is_boolean(value)) && field_is_set(origin, "text"))
        document_note_origin(document, to, document_where(document, to),
                             field_text(origin, "text"));

    char inner_from[PATH_BYTES];
    char inner_to[PATH_BYTES];
    const char *key = NULL;
    size_t index = 0;
    json_t *member = NULL;
    json_object_foreach (value, key, member) {
        document_key_path(inner_from, from, key);
        document_key_path(inner_to, to, key);
        document_copy_spellings(document, member, inner_from, inner_to);
    }
    json_array_foreach (value, index, member) {
        document_item_path(inner_from, from, index);
        document_item_path(inner_to, to, index);
        document_copy_spellings(document, member, inner_from, inner_to);
    }
}

void document_forget_origins_within(struct document *document, const char *path)
{
    size_t length = strlen(path);
    const char *inner = NULL;
    void *next = NULL;
    json_t *origin = NULL;
    json_object_foreach_safe(document->origins, next, inner, origin)
    {
        if (text_starts_with(inner, path) && (inner[length] == '.' || inner[length] == '['))
            json_object_del(document->origins, inner);
    }
}

const char *document_where(const struct document *document, const char *path)
{
    /* Tries "load.stages[0].rate", "load.stages[0]", "load.stages", "load" and "". */
    for (size_t length = strlen(path) + 1; length-- > 0;) {
        if (length > 0 && path[length] && path[length] != '.' && path[length] != '[')
            continue;
        const json_t *origin = json_object_getn(document->origins, path, length);
        if (origin)
            return field_text(origin, "where");
    }
    return "";
}

bool document_is_from_flag(const struct document *document, const char *path)
{
    return text_starts_with(document_where(document, path), "--");
}

void document_note_fault(const struct document *document, const char *path, size_t line,
                         const char *cause, const struct error *whole)
{
    struct spec_fault *fault = document->fault;
    if (!fault)
        return;
    *fault = (struct spec_fault){.line = line, .whole = *whole};
    snprintf(fault->path, sizeof fault->path, "%s", path);
    error_set(&fault->cause, "%s", cause);
}

void document_key_path(char path[PATH_BYTES], const char *parent, const char *key)
{
    snprintf(path, PATH_BYTES, "%.120s%s%.64s", parent, parent[0] ? "." : "", key);
}

void document_item_path(char path[PATH_BYTES], const char *parent, size_t index)
{
    snprintf(path, PATH_BYTES, "%.160s[%zu]", parent, index);
}

json_t *document_plain_scalar(const char *text)
{
    static const char *const null_words[] = {"", "~", "null", "Null", "NULL", NULL};
    static const char *const true_words[] = {"true", "True", "TRUE", NULL};
    static const char *const false_words[] = {"false", "False", "FALSE", NULL};
    if (text_index(null_words, text) >= 0)
        return json_null();
    if (text_index(true_words, text) >= 0 || text_index(false_words, text) >= 0)
        return json_boolean(text_index(true_words, text) >= 0);
    /* YAML allows .5 for 0.5, and JSON does not. */
    char as_json[NAME_BYTES];
    snprintf(as_json, sizeof as_json, "%s%s", text[0] == '.' ? "0" : "", text);
    json_t *number =
        strlen(text) + 2 < sizeof as_json ? json_loads(as_json, JSON_DECODE_ANY, NULL) : NULL;
    if (json_is_number(number))
        return number;
    json_decref(number);
    return json_string(text);
}

/* A YAML mapping may also open with a brace, but then its first key has no quotes. */
static bool looks_like_json(const char *text)
{
    text += strspn(text, " \t\n");
    return text[0] == '{' && strchr("\"}", text[1 + strspn(text + 1, " \t\n")]);
}

static json_t *parse(struct document *document, const char *name, struct buffer *text,
                     struct error *error)
{
    if (!looks_like_json(buffer_text(text)))
        return yaml_reader_read(document, name, buffer_span(text), error);
    json_values_mend_surrogates(text);
    return json_reader_read(document, name, text->data, error);
}

bool document_read(struct document *document, struct text_file *file, struct error *error)
{
    const char *name = text_file_name(file);
    const char *slash = strrchr(name, '/');
    buffer_append(&document->folder, name, slash ? (size_t)(slash - name) + 1 : 0);
    document_note_origin(document, "", name, NULL);

    struct buffer text = {0};
    json_t *root =
        text_file_read_rest(file, &text, error) ? parse(document, name, &text, error) : NULL;
    buffer_fini(&text);
    document_note_saved_as(document, "", file);
    if (!root)
        return false;
    bool is_mapping = json_is_null(root) || json_object_update(document->root, root) == 0;
    json_decref(root);
    return is_mapping || FAIL(error, "%s:1: a spec is a mapping of keys such as `target:`", name);
}

bool document_read_path(struct document *document, const char *path, struct error *error)
{
    struct text_file *file = text_file_open(path, MAX_SPEC_BYTES, error);
    bool read = file && document_read(document, file, error);
    text_file_close(file);
    return read;
}
