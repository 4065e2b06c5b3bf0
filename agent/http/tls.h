/* agent/http/tls.h: what a target's TLS connections share, so that each handshake does less. */
#pragma once

#include <curl/curl.h>
#include <openssl/x509.h>

#include "common/error.h"

/* From PEM text, or the system's authorities if that is empty. They are loaded once: left to
 * libcurl, each new connection would spend 40 ms parsing them. */
X509_STORE *tls_load_trust_store(const char *certificates, struct error *error);

/* Lets a new connection resume an earlier one's session. For one thread; free it with
 * curl_share_cleanup. */
CURLSH *tls_share_sessions(void);
