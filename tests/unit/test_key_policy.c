/* Where `serve` lets a spec send the keys in its environment. Nothing here opens a connection. */
#include <stdlib.h>
#include <string.h>

#include "coordinator/run/key_policy.h"
#include "tests/unit/support.h"

static const char SECRET[] = "the-secret";

static int set_variables(void **state)
{
    (void)state;
    setenv("TEST_KEY", SECRET, true);
    setenv("TEST_OTHER_KEY", "another-secret", true);
    setenv("TEST_EMPTY_KEY", "", true);
    unsetenv("TEST_UNSET_KEY");
    return 0;
}

/* `want` is part of the error, or NULL if there should be none. */
static void check_result(const char *name, bool succeeded, const struct error *error,
                         const char *want)
{
    if (succeeded && want)
        fail_msg("%s: allowed", name);
    if (!succeeded && !(want && strstr(error->text, want)))
        fail_msg("%s: refused with '%s'", name, error->text);
}

TEST(a_rule_names_a_variable_that_is_set_and_one_host)
{
    static const struct {
        const char *name;
        const char *rule;
        const char *refusal;
    } cases[] = {
        {"a host", "TEST_KEY=api.test", NULL},
        {"a host and a port", "TEST_KEY=api.test:8443", NULL},
        {"an IPv6 address", "TEST_KEY=[::1]", NULL},
        {"no host", "TEST_KEY", "one host"},
        {"a wildcard", "TEST_KEY=*.test", "one host"},
        {"a path", "TEST_KEY=api.test/v1", "one host"},
        {"a user", "TEST_KEY=user@api.test", "one host"},
        {"a variable that is not set", "TEST_UNSET_KEY=api.test", "TEST_UNSET_KEY is not set"},
        {"an empty variable", "TEST_EMPTY_KEY=api.test", "TEST_EMPTY_KEY is empty"},
        {"a key in place of a name is not quoted", "sk-abc123=api.test",
         "expected a variable's name"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct key_policy policy = {0};
        struct error error = {0};
        bool added = key_policy_allow(&policy, cases[i].rule, &error);
        check_result(cases[i].name, added, &error, cases[i].refusal);
        key_policy_fini(&policy);
    }
}

/* Whether TEST_KEY may be used under `spec_key` of the target, which it takes over. */
static bool may_use(const char *rule, json_t *target, const char *spec_key, bool is_from_owner,
                    struct error *error)
{
    struct key_policy policy = {0};
    assert_non_null(target);
    assert_true(key_policy_allow(&policy, "TEST_OTHER_KEY=other.test", error));
    assert_true(key_policy_allow(&policy, rule, error));
    struct key_use use = {"TEST_KEY", target, spec_key, is_from_owner};
    const char *value = key_policy_look_up(&policy, use, error);
    if (value)
        assert_string_equal(value, SECRET);
    key_policy_fini(&policy);
    json_decref(target);
    return value != NULL;
}

TEST(a_key_goes_only_to_the_host_of_its_own_rule)
{
    static const struct {
        const char *name;
        const char *rule;
        const char *url;
        const char *refusal;
    } cases[] = {
        {"that host", "TEST_KEY=api.test", "https://api.test/v1", NULL},
        {"in any case", "TEST_KEY=API.test", "https://api.TEST/v1", NULL},
        {"on any port", "TEST_KEY=api.test", "https://api.test:8443", NULL},
        {"another host", "TEST_KEY=api.test", "https://else.test", "to https://else.test:443"},
        {"a subdomain", "TEST_KEY=api.test", "https://eu.api.test", "may not send"},
        {"a longer name", "TEST_KEY=api.test", "https://api.test.else.test", "may not send"},
        {"another key's host", "TEST_KEY=api.test", "https://other.test", "may not send"},
        {"plain HTTP over a network", "TEST_KEY=api.test", "http://api.test",
         "TEST_KEY=api.test:80"},
        {"plain HTTP to a named port", "TEST_KEY=api.test:80", "http://api.test", NULL},
        {"plain HTTP on this machine", "TEST_KEY=localhost", "http://localhost:8000", NULL},
        {"an IPv6 address names no port", "TEST_KEY=[::1]", "http://[::1]:8000", NULL},
        {"a port other than the named one", "TEST_KEY=api.test:8443", "https://api.test",
         "may not send"},
        {"a variable that has no rule", "TEST_OTHER_KEY=api.test", "https://api.test",
         "serve has no key TEST_KEY"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        for (int is_from_owner = 0; is_from_owner <= 1; is_from_owner++) {
            struct error error = {0};
            json_t *target = json_pack("{ss}", "url", cases[i].url);
            bool allowed = may_use(cases[i].rule, target, "api_key_env", is_from_owner, &error);
            check_result(cases[i].name, allowed, &error, cases[i].refusal);
        }
    }
}

TEST(a_refusal_reveals_neither_the_key_nor_its_host)
{
    struct error error = {0};
    json_t *target = json_pack("{ss}", "url", "https://else.test");
    assert_false(may_use("TEST_KEY=private.test", target, "api_key_env", false, &error));
    assert_null(strstr(error.text, "private.test"));
    assert_null(strstr(error.text, SECRET));
}

TEST(only_the_owner_may_use_a_key_in_a_way_that_could_leak_it)
{
    static const struct {
        const char *name;
        const char *spec_key;
        const char *settings; /* of a target at https://api.test */
        const char *client_refusal;
        const char *owner_refusal;
    } cases[] = {
        {"a header", "headers", "{\"headers\": {\"X-Key\": \"${TEST_KEY}\"}}", NULL, NULL},
        {"the URL's query", "url", "{\"url\": \"https://api.test/v1?key=${TEST_KEY}\"}", NULL,
         NULL},
        {"the URL's path", "url", "{\"url\": \"https://api.test/${TEST_KEY}\"}",
         "only in the URL's query", NULL},
        {"the body", "extra_body", "{}", "may go only in", NULL},
        {"with a proxy", "api_key_env", "{\"proxy\": \"proxy.test\"}", "that a client chose", NULL},
        {"with a CA file", "api_key_env", "{\"ca_file\": \"ca.pem\"}", "that a client chose", NULL},
        {"with a Host header", "api_key_env", "{\"headers\": {\"host\": \"else.test\"}}",
         "that a client chose", NULL},
        {"the metrics page of that host", "metrics_url",
         "{\"metrics_url\": \"https://api.test/metrics\"}", NULL, NULL},
        {"the metrics page of another host", "metrics_url",
         "{\"metrics_url\": \"https://else.test/metrics\"}", "to https://else.test",
         "to https://else.test"},
        {"a metrics page with no scheme is plain HTTP", "metrics_url",
         "{\"metrics_url\": \"api.test/metrics\"}", "to http://api.test:80",
         "to http://api.test:80"},
        {"a proxy's own credentials", "proxy", "{\"proxy\": \"proxy.test:3128\"}", "may go only in",
         "to http://proxy.test:3128"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        for (int is_from_owner = 0; is_from_owner <= 1; is_from_owner++) {
            struct error error = {0};
            json_t *target = json_pack("{ss}", "url", "https://api.test");
            assert_int_equal(json_object_update_new(target, json_loads(cases[i].settings, 0, NULL)),
                             0);
            bool allowed =
                may_use("TEST_KEY=api.test", target, cases[i].spec_key, is_from_owner, &error);
            check_result(cases[i].name, allowed, &error,
                         is_from_owner ? cases[i].owner_refusal : cases[i].client_refusal);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rule_names_a_variable_that_is_set_and_one_host),
        cmocka_unit_test(a_key_goes_only_to_the_host_of_its_own_rule),
        cmocka_unit_test(a_refusal_reveals_neither_the_key_nor_its_host),
        cmocka_unit_test(only_the_owner_may_use_a_key_in_a_way_that_could_leak_it),
    };
    return cmocka_run_group_tests(tests, set_variables, NULL);
}
