#include "coordinator/spec/yaml_writer.h"

#include <stdlib.h>
#include <string.h>
#include <yaml.h>

#include "common/memory.h"
#include "coordinator/spec/document.h"

static int append_bytes(void *out, unsigned char *bytes, size_t length)
{
    buffer_append(out, (const char *)bytes, length);
    return 1;
}

static int add_scalar(yaml_document_t *document, const char *text, yaml_scalar_style_t style)
{
    return yaml_document_add_scalar(document, NULL, (const yaml_char_t *)text, -1, style);
}

/* A text that would read as something else, such as 1.10, gets quotes. */
static int add_text(yaml_document_t *document, const char *text)
{
    json_t *unquoted = document_plain_scalar(text);
    bool stays_text = json_is_string(unquoted);
    json_decref(unquoted);
    if (!stays_text)
        return add_scalar(document, text, YAML_DOUBLE_QUOTED_SCALAR_STYLE);
    return add_scalar(document, text,
                      strchr(text, '\n') ? YAML_LITERAL_SCALAR_STYLE : YAML_ANY_SCALAR_STYLE);
}

/* With 15 digits 0.1 stays 0.1; a number that needs more gets them. */
static int add_number_or_word(yaml_document_t *document, const json_t *value)
{
    char *text = memory_checked(json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15)));
    if (json_is_real(value) && strtod(text, NULL) != json_real_value(value)) {
        free(text);
        text = memory_checked(json_dumps(value, JSON_ENCODE_ANY));
    }
    int node = add_scalar(document, text, YAML_PLAIN_SCALAR_STYLE);
    free(text);
    return node;
}

static int add_value(yaml_document_t *document, json_t *value);

static int add_mapping(yaml_document_t *document, json_t *object)
{
    int mapping = yaml_document_add_mapping(document, NULL, YAML_BLOCK_MAPPING_STYLE);
    const char *name = NULL;
    json_t *member = NULL;
    json_object_foreach (object, name, member) {
        int key = add_text(document, name);
        yaml_document_append_mapping_pair(document, mapping, key, add_value(document, member));
    }
    return mapping;
}

static int add_list(yaml_document_t *document, const json_t *array)
{
    int list = yaml_document_add_sequence(document, NULL, YAML_BLOCK_SEQUENCE_STYLE);
    for (size_t i = 0; i < json_array_size(array); i++)
        yaml_document_append_sequence_item(document, list,
                                           add_value(document, json_array_get(array, i)));
    return list;
}

static int add_value(yaml_document_t *document, json_t *value)
{
    if (json_is_object(value))
        return add_mapping(document, value);
    if (json_is_array(value))
        return add_list(document, value);
    if (json_is_string(value))
        return add_text(document, json_string_value(value));
    return add_number_or_word(document, value);
}

void yaml_writer_append(struct buffer *out, json_t *root)
{
    yaml_document_t document;
    yaml_document_initialize(&document, NULL, NULL, NULL, true, true);
    add_value(&document, root);

    yaml_emitter_t emitter;
    yaml_emitter_initialize(&emitter);
    yaml_emitter_set_output(&emitter, append_bytes, out);
    yaml_emitter_set_unicode(&emitter, true);
    yaml_emitter_set_width(&emitter, -1);
    yaml_emitter_dump(&emitter, &document); /* which frees the document */
    yaml_emitter_flush(&emitter);
    yaml_emitter_delete(&emitter);
}
