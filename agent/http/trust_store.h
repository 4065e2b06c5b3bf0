/* agent/http/trust_store.h: the authorities that a target's certificate is checked against.
 *
 * They are loaded once: left to libcurl, each new connection would spend 40 ms parsing them. */
#pragma once

#include <openssl/x509.h>

#include "common/error.h"

/* From PEM text, or the system's if that is empty. Release it with X509_STORE_free. */
X509_STORE *trust_store_load(const char *certificates, struct error *error);
