/* coordinator/spec/secrets.h: finds a spec's secrets, so that none is ever stored or shown.
 *
 * `secrets` is an array of the strings found so far. Agents get it, to mask what a server
 * echoes. Where a function only notes secrets in it, it may be NULL. */
#pragma once

#include "coordinator/spec/document.h"

/* Where a variable is referred to: under `key` of `target`. */
struct secret_place {
    json_t *secrets;
    /* The secrets that are not the author's. They are masked first: else the author could spell
     * them out by what secrets of their own mask around them. */
    json_t *borrowed;
    const struct document *document;
    const json_t *target;
    const char *key;
};

/* Whether a message may repeat it: it names a variable, and is not a key pasted in its place. */
bool secrets_is_safe_name(const char *name);

/* Appends the variable's value, less surrounding space, and notes it. */
bool secrets_read_variable(struct secret_place place, const char *name, struct buffer *value,
                           struct error *error);

/* Appends the text with each ${VAR} replaced. */
bool secrets_expand(struct secret_place place, const char *text, struct buffer *out,
                    struct error *error);

/* Replaces, in place and at any depth, each string that is just "${VAR}". */
bool secrets_expand_fields(struct secret_place place, json_t *value, struct error *error);

/* Appends the URL with its user, password and query values masked, and notes them. */
void secrets_mask_url(json_t *secrets, const char *url, struct buffer *out);

/* Masks, in place and at any depth, the strings under names such as "Authorization" or "api_key",
 * and notes them. A value that only refers to a variable stays. */
void secrets_mask_fields(json_t *secrets, json_t *fields);

/* The key of a target that holds a secret itself, and not just a reference to one; or NULL. */
const char *secrets_find_written(const json_t *target);

/* Masks every secret noted so far. */
void secrets_mask_text(const json_t *secrets, struct buffer *text);
