/* common/input/invite.h: the one file that makes a machine an agent of a fleet.
 *
 * It is text: "ttfleet-invite: 1" and "coordinator: ADDR", then the authority's certificate, the
 * agent's certificate and the agent's key in PEM. The name and region are the certificate's. */
#pragma once

#include "common/address.h"
#include "common/credentials.h"

struct invite {
    struct address coordinator;
    struct credentials credentials;
    struct identity identity;
};

void invite_write(struct buffer *out, const char *coordinator, const struct identity *identity,
                  const struct credentials *credentials);

/* Call credentials_fini on invite->credentials whether or not it succeeds. */
bool invite_read(struct invite *invite, const char *path, struct error *error);
