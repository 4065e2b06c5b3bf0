/* coordinator/run/key_policy.h: which API keys in the environment of `serve` a spec may use, and
 * where each may be sent.
 *
 * A key goes only to a host that the owner of `serve` named with --allow-key. Once its rules are
 * added, any thread may read the policy. */
#pragma once

#include <jansson.h>
#include <stddef.h>

#include "common/error.h"

/* A zeroed struct allows nothing. */
struct key_policy {
    struct key_rule *rules;
    size_t rule_count;
    size_t capacity;

    /* NULL except in the demo, whose specs may name only these; see simulated_targets.h. */
    const json_t *simulator_urls;
};

/* Adds a rule, "VAR=HOST" or "VAR=HOST:PORT". The variable must be set. */
bool key_policy_allow(struct key_policy *policy, const char *rule, struct error *error);
void key_policy_fini(struct key_policy *policy);

/* The rules as [{variable, host}], with no key. A host has its port if the rule names one. The
 * caller owns the array. */
json_t *key_policy_describe(const struct key_policy *policy);

/* One place where a spec refers to a variable. */
struct key_use {
    const char *variable;
    const json_t *target; /* that section of the spec, as written */
    const char *spec_key; /* within the target, such as "api_key_env" or "headers" */
    bool is_from_owner;   /* the spec is a file given to `serve`, and not a client's */
};

/* The variable's value, or NULL if this use is refused. A client's spec may not put a key in a
 * request's body, nor use one with anything that could divert the request, such as a proxy. */
const char *key_policy_look_up(const struct key_policy *policy, struct key_use use,
                               struct error *error);
