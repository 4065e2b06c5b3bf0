/* coordinator/spec/document.h: a spec as a tree of values that remembers where each was written.
 *
 * Values are found by paths such as "load.stages[0].rate". */
#pragma once

#include <jansson.h>

#include "common/input/text_file.h"

enum {
    MAX_SPEC_BYTES = 4 * 1024 * 1024,
    MAX_SPEC_DEPTH = 32,
    PATH_BYTES = 192,
};

struct variable {
    const char *value; /* NULL on failure */
    bool is_borrowed;  /* it is not the author's, who must learn nothing of it */
};

/* For a variable that `key` of `target`, as written, refers to. */
typedef struct variable variable_lookup(const void *owner, const json_t *target, const char *key,
                                        const char *name, struct error *error);

struct document {
    json_t *root;    /* an object */
    json_t *origins; /* path -> {"where": "file:line" or a flag, "text": a scalar as written} */
    struct buffer folder; /* that the spec's relative paths start from, with its slash */

    /* With these set, compiling reads neither the disk nor the environment. */
    json_t *files; /* path as written -> text */
    variable_lookup *look_up;
    const void *lookup_owner;
};

void document_init(struct document *document);
void document_init_copy(struct document *document, const struct document *original);
void document_fini(struct document *document);

/* Reads YAML or JSON. A repeated key is an error. */
bool document_read(struct document *document, struct text_file *file, struct error *error);
bool document_read_path(struct document *document, const char *path, struct error *error);

/* `text` may be NULL. */
void document_note_origin(struct document *document, const char *path, const char *where,
                          const char *text);

/* For a value that is copied from one path to another, so that its numbers read as written. */
void document_copy_spellings(struct document *document, json_t *value, const char *from,
                             const char *to);

/* For a mapping or a list that is replaced, whose members would otherwise be read as they were
 * first written. */
void document_forget_origins_within(struct document *document, const char *path);

/* Where the value was written, or else the nearest value around it; "" if nowhere. */
const char *document_where(const struct document *document, const char *path);

void document_key_path(char path[PATH_BYTES], const char *parent, const char *key);
void document_item_path(char path[PATH_BYTES], const char *parent, size_t index);

/* What unquoted text means: null, true, false, a number, or else a string. */
json_t *document_plain_scalar(const char *text);
