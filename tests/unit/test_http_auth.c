/* Which HTTP requests `serve` allows, by their Host, Origin, Authorization and cookie. */
#include "coordinator/serve/auth.h"
#include "coordinator/serve/session.h"
#include "tests/unit/support.h"

#define TOKEN "s3cret"
#define LOCAL "localhost:7401"
#define REMOTE "fleet.example:7401"

struct auth_case {
    const char *name;
    struct auth_headers headers;
    enum http_status want;
};

static void check_cases(const struct auth_case *cases, size_t count, const char *token,
                        bool needs_token)
{
    for (size_t i = 0; i < count; i++) {
        struct error error = {0};
        enum http_status got = auth_check(cases[i].headers, (struct auth_tokens){.full = token},
                                          needs_token ? ACCESS_FULL : ACCESS_PUBLIC, &error)
                                   .status;
        if (got != cases[i].want)
            fail_msg("%s: got %d, want %d", cases[i].name, (int)got, (int)cases[i].want);
        if (got != HTTP_OK && error.text[0] == '\0')
            fail_msg("%s: it is refused with no reason", cases[i].name);
    }
}

TEST(without_a_token_only_a_loopback_host_is_allowed)
{
    static const struct auth_case cases[] = {
        {"localhost", {.host = LOCAL}, HTTP_OK},
        {"localhost with no port", {.host = "localhost"}, HTTP_OK},
        {"an IPv4 loopback address", {.host = "127.0.0.1:7401"}, HTTP_OK},
        {"the IPv6 loopback address", {.host = "[::1]:7401"}, HTTP_OK},
        {"no Host, which a browser always sends", {.host = NULL}, HTTP_OK},
        {"a needless token", {.host = LOCAL, .authorization = "Bearer other"}, HTTP_OK},
        {"another name", {.host = REMOTE}, HTTP_FORBIDDEN},
        {"another address", {.host = "192.0.2.1:7401"}, HTTP_FORBIDDEN},
        {"a name that starts with localhost", {.host = "localhost.example"}, HTTP_FORBIDDEN},
        {"a name that starts like an address", {.host = "127.0.0.1.example"}, HTTP_FORBIDDEN},
        {"a user name before localhost", {.host = "fleet.example@localhost"}, HTTP_FORBIDDEN},
        {"a path after localhost", {.host = "localhost/fleet.example"}, HTTP_FORBIDDEN},
        {"an empty Host", {.host = ""}, HTTP_FORBIDDEN},
    };
    check_cases(cases, ARRAY_LENGTH(cases), NULL, true);
    check_cases(cases, ARRAY_LENGTH(cases), NULL, false);
}

TEST(with_a_token_a_request_must_bear_exactly_that)
{
    static const struct auth_case cases[] = {
        {"the token", {.host = REMOTE, .authorization = "Bearer " TOKEN}, HTTP_OK},
        {"the scheme in lower case", {.authorization = "bearer " TOKEN}, HTTP_OK},
        {"spaces around the token", {.authorization = "Bearer  " TOKEN " "}, HTTP_OK},
        {"no header", {.host = REMOTE}, HTTP_UNAUTHORIZED},
        {"no header, on loopback", {.host = LOCAL}, HTTP_UNAUTHORIZED},
        {"an empty token", {.authorization = "Bearer "}, HTTP_UNAUTHORIZED},
        {"the start of the token", {.authorization = "Bearer s3cre"}, HTTP_UNAUTHORIZED},
        {"the token and more", {.authorization = "Bearer " TOKEN "s"}, HTTP_UNAUTHORIZED},
        {"the token in upper case", {.authorization = "Bearer S3CRET"}, HTTP_UNAUTHORIZED},
        {"no scheme", {.authorization = TOKEN}, HTTP_UNAUTHORIZED},
        {"another scheme", {.authorization = "Digest " TOKEN}, HTTP_UNAUTHORIZED},
    };
    check_cases(cases, ARRAY_LENGTH(cases), TOKEN, true);
}

TEST(a_public_route_needs_no_token)
{
    static const struct auth_case cases[] = {
        {"no header", {.host = REMOTE}, HTTP_OK},
        {"a wrong token", {.host = REMOTE, .authorization = "Bearer other"}, HTTP_OK},
    };
    check_cases(cases, ARRAY_LENGTH(cases), TOKEN, false);
}

#define FROM(own_host, page_origin)                                                                \
    {                                                                                              \
        .host = (own_host), .origin = (page_origin), .authorization = BEARER                       \
    }

