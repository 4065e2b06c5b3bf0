/* agent/llm/aws_signature.h: signs a request with AWS's Signature Version 4.
 *
 * libcurl has a signer, but that of 7.88 neither escapes the path a second time nor puts the query
 * in canonical form, so AWS would refuse every model id with a colon. Both functions do nothing for
 * a target without `aws`, and any thread may call them. No I/O. */
#pragma once

#include <openssl/sha.h>

#include "agent/http/client.h"

struct sha256 {
    unsigned char bytes[SHA256_DIGEST_LENGTH];
};

/* A zeroed struct is one that is not known. */
struct aws_body_hash {
    bool is_known;
    struct sha256 digest;
};

/* The only step that grows with the body, so that it can be done where the body is built. */
struct aws_body_hash aws_hash_body(const struct target *target, struct span body);

/* Call it just before sending, since a signature holds for five minutes. It adds X-Amz-Date, any
 * X-Amz-Security-Token, and Authorization, from the target's current credentials. The signature
 * covers the host, Content-Type and each X-Amz- header, so a proxy may change the others. */
void aws_sign(const struct target *target, struct http_request *request, struct aws_body_hash hash);
