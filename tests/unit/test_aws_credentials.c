/* Where AWS credentials are found, in a home folder of the test's own. */
#include <glib.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/json_fields.h"
#include "coordinator/spec/aws_credentials.h"
#include "tests/unit/support.h"

#define KEYS(id) "aws_access_key_id = " id "\naws_secret_access_key=hush\n"
#define PRINTS(members) "credential_process = echo '{" members "}'\n"
#define PROCESS_KEYS "\"Version\": 1, \"AccessKeyId\": \"PROCESS\", \"SecretAccessKey\": \"hush\""
#define VARIABLES "AWS_ACCESS_KEY_ID=VARIABLE AWS_SECRET_ACCESS_KEY=hush"

struct place {
    const char *variables; /* NAME=VALUE, with spaces between */
    const char *credentials;
    const char *config;
    const char *profile;
    const char *want;
};

static char home[] = "/tmp/ttfleet-test-XXXXXX";

static int enter_home(void **state __attribute__((unused)))
{
    return !mkdtemp(home) || chdir(home) != 0 || mkdir(".aws", S_IRWXU) != 0;
}

static int remove_home(void **state __attribute__((unused)))
{
    unlink(".aws/credentials");
    unlink(".aws/config");
    return rmdir(".aws") != 0 || rmdir(home) != 0;
}

static void write_file(const char *path, const char *text)
{
    unlink(path);
    if (text)
        assert_true(g_file_set_contents_full(path, text, -1, 0, S_IRUSR | S_IWUSR, NULL));
}

static void set_variables(const char *assignments)
{
    char **names = g_listenv();
    for (char **name = names; *name; name++) {
        if (text_starts_with(*name, "AWS_"))
            unsetenv(*name);
    }
    g_strfreev(names);
    setenv("HOME", home, 1);
    char **words = g_strsplit_set(assignments ? assignments : "", " =", 0);
    for (char **word = words; *word; word += 2)
        setenv(word[0], word[1], 1);
    g_strfreev(words);
}

static json_t *read_from(const struct place *place, struct error *error)
{
    set_variables(place->variables);
    write_file(".aws/credentials", place->credentials);
    write_file(".aws/config", place->config);
    return aws_credentials_read(place->profile ? place->profile : "", error);
}

