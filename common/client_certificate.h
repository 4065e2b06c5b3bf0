/* common/client_certificate.h: a certificate to show to a target or its proxy, parsed once.
 *
 * A plan has it as {"chain": PEM, "key": PEM}, where "key" is left out if "chain" holds the private
 * key too. No message quotes either. No I/O. */
#pragma once

#include <jansson.h>
#include <openssl/x509.h>

#include "common/error.h"

enum {
    MAX_CLIENT_CERTIFICATE_BYTES = 1024 * 1024
};

#define HOW_TO_MAKE_PEM                                                                            \
    "`openssl pkcs12 -nodes` converts a .p12 or .pfx file, and `openssl x509 -inform der` a DER "  \
    "one"

struct client_certificate {
    X509 *own;
    STACK_OF(X509) * issuers;
    EVP_PKEY *key;
};

/* The certificate that matches the key may be anywhere in the chain. NULL on failure. */
struct client_certificate *client_certificate_parse(const json_t *fields, struct error *error);
void client_certificate_free(struct client_certificate *certificate); /* accepts NULL */

/* By this machine's clock, so it is not for agents. */
bool client_certificate_check_dates(const struct client_certificate *certificate,
                                    struct error *error);
