#include "coordinator/spec/yaml_reader.h"

#include <glib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <yaml.h>

#include "common/memory.h"

/* A value that was marked with "&name". */
struct anchor {
    json_t *value;
    char path[PATH_BYTES];
};

struct yaml_reader {
    yaml_parser_t parser;
    yaml_event_t event; /* the one being read */
    struct document *document;
    const char *name;
    struct span text;
    GHashTable *anchors; /* name -> struct anchor */
    size_t alias_bytes;  /* the size of all that aliases have copied so far */
    struct error *error;
};

static void anchor_free(void *argument)
{
    struct anchor *anchor = argument;
    json_decref(anchor->value);
    free(anchor);
}

/* A later anchor of the same name replaces the earlier. */
static void add_anchor(struct yaml_reader *reader, const char *name, json_t *value,
                       const char *path)
{
    struct anchor *anchor = memory_new(1, sizeof *anchor);
    anchor->value = json_incref(value);
    snprintf(anchor->path, sizeof anchor->path, "%s", path);
    g_hash_table_insert(reader->anchors, memory_copy_text(name), anchor);
}

static size_t line_of(const struct yaml_reader *reader)
{
    return reader->event.start_mark.line + 1;
}

/* Always false. */
static bool refuse_line(struct yaml_reader *reader, size_t line, const char *problem)
{
    error_set(reader->error, "%s:%zu: %s", reader->name, line, problem);
    document_note_fault(reader->document, "", line, problem, reader->error);
    return false;
}

static json_t *refuse(struct yaml_reader *reader, const char *problem)
{
    refuse_line(reader, line_of(reader), problem);
    return NULL;
}

static size_t line_of_problem(const struct yaml_reader *reader)
{
    if (reader->parser.error != YAML_READER_ERROR)
        return reader->parser.problem_mark.line + 1;
    size_t line = 1;
    for (size_t i = 0; i < reader->parser.problem_offset && i < reader->text.length; i++)
        line += reader->text.data[i] == '\n';
    return line;
}

static bool advance(struct yaml_reader *reader)
{
    yaml_event_delete(&reader->event);
    if (yaml_parser_parse(&reader->parser, &reader->event))
        return true;
    const char *problem = reader->parser.problem ? reader->parser.problem : "unreadable";
    bool at_tab = memchr(reader->text.data, '\t', reader->text.length) &&
                  strstr(problem, "cannot start any token");
    struct error cause;
    error_set(&cause, "not valid YAML: %s%s", problem,
              at_tab ? " (YAML is indented with spaces, not tabs)" : "");
    return refuse_line(reader, line_of_problem(reader), cause.text);
}

static void note_origin(struct yaml_reader *reader, const char *path, size_t line)
{
    char where[WHERE_BYTES];
    snprintf(where, sizeof where, "%s:%zu", reader->name, line);
    bool is_scalar = reader->event.type == YAML_SCALAR_EVENT;
    document_note_origin(reader->document, path, where,
                         is_scalar ? (const char *)reader->event.data.scalar.value : NULL);
}

static json_t *read_value(struct yaml_reader *reader, const char *path, int depth);

static json_t *read_scalar(struct yaml_reader *reader)
{
    const char *text = (const char *)reader->event.data.scalar.value;
    if (strlen(text) != reader->event.data.scalar.length)
        return refuse(reader, "a value holds a NUL character");
    json_t *value =
        reader->event.data.scalar.plain_implicit ? document_plain_scalar(text) : json_string(text);
    return value ? value : refuse(reader, "a value is not valid Unicode");
}

static int depth_of(json_t *value)
{
    int deepest = 0;
    const char *key = NULL;
    size_t index = 0;
    json_t *member = NULL;
    json_object_foreach (value, key, member) {
        int depth = 1 + depth_of(member);
        deepest = depth > deepest ? depth : deepest;
    }
    json_array_foreach (value, index, member) {
        int depth = 1 + depth_of(member);
        deepest = depth > deepest ? depth : deepest;
    }
    return deepest;
}

static json_t *read_alias(struct yaml_reader *reader, const char *path, int depth)
{
    const char *name = (const char *)reader->event.data.alias.anchor;
    const struct anchor *anchor = g_hash_table_lookup(reader->anchors, name);
    if (!anchor)
        return refuse(reader, "an alias (*name) with no anchor before it");
    json_t *value = anchor->value;
    reader->alias_bytes += json_dumpb(value, NULL, 0, JSON_ENCODE_ANY);
    if (reader->alias_bytes > MAX_SPEC_BYTES || depth + depth_of(value) > MAX_SPEC_DEPTH)
        return refuse(reader, "aliases expand past the limits of 4 MiB and 32 levels");
    document_copy_spellings(reader->document, value, anchor->path, path);
    return json_deep_copy(value);
}

static bool read_items(struct yaml_reader *reader, json_t *array, const char *path, int depth)
{
    while (advance(reader)) {
        if (reader->event.type == YAML_SEQUENCE_END_EVENT)
            return true;
        char inner[PATH_BYTES];
        document_item_path(inner, path, json_array_size(array));
        note_origin(reader, inner, line_of(reader));
        if (json_array_append_new(array, read_value(reader, inner, depth + 1)) != 0)
            return false;
    }
    return false;
}

