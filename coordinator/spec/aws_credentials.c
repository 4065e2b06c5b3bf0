#include "coordinator/spec/aws_credentials.h"

#include <glib.h>
#include <string.h>

#include "common/clock.h"
#include "common/json_fields.h"
#include "common/memory.h"
#include "coordinator/spec/aws_profile.h"
#include "coordinator/spec/shell_command.h"

#define USE_AWS_PROGRAM                                                                            \
    "add a profile with `credential_process = aws configure export-credentials --format process "  \
    "--profile %s` to AWS's config file, and name that one in `aws.profile`"

static const int64_t PROCESS_TIMEOUT_NS = 30 * SECOND_NS;

/* What one place calls the parts of its credentials. */
struct part_names {
    const char *id;
    const char *secret;
    const char *token;
    const char *expiry; /* may be NULL */
};

static const struct part_names IN_VARIABLES = {"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY",
                                               "AWS_SESSION_TOKEN", "AWS_CREDENTIAL_EXPIRATION"};
static const struct part_names IN_FILES = {"aws_access_key_id", "aws_secret_access_key",
                                           "aws_session_token", NULL};
static const struct part_names FROM_PROCESS = {"AccessKeyId", "SecretAccessKey", "SessionToken",
                                               "Expiration"};

static bool read_expiry(json_t *credentials, const char *text, struct error *error)
{
    GTimeZone *utc = g_time_zone_new_utc();
    GDateTime *expiry = g_date_time_new_from_iso8601(text, utc);
    g_time_zone_unref(utc);
    if (!expiry)
        return FAIL(error, "the time of expiry is not in ISO 8601");
    int64_t expires_us = g_date_time_to_unix(expiry) * SECOND_US;
    g_date_time_unref(expiry);
    field_set_integer(credentials, "expires_us", expires_us);
    return expires_us > clock_wall_us() ||
           FAIL(error, "the credentials expired at %s, by this machine's clock", text);
}

/* AWS's own tools keep quotes and comments as a part of the value, and then fail to sign in. */
static bool check_is_bare(const json_t *place, const char *name, struct error *error)
{
    return !strpbrk(field_text(place, name), "\"' \t") ||
           FAIL(error, "%s holds a quote or a space; give it alone, with no quotes or comment",
                name);
}

static bool take_parts(json_t *credentials, const json_t *place, const struct part_names *names,
                       struct error *error)
{
    const char *id = field_text(place, names->id);
    const char *secret = field_text(place, names->secret);
    const char *expiry = names->expiry ? field_text(place, names->expiry) : "";
    if (!id[0] || !secret[0])
        return FAIL(error, "%s is missing", id[0] ? names->secret : names->id);
    if (!check_is_bare(place, names->id, error) || !check_is_bare(place, names->secret, error) ||
        !check_is_bare(place, names->token, error))
        return false;
    field_set_text(credentials, "access_key_id", id);
    field_set_text(credentials, "secret_access_key", secret);
    field_set_text(credentials, "session_token", field_text(place, names->token));
    return !expiry[0] || read_expiry(credentials, expiry, error);
}

static bool read_variables(json_t *credentials, struct error *error)
{
    const char *const names[] = {IN_VARIABLES.id, IN_VARIABLES.secret, IN_VARIABLES.token,
                                 IN_VARIABLES.expiry};
    json_t *variables = json_object();
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
        field_set_text(variables, names[i], aws_variable(names[i], NULL));
    bool is_read = take_parts(credentials, variables, &IN_VARIABLES, error);
    json_decref(variables);
    return is_read || FAIL(error, "AWS's variables: %s", error->text);
}

/* AWS's tools split the line into words and give it to no shell, so nothing in it may expand. */
static bool run_process(const char *line, struct buffer *output, struct error *error)
{
    char **words = NULL;
    if (!g_shell_parse_argv(line, NULL, &words, NULL))
        return FAIL(error, "it has a quote that is not closed");
    struct buffer quoted = {0};
    for (char **word = words; *word; word++) {
        char *quoted_word = g_shell_quote(*word);
        buffer_format(&quoted, "%s ", quoted_word);
        g_free(quoted_word);
    }
    bool has_run = shell_command_run(quoted.data, "", PROCESS_TIMEOUT_NS, output, error);
    buffer_fini(&quoted);
    g_strfreev(words);
    return has_run;
}

static bool read_process_output(json_t *credentials, const struct buffer *output,
                                struct error *error)
{
    json_t *printed = json_loadb(buffer_text(output), output->length, 0, NULL);
    bool is_read = field_integer(printed, "Version") == 1
                       ? take_parts(credentials, printed, &FROM_PROCESS, error)
                       : FAIL(error, "it did not print a JSON object with \"Version\": 1");
    json_decref(printed);
    return is_read;
}

static bool read_process(json_t *credentials, const char *line, struct error *error)
{
    struct buffer output = {0};
    bool is_read =
        run_process(line, &output, error) && read_process_output(credentials, &output, error);
    buffer_fini(&output);
    return is_read || FAIL(error, "credential_process: %s", error->text);
}

/* These come before a profile's keys, which would be those of another identity. */
static const char *find_setting_for_a_server(const struct aws_profile *profile, bool uses_variables)
{
    static const char *const settings[] = {"role_arn", "web_identity_token_file", "sso_account_id",
                                           "sso_role_name", "login_session"};
    static const char variable[] = "AWS_WEB_IDENTITY_TOKEN_FILE";
    for (size_t i = 0; i < ARRAY_LENGTH(settings); i++) {
        if (aws_profile_setting(profile, settings[i])[0])
            return settings[i];
    }
    return uses_variables && aws_variable(variable, NULL)[0] ? variable : NULL;
}

static bool read_profile(json_t *credentials, const struct aws_profile *profile,
                         bool uses_variables, struct error *error)
{
    const char *setting = find_setting_for_a_server(profile, uses_variables);
    const char *process = aws_profile_setting(profile, "credential_process");
    if (setting)
        return FAIL(error, "%s needs STS or SSO, which ttfleet does not call; " USE_AWS_PROGRAM,
                    setting, profile->name);
    if (field_is_set(profile->credentials, IN_FILES.id))
        return take_parts(credentials, profile->credentials, &IN_FILES, error);
    if (process[0])
        return read_process(credentials, process, error);
    if (field_is_set(profile->config, IN_FILES.id))
        return take_parts(credentials, profile->config, &IN_FILES, error);
    return FAIL(
        error,
        "it has no credentials%s. For the role of an instance or a container, " USE_AWS_PROGRAM,
        uses_variables ? ", and AWS_ACCESS_KEY_ID is not set" : "", profile->name);
}

static bool read_files(json_t *credentials, const char *name, struct error *error)
{
    struct aws_profile profile;
    bool is_read = aws_profile_read(&profile, name, error) &&
                   (read_profile(credentials, &profile, !name[0], error) ||
                    FAIL(error, "the AWS profile '%s': %s", profile.name, error->text));
    aws_profile_fini(&profile);
    return is_read;
}

json_t *aws_credentials_read(const char *profile, struct error *error)
{
    json_t *credentials = json_object();
    bool is_in_variables = !profile[0] && aws_variable(IN_VARIABLES.id, NULL)[0];
    if (is_in_variables ? read_variables(credentials, error)
                        : read_files(credentials, profile, error))
        return credentials;
    json_decref(credentials);
    return NULL;
}
