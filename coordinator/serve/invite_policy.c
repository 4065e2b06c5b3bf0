#include "coordinator/serve/invite_policy.h"

#include "coordinator/pki/authority.h"
#include "coordinator/pki/fleet_folder.h"

enum obstacle {
    OBSTACLE_NONE,
    OBSTACLE_NO_FLEET,
    OBSTACLE_READ_ONLY_TOKEN,
    OBSTACLE_NOT_WRITABLE,
    OBSTACLE_OTHER_OWNER,
    OBSTACLE_NO_AUTHORITY_KEY,
    OBSTACLE_NOT_CONFIDENTIAL,
};

static const struct {
    const char *name;
    enum http_status status;
} OBSTACLES[] = {
    [OBSTACLE_NONE] = {NULL, HTTP_OK},
    [OBSTACLE_NO_FLEET] = {"no_fleet", HTTP_CONFLICT},
    [OBSTACLE_READ_ONLY_TOKEN] = {"read_only_token", HTTP_FORBIDDEN},
    [OBSTACLE_NOT_WRITABLE] = {"not_writable", HTTP_CONFLICT},
    [OBSTACLE_OTHER_OWNER] = {"other_owner", HTTP_CONFLICT},
    [OBSTACLE_NO_AUTHORITY_KEY] = {"no_authority_key", HTTP_CONFLICT},
    [OBSTACLE_NOT_CONFIDENTIAL] = {"not_confidential", HTTP_FORBIDDEN},
};

static enum obstacle find_in_folder(const char *folder, enum invite_change change,
                                    struct error *why)
{
    if (!fleet_folder_check_writable(folder, why)) {
        error_set(why,
                  "serve %s; give it a fleet folder that it can write, or use `ttfleet fleet` on "
                  "the folder that this one is a copy of",
                  why->text);
        return OBSTACLE_NOT_WRITABLE;
    }
    if (!fleet_folder_check_owner(folder, why))
        return OBSTACLE_OTHER_OWNER;
    if (change == INVITE_MAKE && !authority_check_key(folder, why)) {
        error_set(why, "serve %s; run `ttfleet fleet invite` where that key is kept", why->text);
        return OBSTACLE_NO_AUTHORITY_KEY;
    }
    return OBSTACLE_NONE;
}

/* The folder comes before the connection, so that nobody sets up HTTPS in vain. */
static enum obstacle find_obstacle(const struct serve_context *context,
                                   const struct exchange *exchange, enum invite_change change,
                                   struct error *why)
{
    const char *folder = context->listening->fleet_folder;
    if (!folder) {
        error_set(why, "serve has no fleet folder, and so no invites; make one with `ttfleet fleet "
                       "init`, and start serve with --listen and --fleet");
        return OBSTACLE_NO_FLEET;
    }
    if (exchange->is_read_only) {
        error_set(why, "this token is read-only, so it cannot make or revoke an invite");
        return OBSTACLE_READ_ONLY_TOKEN;
    }
    enum obstacle obstacle = find_in_folder(folder, change, why);
    if (obstacle != OBSTACLE_NONE || exchange->is_confidential)
        return obstacle;
    error_set(why, "this request reached serve as plain HTTP from another machine, and invites "
                   "need HTTPS or loopback; start serve with --tls-cert and --tls-key, reach it "
                   "through an SSH tunnel, or use `ttfleet fleet` on its machine");
    return OBSTACLE_NOT_CONFIDENTIAL;
}

enum http_status invite_policy_check(const struct serve_context *context, struct exchange *exchange,
                                     enum invite_change change)
{
    return OBSTACLES[find_obstacle(context, exchange, change, &exchange->error)].status;
}

json_t *invite_policy_describe(const struct serve_context *context, const struct exchange *exchange,
                               enum invite_change change)
{
    struct error why;
    enum obstacle obstacle = find_obstacle(context, exchange, change, &why);
    if (obstacle == OBSTACLE_NONE)
        return json_null();
    return json_pack("{ss ss}", "kind", OBSTACLES[obstacle].name, "text", why.text);
}
