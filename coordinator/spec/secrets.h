/* coordinator/spec/secrets.h: finds a spec's secrets, so that none is ever stored or shown.
 *
 * `secrets` is an array of the strings found so far. Agents get it, to mask what a server
 * echoes. A function that only adds to it also accepts NULL. */
#pragma once

#include "coordinator/spec/document.h"

/* Where a spec refers to a variable, and where the variable's value is collected as a secret. */
struct secret_place {
    json_t *secrets;
    /* Those that `serve` supplied, which the spec's author must not learn. They are masked first:
     * otherwise the author could declare guessed pieces as secrets, and see which get masked. */
    json_t *serve_secrets;
    const struct document *document;
    const json_t *target; /* as written, with nothing masked */
    const char *key;      /* of the target, whose value refers to the variable */
};

/* Whether a name looks like an API key that was pasted in its place. */
bool secrets_may_be_a_key(const char *name);

/* Whether a message may quote it: it is a variable's name, and not an API key pasted by mistake. */
bool secrets_is_safe_name(const char *name);

/* Appends the variable's value, less surrounding space, and adds it to the secrets. */
bool secrets_read_variable(struct secret_place place, const char *name, struct buffer *value,
                           struct error *error);

/* Appends the text with each ${VAR} replaced. */
bool secrets_expand(struct secret_place place, const char *text, struct buffer *out,
                    struct error *error);

/* Replaces, in place and at any depth, each string that is just "${VAR}". */
bool secrets_expand_fields(struct secret_place place, json_t *value, struct error *error);

/* Appends the URL with its user, password and query values masked, and adds them to `secrets`. */
void secrets_mask_url(json_t *secrets, const char *url, struct buffer *out);

/* Masks, in place and at any depth, the strings under names such as "Authorization" or "api_key",
 * and adds them to `secrets`. A value that only refers to a variable stays. */
void secrets_mask_fields(json_t *secrets, json_t *fields);

/* The name of a key of the target whose value has a secret written out, not as ${VAR}; or NULL. */
const char *secrets_find_written(const json_t *target);

/* The name of a key of a compiled target in whose value something was masked; or NULL. */
const char *secrets_find_mask(const json_t *target);

/* Masks, in place, all that compiling the target would. It may be masked already. */
void secrets_mask_target(json_t *target);

/* Whether something in the text was masked. */
bool secrets_has_mask(const char *text);

/* Masks each of the secrets wherever it occurs. */
void secrets_mask_text(const json_t *secrets, struct buffer *text);
