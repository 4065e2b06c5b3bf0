/* coordinator/spec/section.h: reads typed values out of a document, with errors that give the file,
 * the line and the key.
 *
 * These functions take a key's name as text, and leave their output alone when it is absent. Use
 * them for names that users choose, such as a header's. For the spec's own keys, use keys.h. */
#pragma once

#include <stdint.h>

#include "coordinator/spec/document.h"

/* A place in the document, which may hold nothing. */
struct section {
    struct document *document;
    struct error *error;
    json_t *value; /* NULL when absent or null */
    char path[PATH_BYTES];
};

struct section section_root(struct document *document, struct error *error);
struct section section_at(const struct section *parent, const char *key);
struct section section_item(const struct section *parent, size_t index);
bool section_has(const struct section *section, const char *key);

/* Sets the section's error, with the key's place before the message. A NULL key means the section
 * itself. */
void section_blame(const struct section *section, const char *key, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* For `return REFUSE(section, key, "...")`. */
#define REFUSE(...) (section_blame(__VA_ARGS__), false)

/* The section must be absent, or a mapping with keys from the NULL-terminated list. */
bool section_expect_keys(const struct section *section, const char *const *known);

/* No two of the NULL-terminated keys may be set. */
bool section_expect_one_of(const struct section *section, const char *const *keys);

/* Refuses a key that is written with no value, where leaving it out would mean something else. */
bool section_expect_value(const struct section *section, const char *key);

/* In these, a NULL key reads the section itself. Texts are borrowed from the document. */
bool section_text(const struct section *section, const char *key, const char **text);
bool section_name(const struct section *section, const char *key, const char **name);
bool section_choice(const struct section *section, const char *key, const char *const *choices,
                    const char **choice);
bool section_flag(const struct section *section, const char *key, bool *flag);
bool section_number(const struct section *section, const char *key, double lowest, double highest,
                    double *number);
bool section_count(const struct section *section, const char *key, int64_t lowest, int64_t highest,
                   int64_t *count);
bool section_duration(const struct section *section, const char *key, int64_t shortest_ns,
                      int64_t *duration_ns);
bool section_share(const struct section *section, const char *key, double *share);

/* Opens the file that the key names; NULL on failure. If the document came with `files`, it must be
 * one of them. Otherwise a relative path starts from the spec's folder, or from the current folder
 * if a flag gave it. */
struct text_file *section_open_file(const struct section *section, const char *key,
                                    size_t limit_bytes);

/* Whether the key names a folder on this machine. If so, its path was appended to `path`. */
bool section_names_folder(const struct section *section, const char *key, struct buffer *path);

/* Closes that file, which may be NULL, and notes in the document how it was saved. */
void section_close_file(const struct section *section, const char *key, struct text_file *file);

/* Opens the file in the same way, and appends all of it to `text`. */
bool section_read_file(const struct section *section, const char *key, size_t limit_bytes,
                       struct buffer *text);