static bool read_member(struct yaml_reader *reader, json_t *object, const char *key,
                        const char *path, int depth)
{
    char inner[PATH_BYTES];
    document_key_path(inner, path, key);
    size_t line = line_of(reader);
    if (json_object_get(object, key)) {
        struct error cause;
        error_set(&cause, "%s is given twice; the first is at %s", inner,
                  document_where(reader->document, inner));
        return refuse_line(reader, line, cause.text);
    }
    if (!advance(reader))
        return false;
    note_origin(reader, inner, line);
    json_t *value = read_value(reader, inner, depth + 1);
    return value && (json_object_set_new(object, key, value) == 0 ||
                     refuse(reader, "a key is not valid Unicode"));
}

/* "<<: *defaults" fills in the keys that the mapping lacks. */
static void apply_merge_key(struct yaml_reader *reader, json_t *object, const char *path)
{
    json_t *defaults = json_object_get(object, "<<");
    if (!json_is_object(defaults))
        return;
    char defaults_path[PATH_BYTES];
    const char *key = NULL;
    json_t *member = NULL;
    document_key_path(defaults_path, path, "<<");
    json_t *missing = json_object();
    json_object_foreach (defaults, key, member) {
        if (!json_object_get(object, key))
            json_object_set(missing, key, member);
    }
    document_copy_spellings(reader->document, missing, defaults_path, path);
    json_object_del(object, "<<");
    json_object_update_new(object, missing);
}

static bool read_members(struct yaml_reader *reader, json_t *object, const char *path, int depth)
{
    while (advance(reader)) {
        if (reader->event.type == YAML_MAPPING_END_EVENT) {
            apply_merge_key(reader, object, path);
            return true;
        }
        if (reader->event.type != YAML_SCALAR_EVENT)
            return refuse(reader,
                          "a key must be plain text; quote a value that starts with { or [");
        char *key = memory_copy_text((const char *)reader->event.data.scalar.value);
        bool read = read_member(reader, object, key, path, depth);
        free(key);
        if (!read)
            return false;
    }
    return false;
}

static json_t *read_container(struct yaml_reader *reader, const char *path, int depth)
{
    bool is_mapping = reader->event.type == YAML_MAPPING_START_EVENT;
    json_t *container = is_mapping ? json_object() : json_array();
    if (is_mapping ? read_members(reader, container, path, depth)
                   : read_items(reader, container, path, depth))
        return container;
    json_decref(container);
    return NULL;
}

static const char *anchor_of(const yaml_event_t *event)
{
    if (event->type == YAML_SCALAR_EVENT)
        return (const char *)event->data.scalar.anchor;
    return (const char *)(event->type == YAML_MAPPING_START_EVENT
                              ? event->data.mapping_start.anchor
                              : event->data.sequence_start.anchor);
}

/* Reads the value that the current event opens. */
static json_t *read_value(struct yaml_reader *reader, const char *path, int depth)
{
    if (depth > MAX_SPEC_DEPTH)
        return refuse(reader, "nested deeper than the limit of 32");
    if (reader->event.type == YAML_ALIAS_EVENT)
        return read_alias(reader, path, depth);
    char *anchor = anchor_of(&reader->event) ? memory_copy_text(anchor_of(&reader->event)) : NULL;
    json_t *value = reader->event.type == YAML_SCALAR_EVENT ? read_scalar(reader)
                                                            : read_container(reader, path, depth);
    if (value && anchor)
        add_anchor(reader, anchor, value, path);
    free(anchor);
    return value;
}

/* Empty documents, as around a stray "---", do not count. */
static bool read_documents(struct yaml_reader *reader, json_t **root)
{
    while (advance(reader)) {
        if (reader->event.type == YAML_STREAM_END_EVENT)
            return true;
        if (reader->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        size_t line = line_of(reader);
        json_t *value = advance(reader) ? read_value(reader, "", 0) : NULL;
        if (!value)
            return false;
        if (json_is_null(*root)) {
            *root = value;
        } else if (!json_is_null(value)) {
            json_decref(value);
            return refuse_line(reader, line, "a second document; a file holds one spec");
        }
    }
    return false;
}

json_t *yaml_reader_read(struct document *document, const char *name, struct span text,
                         struct error *error)
{
    struct yaml_reader reader = {
        .document = document,
        .name = name,
        .text = text,
        .anchors = g_hash_table_new_full(g_str_hash, g_str_equal, free, anchor_free),
        .error = error,
    };
    yaml_parser_initialize(&reader.parser);
    yaml_parser_set_input_string(&reader.parser, (const unsigned char *)text.data, text.length);
    json_t *root = json_null();
    if (!read_documents(&reader, &root)) {
        json_decref(root);
        root = NULL;
    }
    yaml_event_delete(&reader.event);
    yaml_parser_delete(&reader.parser);
    g_hash_table_destroy(reader.anchors);
    return root;
}
