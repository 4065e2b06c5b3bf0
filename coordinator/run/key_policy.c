#include "coordinator/run/key_policy.h"

#include <stdlib.h>
#include <string.h>

#include "common/json_fields.h"
#include "common/memory.h"
#include "common/url_origin.h"
#include "coordinator/spec/endpoint.h"
#include "coordinator/spec/keys.h"
#include "coordinator/spec/secrets.h"

struct key_rule {
    char *variable;
    struct url_origin origin; /* its host, and its port if `has_port` */
    bool has_port;
};

/* `place` is HOST or HOST:PORT. */
static bool parse_place(struct key_rule *rule, const char *place)
{
    if (strpbrk(place, "/*@?"))
        return false;
    /* A colon inside the brackets of an IPv6 address does not start a port. */
    const char *last_colon = strrchr(place, ':');
    rule->has_port = last_colon && !strchr(last_colon, ']');
    struct buffer url = {0};
    struct error ignored;
    buffer_format(&url, "https://%s", place);
    bool is_valid = url_origin_parse(&rule->origin, url.data, &ignored);
    buffer_fini(&url);
    return is_valid;
}

static bool add_rule(struct key_policy *policy, const char *variable, const char *place,
                     struct error *error)
{
    const char *value = getenv(variable);
    struct key_rule rule = {0};
    /* What stands for the variable may be a key that was pasted by mistake, so it is quoted only if
     * it looks like a name. */
    if (!parse_place(&rule, place) || (!value && !secrets_is_safe_name(variable)))
        return FAIL(error, "expected a variable's name and one host, "
                           "such as OPENAI_API_KEY=api.openai.com");
    if (!value || !value[0])
        return FAIL(error, "the environment variable %s is %s", variable,
                    value ? "empty" : "not set");
    rule.variable = memory_copy_text(variable);
    policy->rules = memory_grow(policy->rules, &policy->capacity, policy->rule_count + 1,
                                sizeof *policy->rules);
    policy->rules[policy->rule_count++] = rule;
    return true;
}

bool key_policy_allow(struct key_policy *policy, const char *rule, struct error *error)
{
    size_t length = strcspn(rule, "=");
    char *variable = memory_checked(strndup(rule, length));
    bool added = add_rule(policy, variable, rule + length + (rule[length] != '\0'), error);
    free(variable);
    return added;
}

void key_policy_fini(struct key_policy *policy)
{
    for (size_t i = 0; i < policy->rule_count; i++)
        free(policy->rules[i].variable);
    free(policy->rules);
}

static json_t *describe_rule(const struct key_rule *rule)
{
    struct buffer host = {0};
    if (strchr(rule->origin.host, ':'))
        buffer_format(&host, "[%s]", rule->origin.host);
    else
        buffer_append_text(&host, rule->origin.host);
    if (rule->has_port)
        buffer_format(&host, ":%s", rule->origin.port);
    json_t *described = json_pack("{ss ss}", "variable", rule->variable, "host", host.data);
    buffer_fini(&host);
    return described;
}

json_t *key_policy_describe(const struct key_policy *policy)
{
    json_t *rules = json_array();
    for (size_t i = 0; i < policy->rule_count; i++)
        json_array_append_new(rules, describe_rule(&policy->rules[i]));
    return rules;
}

static bool has_host_header(const json_t *target)
{
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (json_object_get(target, key_name(KEY_TARGET_HEADERS)), name, value) {
        if (strcasecmp(name, "Host") == 0)
            return true;
    }
    return false;
}

static bool check_client_use(struct key_use use, struct error *error)
{
    /* Not the body: a server may repeat that in its answer, encoded so that masking misses it. */
    const char *const allowed_keys[] = {key_name(KEY_TARGET_API_KEY_ENV),
                                        key_name(KEY_TARGET_HEADERS), key_name(KEY_TARGET_URL),
                                        key_name(KEY_TARGET_METRICS_URL), NULL};
    if (text_index(allowed_keys, use.spec_key) < 0)
        return FAIL(error, "serve's key %s may go only in api_key_env, a header or a URL's query",
                    use.variable);
    if (field_is_set(use.target, key_name(KEY_TARGET_PROXY)) ||
        field_is_set(use.target, key_name(KEY_TARGET_CA_FILE)) || has_host_header(use.target))
        return FAIL(error,
                    "serve's key %s may not go with a proxy, ca_file or Host header that a client "
                    "chose; give the spec to `ttfleet serve` itself",
                    use.variable);
    return true;
}

/* Where the key would be sent. */
static bool find_destination(struct key_use use, struct url_origin *origin, struct error *error)
{
    bool has_own_url = text_equals(use.spec_key, key_name(KEY_TARGET_PROXY)) ||
                       text_equals(use.spec_key, key_name(KEY_TARGET_METRICS_URL));
    const char *url = field_text(use.target, has_own_url ? use.spec_key : key_name(KEY_TARGET_URL));
    const char *reference = strstr(url, "${");
    if (reference && !use.is_from_owner && (size_t)(reference - url) < strcspn(url, "?"))
        return FAIL(error, "with serve's key %s, a variable may stand only in the URL's query",
                    use.variable);
    struct endpoint endpoint = {0};
    struct buffer full_url = {0};
    buffer_format(&full_url, "%s%s", has_own_url && !strstr(url, "://") ? "http://" : "", url);
    bool found = endpoint_init(&endpoint, full_url.data, "raw", false, error) &&
                 url_origin_parse(origin, buffer_text(&endpoint.url), error);
    endpoint_fini(&endpoint);
    buffer_fini(&full_url);
    return found;
}

/* A rule without a port allows any port, but no plain HTTP to another machine. */
static bool allows(const struct key_rule *rule, const char *variable,
                   const struct url_origin *origin)
{
    if (!text_equals(rule->variable, variable) || strcasecmp(rule->origin.host, origin->host) != 0)
        return false;
    if (rule->has_port)
        return text_equals(rule->origin.port, origin->port);
    return origin->is_https || url_origin_is_local(origin);
}

static bool has_rule_for(const struct key_policy *policy, const char *variable)
{
    for (size_t i = 0; i < policy->rule_count; i++) {
        if (text_equals(policy->rules[i].variable, variable))
            return true;
    }
    return false;
}

static bool check_destination(const struct key_policy *policy, struct key_use use,
                              struct error *error)
{
    struct url_origin origin;
    if (!find_destination(use, &origin, error))
        return false;
    for (size_t i = 0; i < policy->rule_count; i++) {
        if (allows(&policy->rules[i], use.variable, &origin))
            return true;
    }
    return FAIL(error,
                "serve may not send the key %s to %s://%s:%s; its owner can allow that with "
                "--allow-key %s=%s:%s",
                use.variable, origin.is_https ? "https" : "http", origin.host, origin.port,
                use.variable, origin.host, origin.port);
}

const char *key_policy_look_up(const struct key_policy *policy, struct key_use use,
                               struct error *error)
{
    if (!has_rule_for(policy, use.variable)) {
        error_set(error,
                  "serve has no key %s; start it with that variable set, and with --allow-key "
                  "%s=HOST. A client's own keys serve only for a run that starts now",
                  use.variable, use.variable);
        return NULL;
    }
    bool allowed = (use.is_from_owner || check_client_use(use, error)) &&
                   check_destination(policy, use, error);
    return allowed ? getenv(use.variable) : NULL;
}
