/* common/credentials.h: the certificate and key of a fleet's coordinator or agent, and how an agent
 * proves its identity with them.
 *
 * NNG checks that a peer has a certificate from the fleet but cannot say which. So an agent also
 * sends its certificate and signs a fresh challenge with the key. */
#pragma once

#include <openssl/x509.h>

#include "common/buffer.h"
#include "common/error.h"
#include "common/text.h"

/* The name in the coordinator's certificate, and in no agent's. Agents check for it, whatever
 * address they dial. */
#define COORDINATOR_DNS_NAME "coordinator.ttfleet.invalid"

/* Each is PEM text that the struct owns. */
struct credentials {
    char *authority;
    char *certificate;
    char *key;
};

struct identity {
    char name[NAME_BYTES];   /* the certificate's common name */
    char region[NAME_BYTES]; /* its organizational unit */
    char serial[NAME_BYTES];
};

void credentials_fini(struct credentials *credentials);

/* NULL if the text is not such PEM. The caller frees the result. */
X509 *credentials_parse_certificate(const char *pem);
EVP_PKEY *credentials_parse_key(const char *pem);

/* Reads an agent's certificate and checks that the authority issued it to an agent. */
bool credentials_identify(const char *authority, const char *certificate, struct identity *identity,
                          struct error *error);

bool credentials_sign(const char *key, const char *challenge, struct buffer *signature);
bool credentials_verify(const char *certificate, const char *challenge, struct span signature);
