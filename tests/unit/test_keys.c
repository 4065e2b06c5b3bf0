/* Keys that change, and client certificates: reading them, refusing them, and masking them. */
#include <glib.h>
#include <glib/gstdio.h>
#include <openssl/pem.h>
#include <string.h>
#include <sys/stat.h>

#include "common/client_certificate.h"
#include "common/json_fields.h"
#include "common/jwt.h"
#include "common/plan/target_keys.h"
#include "coordinator/run/submission.h"
#include "coordinator/spec/key_source.h"
#include "coordinator/spec/shell_command.h"
#include "tests/unit/support.h"

enum {
    DAY_S = 24 * 3600
};

/* The source of a spec whose one target has these keys too. */
static json_t *source_of(const char *keys)
{
    char *text = g_strdup_printf("target: {url: 'http://127.0.0.1:9', %s}", keys);
    struct spec spec;
    struct error error;
    if (!compile_text(&spec, text, &error))
        fail_msg("%s: %s", keys, error.text);
    json_t *source = json_deep_copy(json_object_get(spec.key_sources, DEFAULT_TARGET_NAME));
    spec_fini(&spec);
    g_free(text);
    return source;
}

static const char *key_of(const json_t *source)
{
    return field_text(json_object_get(source, "keys"), "key");
}

