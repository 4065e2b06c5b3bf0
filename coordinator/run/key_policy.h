/* coordinator/run/key_policy.h: the keys in the environment of `serve`, and where each may go.
 *
 * A key goes only to a host that its owner named. No message tells which host that is. Once filled,
 * any thread may use it. A zeroed struct allows nothing. */
#pragma once

#include <jansson.h>

#include "common/error.h"

struct key_policy {
    json_t *rules; /* [{"variable", "host", "port"}] */
};

/* "VAR=HOST" or "VAR=HOST:PORT". The variable must be set. */
bool key_policy_allow(struct key_policy *key_policy, const char *rule, struct error *error);
void key_policy_fini(struct key_policy *key_policy);

/* A variable that `key` of `target` refers to. */
struct key_use {
    const char *variable;
    const json_t *target;
    const char *key;
    bool is_owners;
};

/* The variable's value, or NULL if it is refused. Unless the target is the owner's own, it may not
 * bend the way to the host, as a proxy would. */
const char *key_policy_look_up(const struct key_policy *key_policy, struct key_use use,
                               struct error *error);
