/* coordinator/pki/authority.h: the fleet's certificate authority and its invites, kept in the fleet
 * folder:
 *
 *   authority.pem, authority.key        the authority's certificate and key
 *   coordinator.pem, coordinator.key    the coordinator's
 *   agents/NAME.pem                     each invite's certificate, and when it was made;
 *                                       its key is not kept
 *   revoked/SERIAL.pem                  the certificates of revoked invites
 *
 * Any thread or process may invite, revoke and list at the same time. An invite's name and region
 * must follow NAME_RULE, which keeps its file inside the folder. */
#pragma once

#include <glib.h>

#include "common/credentials.h"

struct issued_invite {
    struct identity identity;
    int64_t made_at_s; /* Unix time */
    bool is_revoked;
};

/* Fails if the folder holds a fleet already. */
bool authority_create(const char *folder, struct error *error);

/* Fails unless the text is an address that an agent could dial. */
bool authority_check_address(const char *coordinator, struct error *error);

/* Fails if the authority's key, which only inviting needs, cannot be read. */
bool authority_check_key(const char *folder, struct error *error);

/* Issues an agent's certificate, and appends the invite's text. `coordinator` is the address that
 * the agent will dial. */
bool authority_invite(const char *folder, const char *name, const char *region,
                      const char *coordinator, struct buffer *invite, struct error *error);

bool authority_revoke(const char *folder, const char *name, struct error *error);

/* Whether an invite that is not revoked has that name. */
bool authority_has_invite(const char *folder, const char *name);

/* Every struct issued_invite, by region, name and age; NULL on failure. It reads no key. Free it
 * with g_array_unref. */
GArray *authority_list_invites(const char *folder, struct error *error);

/* Looks at the folder each time, so a running coordinator sees a revocation. */
bool authority_is_revoked(const char *folder, const char *serial);

/* Reads what the coordinator needs for TLS. Call credentials_fini whether or not it succeeds. */
bool authority_load_coordinator(const char *folder, struct credentials *credentials,
                                struct error *error);
