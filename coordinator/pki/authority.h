/* coordinator/pki/authority.h: the fleet folder: a certificate authority, and its invites.
 *
 *   authority.pem, authority.key        the authority
 *   coordinator.pem, coordinator.key    what the coordinator shows
 *   agents/NAME.pem                     each invite's certificate; its key is not kept
 *   revoked/SERIAL.pem                  those that are no longer let in */
#pragma once

#include "common/credentials.h"

bool authority_create(const char *folder, struct error *error);

/* Appends the invite's text. */
bool authority_invite(const char *folder, const char *name, const char *region,
                      const char *coordinator, struct buffer *invite, struct error *error);

bool authority_revoke(const char *folder, const char *name, struct error *error);

/* Looks at the folder each time, so a running coordinator sees a revocation. */
bool authority_is_revoked(const char *folder, const char *serial);

/* Call credentials_fini whether or not it succeeds. */
bool authority_load_coordinator(const char *folder, struct credentials *credentials,
                                struct error *error);
