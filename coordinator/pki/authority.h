/* coordinator/pki/authority.h: the fleet's certificate authority and its invites, kept in the fleet
 * folder:
 *
 *   authority.pem, authority.key        the authority's certificate and key
 *   coordinator.pem, coordinator.key    the coordinator's
 *   agents/NAME.pem                     each invite's certificate; its key is not kept
 *   revoked/SERIAL.pem                  the certificates of revoked invites */
#pragma once

#include "common/credentials.h"

/* Fails if the folder holds a fleet already. */
bool authority_create(const char *folder, struct error *error);

/* Issues an agent's certificate, and appends the invite's text. `coordinator` is the address that
 * the agent will dial. */
bool authority_invite(const char *folder, const char *name, const char *region,
                      const char *coordinator, struct buffer *invite, struct error *error);

bool authority_revoke(const char *folder, const char *name, struct error *error);

/* Looks at the folder each time, so a running coordinator sees a revocation. */
bool authority_is_revoked(const char *folder, const char *serial);

/* Reads what the coordinator needs for TLS. Call credentials_fini whether or not it succeeds. */
bool authority_load_coordinator(const char *folder, struct credentials *credentials,
                                struct error *error);