TEST(a_page_from_another_origin_is_refused_even_with_the_token)
{
    static const char BEARER[] = "Bearer " TOKEN;
    static const struct auth_case cases[] = {
        {"its own origin", FROM(LOCAL, "http://" LOCAL), HTTP_OK},
        {"its own origin over HTTPS", FROM(LOCAL, "https://" LOCAL), HTTP_OK},
        {"its own origin in upper case", FROM(LOCAL, "http://LOCALHOST:7401"), HTTP_OK},
        {"another host", FROM(LOCAL, "http://" REMOTE), HTTP_FORBIDDEN},
        {"another port", FROM(LOCAL, "http://localhost:8000"), HTTP_FORBIDDEN},
        {"a longer port", FROM(LOCAL, "http://" LOCAL "0"), HTTP_FORBIDDEN},
        {"the opaque origin of a local file", FROM(LOCAL, "null"), HTTP_FORBIDDEN},
        {"an Origin with no Host", FROM(NULL, "http://" LOCAL), HTTP_FORBIDDEN},
    };
    check_cases(cases, ARRAY_LENGTH(cases), NULL, true);
    check_cases(cases, ARRAY_LENGTH(cases), TOKEN, true);
    check_cases(cases, ARRAY_LENGTH(cases), TOKEN, false);
}

TEST(a_refusal_tells_a_missing_token_from_a_wrong_one)
{
    struct error error;
    struct auth_tokens tokens = {.full = TOKEN};
    auth_check((struct auth_headers){0}, tokens, ACCESS_READ, &error);
    assert_contains(error.text, "none was sent");
    auth_check((struct auth_headers){.authorization = "Bearer other"}, tokens, ACCESS_READ, &error);
    assert_contains(error.text, "this is another");
}

TEST(the_read_only_token_allows_reading_and_no_more)
{
    static const struct {
        const char *authorization;
        enum access needed;
        struct auth_decision want;
    } cases[] = {
        {"Bearer viewer", ACCESS_READ, {HTTP_OK, ACCESS_READ}},
        {"Bearer viewer", ACCESS_FULL, {HTTP_FORBIDDEN, ACCESS_READ}},
        {"Bearer viewe", ACCESS_READ, {HTTP_UNAUTHORIZED, ACCESS_PUBLIC}},
        {"Bearer " TOKEN, ACCESS_READ, {HTTP_OK, ACCESS_FULL}},
        {NULL, ACCESS_READ, {HTTP_UNAUTHORIZED, ACCESS_PUBLIC}},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct error error;
        struct auth_headers headers = {.authorization = cases[i].authorization};
        struct auth_decision got =
            auth_check(headers, (struct auth_tokens){TOKEN, "viewer"}, cases[i].needed, &error);
        assert_int_equal(got.status, cases[i].want.status);
        assert_int_equal(got.granted, cases[i].want.granted);
    }
}

TEST(a_session_lasts_until_its_time_or_its_token_ends)
{
    const int64_t begun_s = 1800000000;
    struct session session = session_begin(TOKEN, begun_s);
    assert_true(session_is_valid(session.text, TOKEN, begun_s + SESSION_LIFETIME_S - 1));
    assert_false(session_is_valid(session.text, TOKEN, begun_s + SESSION_LIFETIME_S));
    assert_false(session_is_valid(session.text, "replaced", begun_s));
    assert_false(session_is_valid("", TOKEN, begun_s));
    assert_false(session_is_valid("99999999999999999999999999.", TOKEN, begun_s));
    for (size_t i = 0; session.text[i]; i++) {
        struct session altered = session;
        altered.text[i] = altered.text[i] == '9' ? '8' : '9';
        assert_false(session_is_valid(altered.text, TOKEN, begun_s));
    }
}

TEST(plain_http_through_a_proxy_is_not_confidential)
{
    static const struct {
        struct auth_headers headers;
        bool want;
    } cases[] = {
        {{.host = LOCAL}, true},
        {{.host = REMOTE, .origin = "https://" REMOTE}, true},
        {{.host = REMOTE, .origin = "http://" REMOTE}, false},
        {{.host = REMOTE}, false},
        {{0}, false},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
        assert_int_equal(auth_stayed_confidential(cases[i].headers), cases[i].want);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(without_a_token_only_a_loopback_host_is_allowed),
        cmocka_unit_test(with_a_token_a_request_must_bear_exactly_that),
        cmocka_unit_test(a_public_route_needs_no_token),
        cmocka_unit_test(a_page_from_another_origin_is_refused_even_with_the_token),
        cmocka_unit_test(a_refusal_tells_a_missing_token_from_a_wrong_one),
        cmocka_unit_test(the_read_only_token_allows_reading_and_no_more),
        cmocka_unit_test(a_session_lasts_until_its_time_or_its_token_ends),
        cmocka_unit_test(plain_http_through_a_proxy_is_not_confidential),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
