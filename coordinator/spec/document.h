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
    WHERE_BYTES = 1024, /* for "file:line" */
};

/* The value of an environment variable that a spec refers to. */
struct variable {
    const char *value;  /* NULL on failure */
    bool is_from_serve; /* `serve` supplied it, and the spec's author must not learn it */
};

/* Finds the variable `name`, which the value of `key` in `target` refers to. */
typedef struct variable variable_lookup(const void *owner, const json_t *target, const char *key,
                                        const char *name, struct error *error);

/* An error's parts, for a form that shows it at its field. A zeroed struct is empty. */
struct spec_fault {
    char path[PATH_BYTES]; /* empty if no key is to blame */
    size_t line;           /* of text that is not valid YAML; else 0 */
    struct error cause;    /* the message without its place */
    struct error whole;    /* the message as it was reported */
};

struct kept_trace;
struct read_prompts;

struct document {
    json_t *root;    /* an object */
    json_t *origins; /* path -> {"where": "file:line" or a flag, "text": a scalar as written} */
    struct buffer folder; /* where the spec's relative paths start; it ends with a slash */

    /* With these set, compiling reads neither the disk nor the environment. */
    json_t *files;     /* path as written -> text */
    json_t *sent_keys; /* target -> as in common/plan/target_keys.h; may be NULL */
    variable_lookup *look_up;
    const void *lookup_owner;

    /* Borrowed, or NULL. With `files`, which never change, the prompt file is read into it once for
     * all steps of a sweep. */
    struct read_prompts *sent_prompts;

    /* Borrowed, or NULL. The trace is read into it once for all steps of a sweep. */
    struct kept_trace *kept_trace;

    /* Borrowed, or NULL. It gets the parts of the latest error that has a place. */
    struct spec_fault *fault;
};

void document_init(struct document *document);
void document_init_copy(struct document *document, const struct document *original);
void document_fini(struct document *document);

/* Reads YAML or JSON. A repeated key is an error. */
bool document_read(struct document *document, struct text_file *file, struct error *error);
bool document_read_path(struct document *document, const char *path, struct error *error);

/* `where` is "file:line" or a flag. `text` is a scalar as it was written, or NULL. */
void document_note_origin(struct document *document, const char *path, const char *where,
                          const char *text);

/* How the file that the value at `path` names was saved, as text_file_saved_as says it; the path ""
 * stands for the spec's own. It is kept with the value's origin, so it reaches a `serve`, which is
 * sent only the decoded text. */
void document_note_saved_as(struct document *document, const char *path,
                            const struct text_file *file);
const char *document_saved_as(const struct document *document, const char *path);

/* Call it when a value is copied to another path, so that a number such as 3.10 still reads there
 * as it was written. */
void document_copy_spellings(struct document *document, json_t *value, const char *from,
                             const char *to);

/* Call it when a mapping or a list is replaced, or the new members would be read with the old ones'
 * spellings. */
void document_forget_origins_within(struct document *document, const char *path);

/* Where the value was written, or else the nearest value around it; "" if nowhere. */
const char *document_where(const struct document *document, const char *path);
bool document_is_from_flag(const struct document *document, const char *path);

/* Call it once `whole` is set. `path` and `line` are as in struct spec_fault. */
void document_note_fault(const struct document *document, const char *path, size_t line,
                         const char *cause, const struct error *whole);

/* The path of a mapping's key, and of a list's item. */
void document_key_path(char path[PATH_BYTES], const char *parent, const char *key);
void document_item_path(char path[PATH_BYTES], const char *parent, size_t index);

/* What unquoted text means: null, true, false, a number, or else a string. */
json_t *document_plain_scalar(const char *text);
