/* tests/bench/referee/request.h: what the referee needs of a request, taken in one pass.
 *
 * A body is not kept, so a long prompt costs little. A zeroed struct is an empty request. */
#pragma once

#include "common/text.h"
#include "tests/bench/referee/transport.h"

struct request {
    char id[NAME_BYTES];
    bool is_post;
    int64_t offset; /* of its first byte, in the connection */
    int64_t first_byte_ns;
    int64_t last_byte_ns;

    int64_t spaces;
    struct buffer opening; /* of the body; its other fields stand before the prompt, or after it */
    struct buffer ending;
};

/* Call when its first bytes are handled. It keeps the memory of an earlier request. */
void request_begin(struct request *request, const struct transport *transport);
void request_fini(struct request *request);

void request_set_id(struct request *request, struct span id);
void request_add_body(struct request *request, struct span piece);

/* One for each word, and a few for a chat template. */
int64_t request_prompt_tokens(const struct request *request);
int64_t request_output_tokens(const struct request *request);
