/* agent/llm/aws_signature.h: signs a request with AWS's Signature Version 4.
 *
 * libcurl has a signer, but that of 7.88 neither escapes the path a second time nor sorts the
 * query, so AWS would refuse every model id with a colon. It would also hash the body after the
 * request's clock has started. No I/O. */
#pragma once

#include <curl/curl.h>
#include <jansson.h>

#include "common/buffer.h"

struct aws_request {
    const char *url;
    struct span body; /* without one, the request is a GET */
    int64_t unix_s;
    const char *region;
    const char *service;
    const json_t
        *credentials; /* only read; "access_key_id", "secret_access_key", "session_token" */
};

/* Appends X-Amz-Date, any X-Amz-Security-Token, and Authorization. The signature covers the host,
 * Content-Type and each X-Amz- header, so a proxy may change the others. */
struct curl_slist *aws_sign(struct curl_slist *headers, const struct aws_request *request);