TEST(credentials_are_found_in_the_order_of_aws)
{
    static const struct place places[] = {
        {VARIABLES " AWS_PROFILE=p AWS_SESSION_TOKEN=t", "[p]\n" KEYS("FILE"),
         .want = "VARIABLE hush t 0"},
        {VARIABLES, "[p]\n" KEYS("FILE"), .profile = "p", .want = "FILE hush  0"},
        {"AWS_PROFILE=p", "[default]\n" KEYS("OTHER") "[p]\n" KEYS("FILE") "aws_session_token=t=\n",
         .want = "FILE hush t= 0"},
        {NULL, "[default]\n" KEYS("FILE"), "[default]\n" PRINTS(PROCESS_KEYS),
         .want = "FILE hush  0"},
        {NULL, NULL, "[default]\n" KEYS("CONFIG") PRINTS(PROCESS_KEYS), .want = "PROCESS hush  0"},
        {NULL, NULL, "[p]\n" KEYS("OTHER") "[profile p]\n" KEYS("CONFIG") "[sso-session p]\n", "p",
         "CONFIG hush  0"},
        {"AWS_SHARED_CREDENTIALS_FILE=~/.aws/config AWS_CONFIG_FILE=absent", "[p]\n" KEYS("OTHER"),
         "[p]\n" KEYS("MOVED"), "p", "MOVED hush  0"},
        {NULL, NULL,
         "\xef\xbb\xbf; note\r\n[profile \"a b\"] # note\r\n  AWS_Access_Key_Id : CONFIG \r\n"
         "  aws_secret_access_key=hush\r\n  s3 =\r\n    aws_access_key_id = NESTED\r\n",
         "a b", "CONFIG hush  0"},
        {NULL, NULL,
         "[default]\n" PRINTS(PROCESS_KEYS ", \"SessionToken\": \"$HOME\", "
                                           "\"Expiration\": \"2100-01-01T01:00:00+01:00\""),
         .want = "PROCESS hush $HOME 4102444800000000"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(places); i++) {
        struct error error;
        json_t *found = read_from(&places[i], &error);
        if (!found)
            fail_msg("case %zu: %s", i, error.text);
        char got[128];
        snprintf(got, sizeof got, "%s %s %s %lld", field_text(found, "access_key_id"),
                 field_text(found, "secret_access_key"), field_text(found, "session_token"),
                 (long long)field_integer(found, "expires_us"));
        assert_string_equal(got, places[i].want);
        json_decref(found);
    }
}

TEST(a_refusal_names_its_cause_and_no_secret)
{
    static const struct place places[] = {
        {.want = "it has no credentials, and AWS_ACCESS_KEY_ID is not set"},
        {"AWS_ACCESS_KEY_ID=a", "[default]\n" KEYS("FILE"),
         .want = "AWS_SECRET_ACCESS_KEY is missing"},
        {VARIABLES " AWS_CREDENTIAL_EXPIRATION=2020-01-01T00:00:00Z", .want = "expired at 2020"},
        {"AWS_PROFILE=p", "[default]\n" KEYS("FILE"), .want = "no profile 'p'"},
        {NULL, "[default]\naws_access_key_id = a\n", .want = "aws_secret_access_key is missing"},
        {NULL, "[default]\n" KEYS("'hush'"), .want = "aws_access_key_id holds a quote"},
        {NULL, "[default]\n" KEYS("FILE") "aws_session_token = hush  # until noon\n",
         .want = "aws_session_token holds a quote or a space"},
        {NULL, "[default]\n\nhush\n", .want = ".aws/credentials:3: expected"},
        {NULL, "[p]\n" KEYS("FILE"), "[profile p]\nrole_arn = arn:aws:iam::1:role/r\n", "p",
         "credential_process = aws configure export-credentials --format process --profile p"},
        {NULL, NULL, "[default]\nsso_session = s\nsso_account_id = 1\n", .want = "STS or SSO"},
        {"AWS_WEB_IDENTITY_TOKEN_FILE=token", "[default]\n" KEYS("FILE"), .want = "STS or SSO"},
        {NULL, NULL, "[default]\ncredential_process = echo hush\n", .want = "\"Version\": 1"},
        {NULL, NULL, "[default]\ncredential_process = echo 'hush\n", .want = "quote"},
        {NULL, NULL, "[default]\ncredential_process = false hush\n", .want = "credential_process:"},
        {NULL, NULL, "[default]\n" PRINTS(PROCESS_KEYS ", \"Expiration\": \"hush\""),
         .want = "ISO 8601"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(places); i++) {
        struct error error;
        assert_null(read_from(&places[i], &error));
        assert_contains(error.text, places[i].want);
        assert_null(strstr(error.text, "hush"));
    }
}

static void check_region(const struct place *place)
{
    struct spec spec;
    struct error error;
    set_variables(place->variables);
    write_file(".aws/credentials", NULL);
    write_file(".aws/config", place->config);
    bool is_valid = compile_text(&spec, "target: {model: m, aws: {}}", &error);
    const json_t *target = json_array_get(json_object_get(spec.plan, "targets"), 0);
    assert_contains(is_valid ? field_text(target, "url") : error.text, place->want);
    spec_fini(&spec);
}

TEST(the_region_comes_from_the_variables_or_else_the_profile)
{
    static const char config[] = "[default]\nregion = eu-west-3\n";
    static const struct place places[] = {
        {"AWS_REGION=us-west-2 AWS_DEFAULT_REGION=us-west-1", NULL, config, .want = ".us-west-2."},
        {"AWS_DEFAULT_REGION=us-west-1", NULL, config, .want = ".us-west-1."},
        {.config = config, .want = "https://bedrock-runtime.eu-west-3.amazonaws.com/model/m/"},
        {"AWS_REGION=a.example/", .want = "not a region's name"},
        {.want = "which region?"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(places); i++)
        check_region(&places[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(credentials_are_found_in_the_order_of_aws),
        cmocka_unit_test(a_refusal_names_its_cause_and_no_secret),
        cmocka_unit_test(the_region_comes_from_the_variables_or_else_the_profile),
    };
    return cmocka_run_group_tests(tests, enter_home, remove_home);
}
