/* What an agent refuses. These are pure functions: no test here opens a socket. */
#include <arpa/inet.h>

#include "agent/control/policy.h"
#include "tests/unit/support.h"

static bool is_forbidden(const char *text)
{
    struct sockaddr_in four = {.sin_family = AF_INET};
    struct sockaddr_in6 six = {.sin6_family = AF_INET6};
    if (inet_pton(AF_INET, text, &four.sin_addr) == 1)
        return socket_address_is_forbidden((struct sockaddr *)&four);
    assert_int_equal(inet_pton(AF_INET6, text, &six.sin6_addr), 1);
    return socket_address_is_forbidden((struct sockaddr *)&six);
}

TEST(link_local_addresses_are_forbidden_in_every_form)
{
    static const char *const forbidden[] = {
        "169.254.0.1",        "169.254.255.255",      "fe80::1",    "febf::1",
        "::ffff:169.254.1.1", "64:ff9b::169.254.1.1", "fd00:ec2::1"};
    static const char *const allowed[] = {"127.0.0.1",      "10.0.0.1", "169.253.1.1",
                                          "169.255.0.0",    "::1",      "2001:db8::1",
                                          "::ffff:10.0.0.1"};
    for (size_t i = 0; i < ARRAY_LENGTH(forbidden); i++)
        assert_true(is_forbidden(forbidden[i]));
    for (size_t i = 0; i < ARRAY_LENGTH(allowed); i++)
        assert_false(is_forbidden(allowed[i]));
}

TEST(only_web_urls_to_permitted_addresses_parse)
{
    static const char *const refused[] = {"file:///etc/hostname",    "ftp://example.com/",
                                          "socks5://example.com:1",  "http://169.254.1.1/",
                                          "http://0xa9fe0101/",      "http://2851995905/",
                                          "http://[fe80::1%25eth0]/"};
    for (size_t i = 0; i < ARRAY_LENGTH(refused); i++) {
        struct url_origin origin;
        struct error error;
        if (url_origin_parse(&origin, refused[i], &error))
            fail_msg("%s was accepted", refused[i]);
    }
}

TEST(hosts_are_matched_as_libcurl_reads_them)
{
    static const struct {
        const char *pattern;
        const char *url;
        bool allowed;
    } cases[] = {
        {"api.example.com", "https://API.example.com/v1", true},
        {"api.example.com", "https://api.example.com.evil.test/", false},
        {"api.example.com", "https://api.example.com@evil.test/", false},
        {"*.example.com", "https://a.b.example.com/", true},
        {"*.example.com", "https://notexample.com/", false},
        {"*.example.com", "https://evil.test/.example.com", false},
        {"gpu:8000", "http://gpu:8000/", true},
        {"gpu:8000", "http://gpu:22/", false},
        {"10.0.*", "http://10.0.3.4:8000/", true},
        {"10.0.*", "http://10.0.evil.test/", false},
        {"::1", "http://[::1]:8000/", true},
        {"[::1]:8000", "http://[::1]:8000/", true},
        {"[::1]:8000", "http://[::1]:22/", false},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        json_t *patterns = json_pack("[s]", cases[i].pattern);
        struct url_origin origin;
        struct error error;
        assert_true(url_origin_parse(&origin, cases[i].url, &error));
        if (policy_allows_host(&(struct agent_policy){.allowed_hosts = patterns}, &origin) !=
            cases[i].allowed)
            fail_msg("%s against %s", cases[i].url, cases[i].pattern);
        json_decref(patterns);
    }
}

TEST(a_proxy_is_held_to_the_same_rules)
{
    static const char *const cases[][2] = {
        {"http://other.test:3128", "does not allow the host other.test"},
        {"http://169.254.1.1:3128", "link-local"}};
    json_t *patterns = json_pack("[ss]", "localhost", "169.*");
    struct test_fleet fleet;
    test_fleet_init(&fleet, "", "a");
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct assignment assignment = {.plan = fleet.plan, .share = fleet.agents[0].share};
        struct error error;
        assignment.plan.targets[0].proxy = cases[i][0];
        assert_false(policy_admit(&(struct agent_policy){.allowed_hosts = patterns}, 1024, 0,
                                  &assignment, &error));
        assert_contains(error.text, cases[i][1]);
    }
    test_fleet_fini(&fleet);
    json_decref(patterns);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(link_local_addresses_are_forbidden_in_every_form),
        cmocka_unit_test(only_web_urls_to_permitted_addresses_parse),
        cmocka_unit_test(hosts_are_matched_as_libcurl_reads_them),
        cmocka_unit_test(a_proxy_is_held_to_the_same_rules),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
