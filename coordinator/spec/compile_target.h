/* coordinator/spec/compile_target.h: one target on its way from the spec into the plan. Private to
 * this folder.
 *
 * What agents need and nobody may see goes under "access". Each step masks the secrets that it
 * finds in the spec itself, and a step that fails blames its key. */
#pragma once

#include "coordinator/spec/secrets.h"
#include "coordinator/spec/section.h"

struct draft {
    const struct section *section;
    struct section output; /* the spec's */
    json_t *written;       /* the section before anything in it was masked */
    json_t *plan;
    json_t *target;  /* in the plan */
    json_t *access;  /* in the target */
    json_t *secrets; /* these two are as in struct secret_place */
    json_t *borrowed;
    int64_t *adopted_limit; /* the output limit that any `extra_body` so far has set, or 0 */
};

/* For the variables that `key` refers to. */
struct secret_place draft_secret_place(const struct draft *draft, const char *key);

/* In compile_target_connection.c. */
bool draft_compile_key(const struct draft *draft);
bool draft_compile_headers(const struct draft *draft);
bool draft_compile_certificates(const struct draft *draft);

/* A proxy's URL or a metrics page's; without a scheme it is HTTP. */
bool draft_compile_side_url(const struct draft *draft, const char *key);

/* Settles the API. It comes after the key, the headers and the extra body, so that their secrets
 * are masked in the URL that is shown. */
bool draft_compile_endpoint(const struct draft *draft);

/* In compile_target_body.c. The second needs the API. */
bool draft_compile_extra_body(const struct draft *draft);
bool draft_compile_body(const struct draft *draft);
