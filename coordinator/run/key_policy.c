#include "coordinator/run/key_policy.h"

#include <stdlib.h>
#include <string.h>

#include "common/json_fields.h"
#include "common/memory.h"
#include "common/url_origin.h"
#include "coordinator/spec/endpoint.h"
#include "coordinator/spec/secrets.h"

static bool add_rule(struct key_policy *key_policy, const char *variable, const char *place,
                     struct error *error)
{
    const char *value = getenv(variable);
    const char *last_colon = strrchr(place, ':');
    struct buffer url = {0};
    struct url_origin origin;
    buffer_format(&url, "https://%s", place);
    bool is_host = !strpbrk(place, "/*@?") && url_origin_parse(&origin, url.data, error);
    buffer_fini(&url);
    if (!is_host || (!value && !secrets_is_safe_name(variable)))
        return FAIL(error, "expected a variable's name and one host, "
                           "such as OPENAI_API_KEY=api.openai.com");
    if (!value || !value[0])
        return FAIL(error, "the environment variable %s is %s", variable,
                    value ? "empty" : "not set");
    if (!key_policy->rules)
        key_policy->rules = json_array();
    bool has_port = last_colon && !strchr(last_colon, ']');
    json_array_append_new(key_policy->rules,
                          json_pack("{ss ss ss}", "variable", variable, "host", origin.host, "port",
                                    has_port ? origin.port : ""));
    return true;
}

bool key_policy_allow(struct key_policy *key_policy, const char *rule, struct error *error)
{
    size_t length = strcspn(rule, "=");
    char *variable = memory_checked(strndup(rule, length));
    bool added = add_rule(key_policy, variable, rule + length + (rule[length] != '\0'), error);
    free(variable);
    return added;
}

void key_policy_fini(struct key_policy *key_policy)
{
    json_decref(key_policy->rules);
}

static bool has_host_header(const json_t *target)
{
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (json_object_get(target, "headers"), name, value) {
        if (strcasecmp(name, "Host") == 0)
            return true;
    }
    return false;
}

static bool check_way(struct key_use use, struct error *error)
{
    /* A server may repeat a request's body in an answer, in spellings that masking cannot know. */
    static const char *const carriers[] = {"api_key_env", "headers", "url", "metrics_url", NULL};
    if (text_index(carriers, use.key) < 0)
        return FAIL(error, "serve's key %s may go only in api_key_env, a header or a URL's query",
                    use.variable);
    if (field_is_set(use.target, "proxy") || field_is_set(use.target, "ca_file") ||
        has_host_header(use.target))
        return FAIL(error,
                    "serve's key %s may not go with a proxy, ca_file or Host header that a client "
                    "chose; give the spec to `ttfleet serve` itself",
                    use.variable);
    return true;
}

static bool find_destination(struct key_use use, struct url_origin *origin, struct error *error)
{
    bool is_side_url = text_equals(use.key, "proxy") || text_equals(use.key, "metrics_url");
    const char *url = field_text(use.target, is_side_url ? use.key : "url");
    const char *reference = strstr(url, "${");
    if (reference && !use.is_owners && (size_t)(reference - url) < strcspn(url, "?"))
        return FAIL(error, "with serve's key %s, a variable may stand only in the URL's query",
                    use.variable);
    struct endpoint endpoint = {0};
    struct buffer whole = {0};
    buffer_format(&whole, "%s%s", is_side_url && !strstr(url, "://") ? "http://" : "", url);
    bool found = endpoint_init(&endpoint, whole.data, "raw", false, error) &&
                 url_origin_parse(origin, buffer_text(&endpoint.url), error);
    endpoint_fini(&endpoint);
    buffer_fini(&whole);
    return found;
}

/* A rule without a port allows no plain HTTP over a network. */
static bool allows(const json_t *rule, const char *variable, const struct url_origin *origin)
{
    if (!field_is(rule, "variable", variable) ||
        strcasecmp(field_text(rule, "host"), origin->host) != 0)
        return false;
    if (field_is(rule, "port", ""))
        return origin->is_https || url_origin_is_local(origin);
    return field_is(rule, "port", origin->port);
}

static bool check_destination(const struct key_policy *key_policy, struct key_use use,
                              struct error *error)
{
    struct url_origin origin;
    if (!find_destination(use, &origin, error))
        return false;
    for (size_t i = 0; i < json_array_size(key_policy->rules); i++) {
        if (allows(json_array_get(key_policy->rules, i), use.variable, &origin))
            return true;
    }
    return FAIL(error,
                "serve may not send the key %s to %s://%s:%s; its owner can allow that with "
                "--allow-key %s=%s:%s",
                use.variable, origin.is_https ? "https" : "http", origin.host, origin.port,
                use.variable, origin.host, origin.port);
}

const char *key_policy_look_up(const struct key_policy *key_policy, struct key_use use,
                               struct error *error)
{
    if (!fields_find(key_policy->rules, "variable", use.variable)) {
        error_set(error,
                  "serve has no key %s; start it with that variable set, and with --allow-key "
                  "%s=HOST. A client's own keys serve only for a run that starts now",
                  use.variable, use.variable);
        return NULL;
    }
    bool allowed =
        (use.is_owners || check_way(use, error)) && check_destination(key_policy, use, error);
    return allowed ? getenv(use.variable) : NULL;
}
