/* coordinator/spec/compile_target.h: the steps that compile one target. Private to this folder.
 *
 * Each step reads its keys, writes their part of the plan, and masks any secrets in the spec
 * itself. A step that fails blames its key. */
#pragma once

#include "common/api.h"
#include "common/plan/attachment.h"
#include "coordinator/spec/keys.h"
#include "coordinator/spec/secrets.h"

/* A target that is being compiled. */
struct target_draft {
    const struct section *section;
    json_t *unmasked_section; /* a copy from before anything in it was masked */
    struct section output;    /* the spec's `output` */
    const struct api *api;    /* NULL until target_compile_endpoint */

    json_t *plan;
    json_t *target; /* its entry in the plan */
    json_t *access; /* the part of that entry which agents need, and is never stored or shown */

    json_t *key_sources; /* the spec's */

    json_t *secrets; /* these two are as in struct secret_place */
    json_t *serve_secrets;

    /* Shared by all targets: the output limit that any `extra_body` has set so far, or 0. */
    int64_t *extra_body_limit;
};

/* For the variables that the key's value refers to. */
struct secret_place target_secret_place(const struct target_draft *draft, enum spec_key key);

/* In compile_target_keys.c. All but the first come after the URLs. */
bool target_compile_keys(const struct target_draft *draft);
bool target_check_key_header(const struct target_draft *draft);
bool target_compile_client_certificate(const struct target_draft *draft);

/* In compile_target_connection.c. */
bool target_compile_headers(const struct target_draft *draft);
bool target_compile_certificates(const struct target_draft *draft);
bool target_compile_metrics_urls(const struct target_draft *draft);
bool target_compile_backend_header(const struct target_draft *draft);

/* The URL of a proxy or of a metrics page; without a scheme it is HTTP. */
bool target_compile_optional_url(const struct target_draft *draft, enum spec_key key);

/* Decides the API and the URLs. It comes after the API key, the headers and the extra body, so
 * that their secrets are masked in the URL that is shown. */
bool target_compile_endpoint(struct target_draft *draft);

/* In compile_price.c. */
bool target_compile_price(const struct target_draft *draft);

/* In compile_target_body.c. The second comes after target_compile_endpoint. */
bool target_compile_extra_body(const struct target_draft *draft);
bool target_compile_body(const struct target_draft *draft);

/* Whether the target has a body template that takes the messages as they are. */
bool target_body_holds_messages(const struct target_draft *draft);

/* In check_prompts.c; it comes after target_compile_body. `prompts` is the spec's attachment. */
bool target_check_prompts(const struct target_draft *draft, const struct attachment *prompts);

/* The API that a `body` goes with. */
const struct api *target_body_template_api(void);
