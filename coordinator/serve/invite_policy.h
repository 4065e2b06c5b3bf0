/* coordinator/serve/invite_policy.h: whether a request may make or revoke an invite, and if not,
 * why not and what to do instead.
 *
 * The handlers of invites enforce it, and GET /server tells it beforehand. It only reads the fleet
 * folder, so any thread may ask. */
#pragma once

#include "coordinator/serve/handlers.h"

enum invite_change {
    INVITE_MAKE,
    INVITE_REVOKE,
};

/* Sets the exchange's error unless it gives HTTP_OK. */
enum http_status invite_policy_check(const struct serve_context *context, struct exchange *exchange,
                                     enum invite_change change);

/* JSON's null if the change is allowed, or else {kind, text}. The caller owns it. */
json_t *invite_policy_describe(const struct serve_context *context, const struct exchange *exchange,
                               enum invite_change change);
