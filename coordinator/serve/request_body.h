/* coordinator/serve/request_body.h: the JSON body of an HTTP request, which may hold a spec's
 * files.
 *
 * The limit on those files holds for their own bytes, however much JSON's escapes add. No I/O. */
#pragma once

#include "coordinator/api/exchange.h"
#include "coordinator/spec/bundle.h"

enum {
    /* For all that is not a file: the spec, and where each of its values was written. */
    BODY_ALLOWANCE_BYTES = 32 * 1024 * 1024,

    /* One byte of a file may be written as six, such as \u0001. */
    MAX_BODY_BYTES = 6 * MAX_BUNDLE_BYTES + BODY_ALLOWANCE_BYTES,
};

/* A zeroed struct is empty. */
struct request_body {
    struct buffer text;
    size_t received_bytes;
    size_t unescaped_bytes; /* with each escape counted as one */
    bool is_after_backslash;
    int digits_to_come; /* of a \u escape */
};

/* Keeps nothing of a body that is known to be too large. False past MAX_BODY_BYTES. */
bool request_body_add(struct request_body *body, struct span bytes);

/* Sets the exchange's body, and frees the text. */
enum http_status request_body_parse(struct request_body *body, struct exchange *exchange);

enum http_status request_body_refuse_size(struct exchange *exchange);

void request_body_fini(struct request_body *body);
