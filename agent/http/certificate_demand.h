/* agent/http/certificate_demand.h: tells whether a failure came from a demand for a client
 * certificate.
 *
 * With TLS 1.3 a refusal comes only after the handshake, as an alert or a reset, and nginx answers
 * with a 400 instead. Neither says what to do. No I/O. */
#pragma once

#include <curl/curl.h>
#include <openssl/ssl.h>

#include "common/plan/plan.h"

/* What one target's connections have shown so far. It starts zeroed. */
struct certificate_demand {
    bool was_asked;
    bool was_refused_by_page; /* by nginx's error page */
    bool has_had_answer;
};

/* For each new connection. The demand must outlive it. */
void certificate_demand_watch(struct certificate_demand *demand, SSL_CTX *connection);

/* For the first piece of each answer's body. */
void certificate_demand_note_answer(struct certificate_demand *demand, long status,
                                    struct span body);

enum certificate_blame {
    CERTIFICATE_NOT_TO_BLAME,
    CERTIFICATE_MAY_BE_TO_BLAME, /* one was asked for, and no connection has worked */
    CERTIFICATE_IS_TO_BLAME,
};

/* For a request that failed on a connection, before its answer. `failure` is libcurl's text. */
enum certificate_blame certificate_demand_judge(const struct certificate_demand *demand,
                                                CURLcode result, const char *failure);

/* What the user should do, as the end of a sentence; empty if it is not to blame. */
const char *certificate_demand_advice(enum certificate_blame blame, const struct target *target);
