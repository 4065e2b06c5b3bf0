/* coordinator/spec/secrets.h: finds a spec's secrets, so that none is ever stored or shown.
 *
 * `secrets` is an array of the strings found so far. Agents get it, to mask what a server echoes.
 */
#pragma once

#include <jansson.h>

#include "common/buffer.h"
#include "common/error.h"

/* Appends the variable's value, less surrounding space, and notes it. */
bool secrets_read_variable(json_t *secrets, const char *name, struct buffer *value,
                           struct error *error);

/* Appends the text with each ${VAR} replaced. */
bool secrets_expand(json_t *secrets, const char *text, struct buffer *out, struct error *error);

/* Replaces, in place and at any depth, each string that is just "${VAR}". */
bool secrets_expand_fields(json_t *secrets, json_t *value, struct error *error);

/* Appends the URL with its user, password and query values masked, and notes them. */
void secrets_mask_url(json_t *secrets, const char *url, struct buffer *out);

/* Masks, in place and at any depth, the strings under names such as "Authorization" or "api_key",
 * and notes them. A value that only refers to a variable stays. */
void secrets_mask_fields(json_t *secrets, json_t *fields);

/* Masks every secret noted so far. */
void secrets_mask_text(const json_t *secrets, struct buffer *text);
