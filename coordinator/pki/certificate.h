/* coordinator/pki/certificate.h: makes P-256 keys and their certificates.
 *
 * They are valid from 1970 to 9999, because agents' clocks are often wrong. Only revocation ends
 * one. */
#pragma once

#include "common/credentials.h"

enum certificate_role {
    ROLE_AUTHORITY,
    ROLE_COORDINATOR,
    ROLE_AGENT,
};

/* Fills issued->certificate and issued->key. `issuer` holds the authority's certificate and key, or
 * is NULL for the authority itself; `region` is NULL except for an agent. */
bool certificate_issue(enum certificate_role role, const char *name, const char *region,
                       const struct credentials *issuer, struct credentials *issued,
                       struct error *error);