TEST(test_a_command_gives_a_key_or_the_cause)
{
    static const struct {
        const char *line;
        const char *key;
        const char *cause;
    } cases[] = {
        {"echo ' abc '", "abc", NULL},
        {"printf '\\357\\273\\277abc\\r\\n'", "abc", NULL},
        {"echo hidden >&2; cat; echo abc", "abc", NULL},
        {"true", NULL, "printed nothing"},
        {"echo hidden; exit 7", NULL, "exit status 7"},
        {"hidden-program-that-is-not-there", NULL, "was not found"},
        {"echo hidden; kill -9 $$", NULL, "signal 9"},
        {"echo hidden; echo hidden", NULL, "a line break"},
        {"printf 'hidden\\0b'", NULL, "cannot go in a header"},
        {"printf %020000d 1", NULL, "limit of 16 KiB"},
        {"yes hidden", NULL, "limit of 64 KiB"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        json_t *source = source_of("api_key_command: echo earlier");
        struct error error = {0};
        assert_true(key_source_read(source, &error));
        field_set_text(source, "line", cases[i].line);
        assert_int_equal(key_source_read(source, &error), cases[i].key != NULL);
        assert_string_equal(key_of(source), cases[i].key ? cases[i].key : "earlier");
        assert_contains(error.text, cases[i].cause ? cases[i].cause : "");
        assert_null(strstr(error.text, "hidden"));
        json_decref(source);
    }
}

TEST(test_a_command_that_hangs_is_ended)
{
    struct buffer output = {0};
    struct error error;
    assert_false(shell_command_run("sleep 3600; true", "", 50 * MILLISECOND_NS, &output, &error));
    assert_contains(error.text, "did not end within");
    buffer_fini(&output);
}

TEST(test_a_file_that_fails_leaves_the_last_key)
{
    char *folder = g_dir_make_tmp(NULL, NULL);
    char *path = g_build_filename(folder, "key", NULL);
    char *keys = g_strdup_printf("api_key_file: '%s'", path);
    json_t *source = source_of(keys);
    struct error error;
    g_file_set_contents(path, "one\n", -1, NULL);
    assert_true(key_source_read(source, &error));
    g_file_set_contents(path, "\n", -1, NULL);
    assert_false(key_source_read(source, &error));
    assert_contains(error.text, "key: it is empty");
    g_remove(path);
    assert_int_equal(mkfifo(path, 0600), 0);
    assert_false(key_source_read(source, &error));
    assert_contains(error.text, "not a regular file");
    assert_string_equal(key_of(source), "one");
    g_remove(path);
    g_remove(folder);
    json_decref(source);
    g_free(keys);
    g_free(path);
    g_free(folder);
}

TEST(test_a_token_tells_its_expiry)
{
    static const struct {
        const char *token;
        int64_t expiry_s;
    } cases[] = {
        {"eyJhIjoxfQ.eyJleHAiOjE3MDAwMDAwMDB9.c2ln", 1700000000},
        {"eyJhIjoxfQ.eyJzIjoiPz8_Pj4-IiwiZXhwIjo3fQ.", 7}, /* with '_' and '-', and unpadded */
        {"eyJhIjoxfQ.eyJleHAiOjFlMzB9.c2ln", 0},           /* 1e30 */
        {"eyJhIjoxfQ.eyJhIjoxfQ.c2ln", 0},
        {"eyJhIjoxfQ..", 0},
        {"eyJhIjoxfQ.*.c2ln", 0},
        {"ya29.eyJleHAiOjE3MDAwMDAwMDB9.c2ln", 0},
        {"eyJhIjoxfQ", 0},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
        assert_int_equal(jwt_expiry_us(cases[i].token), cases[i].expiry_s * SECOND_US);
}

TEST(test_a_command_is_run_again_before_its_key_expires)
{
    static const struct {
        int64_t left_s;
        int64_t pause_s;
    } cases[] = {{3600, 300}, {100, 50}, {1, 1}, {-5, 10}};
    const int64_t now_us = 1000 * SECOND_US;
    json_t *source = source_of("api_key_command: x");
    assert_int_equal(key_source_pause_ns(source, now_us), 300 * SECOND_NS);
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        field_set_integer(source, "expires_us", now_us + cases[i].left_s * SECOND_US);
        assert_int_equal(key_source_pause_ns(source, now_us), cases[i].pause_s * SECOND_NS);
    }
    json_decref(source);
}

TEST(test_every_key_so_far_is_masked)
{
    struct target target = {.key = "", .secrets = json_pack("[s]", "of-the-plan")};
    target.key_history = key_history_new(&target);
    json_t *versions = json_pack("[{ss} {ss} {s{ss ss}}]", "key", "k/ey", "key", "a-longer-key",
                                 "aws", "access_key_id", "AKID", "session_token", "");
    for (size_t i = 0; i < json_array_size(versions); i++)
        key_history_add(target.key_history, json_array_get(versions, i));
    struct buffer text = {0};
    buffer_append_text(&text, "k/ey k\\/ey a-longer-key AKID of-the-plan other");
    target_mask_secrets(&target, &text);
    assert_string_equal(text.data, "*** *** *** *** *** other");
    assert_string_equal(field_text(target_current_keys(&target).aws, "access_key_id"), "AKID");
    assert_int_equal(json_array_size(target_all_secrets(&target)), 5);
    buffer_fini(&text);
    json_decref(versions);
    key_history_free(target.key_history);
    json_decref((json_t *)target.secrets);
}

TEST(test_no_file_or_command_is_in_what_is_sent_or_stored)
{
    struct spec spec;
    struct error error;
    assert_true(compile_text(&spec,
                             "targets: [{name: a, url: 'http://h', api_key_file: some-file},"
                             " {name: b, url: 'http://h', api_key_command: some-command}]",
                             &error));
    struct buffer text = {0};
    buffer_append_json(&text, spec.plan);
    assert_null(strstr(text.data, "some-"));
    buffer_append_json(&text, spec.shown);
    assert_null(strstr(text.data, "some-command"));
    buffer_fini(&text);
    spec_fini(&spec);
}

TEST(test_a_spec_with_keys_that_disagree_is_refused)
{
    static const char *const cases[][2] = {
        {"api_key_file: a, api_key_command: b", "api_key_"},
        {"api_key_file: a, aws: {region: r}", "it takes no key"},
        {"api_key_file: a, api_key_refresh: 1m", "it goes with `api_key_command`"},
        {"api_key_command: a, api_key_refresh: 10ms", "at least 1"},
        {"api_key_file: ''", "expected a file's path"},
        {"client_key: a", "it needs `client_cert`"},
        {"client_cert: a", "only over HTTPS"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
        assert_spec_refused(cases[i][1], "target: {url: 'http://h', %s}", cases[i][0]);
}

TEST(test_keys_from_a_client_must_fit_its_spec)
{
    static const char *const cases[][3] = {
        {"", "{\"default\": \"k\"}", "expected either `key`"},
        {"", "{\"other\": {\"key\": \"k\"}}", "a target that the spec does not have"},
        {"", "{\"default\": {\"aws\": {\"access_key_id\": \"a\"}}}", "`secret_access_key`"},
        {", api_key_file: f", "{\"default\": {\"key\": \"k\"}}", "serve reads no file"},
        {", api_key_env: V", "{\"default\": {\"key\": \"k\"}}", "a key for this target too"},
        {", aws: {region: r}", "{\"default\": {\"key\": \"k\"}}", "its own AWS credentials"},
    };
    const struct key_policy policy = {0};
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        json_t *fields =
            json_pack("{so so}", "spec", json_sprintf("target: {url: 'http://h'%s}", cases[i][0]),
                      "keys", json_loads(cases[i][1], 0, NULL));
        struct error error;
        struct spec spec = {0};
        struct submission *submission = submission_from_json(fields, &policy, &error);
        assert_false(submission && submission_compile(submission, NULL, &spec, &error));
        assert_contains(error.text, cases[i][2]);
        spec_fini(&spec);
        submission_free(submission);
        json_decref(fields);
    }
}

/* Takes over the output. */
static char *text_of(BIO *output)
{
    char *bytes = NULL;
    long length = BIO_get_mem_data(output, &bytes);
    char *text = g_strndup(bytes, (size_t)length);
    BIO_free(output);
    return text;
}

/* It is valid for two days. */
static char *certificate_text(EVP_PKEY *key, long starts_in_s)
{
    X509 *certificate = X509_new();
    X509_gmtime_adj(X509_getm_notBefore(certificate), starts_in_s);
    X509_gmtime_adj(X509_getm_notAfter(certificate), starts_in_s + 2L * DAY_S);
    X509_set_pubkey(certificate, key);
    X509_sign(certificate, key, EVP_sha256());
    BIO *output = BIO_new(BIO_s_mem());
    PEM_write_bio_X509(output, certificate);
    X509_free(certificate);
    return text_of(output);
}

static char *key_text(EVP_PKEY *key, const EVP_CIPHER *cipher)
{
    BIO *output = BIO_new(BIO_s_mem());
    PEM_write_bio_PrivateKey(output, key, cipher, NULL, 0, NULL, "passphrase");
    return text_of(output);
}

static void check_certificate(const char *chain, const char *key, const char *cause)
{
    json_t *fields = json_pack("{ss ss*}", "chain", chain, "key", key);
    struct error error = {0};
    struct client_certificate *certificate = client_certificate_parse(fields, &error);
    assert_int_equal(certificate && client_certificate_check_dates(certificate, &error), !cause[0]);
    assert_contains(error.text, cause);
    client_certificate_free(certificate);
    json_decref(fields);
}

TEST(test_a_client_certificate_is_refused_with_the_cause)
{
    EVP_PKEY *key = EVP_EC_gen("P-256");
    EVP_PKEY *other_key = EVP_EC_gen("P-256");
    g_autofree char *own = certificate_text(key, -DAY_S);
    g_autofree char *expired = certificate_text(key, -3L * DAY_S);
    g_autofree char *early = certificate_text(key, DAY_S);
    g_autofree char *other = certificate_text(other_key, -DAY_S);
    g_autofree char *plain = key_text(key, NULL);
    g_autofree char *encrypted = key_text(key, EVP_aes_128_cbc());
    g_autofree char *all_in_one = g_strconcat(other, plain, own, NULL);
    g_autofree char *cut_short = g_strdup_printf("%s%.200s", own, other);
    check_certificate(own, plain, "");
    check_certificate(all_in_one, NULL, "");
    check_certificate(own, NULL, "name the file that does with `client_key`");
    check_certificate(own, own, "`client_key` holds no PEM private key");
    check_certificate(plain, plain, "holds no PEM certificate");
    check_certificate(cut_short, plain, "certificate 2 of the file is damaged");
    check_certificate(own, encrypted, "is encrypted");
    check_certificate(other, plain, "does not match");
    check_certificate(expired, plain, "expired at 2");
    check_certificate(early, plain, "is not valid before 2");
    EVP_PKEY_free(key);
    EVP_PKEY_free(other_key);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_command_gives_a_key_or_the_cause),
        cmocka_unit_test(test_a_command_that_hangs_is_ended),
        cmocka_unit_test(test_a_file_that_fails_leaves_the_last_key),
        cmocka_unit_test(test_a_token_tells_its_expiry),
        cmocka_unit_test(test_a_command_is_run_again_before_its_key_expires),
        cmocka_unit_test(test_every_key_so_far_is_masked),
        cmocka_unit_test(test_no_file_or_command_is_in_what_is_sent_or_stored),
        cmocka_unit_test(test_a_spec_with_keys_that_disagree_is_refused),
        cmocka_unit_test(test_keys_from_a_client_must_fit_its_spec),
        cmocka_unit_test(test_a_client_certificate_is_refused_with_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
