#include "coordinator/spec/key_source.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/json_fields.h"
#include "common/jwt.h"
#include "common/label.h"
#include "common/plan/target_keys.h"
#include "common/text.h"
#include "coordinator/spec/aws_credentials.h"
#include "coordinator/spec/secrets.h"
#include "coordinator/spec/shell_command.h"

static const int64_t COMMAND_TIMEOUT_NS = 30 * SECOND_NS;
static const int64_t SHORTEST_PAUSE_NS = SECOND_NS;
static const int64_t RETRY_NS = 10 * SECOND_NS;
static const int64_t FILE_PERIOD_NS = 500 * MILLISECOND_NS;
static const int64_t FILE_PATIENCE_NS = 2 * SECOND_NS;

json_t *key_source_for_client(const json_t *keys)
{
    return json_pack("{ss so*}", "kind", "client", "keys", json_deep_copy(keys));
}

bool key_source_is_client(const json_t *source)
{
    return field_is(source, "kind", "client");
}

static bool check_choice(const struct section *target)
{
    static const enum spec_key key_givers[] = {KEY_TARGET_API_KEY_ENV, KEY_TARGET_API_KEY_FILE,
                                               KEY_TARGET_API_KEY_COMMAND, KEY_NONE};
    enum spec_key giver = key_first_set(target, key_givers);
    bool has_aws = key_is_set(target, KEY_TARGET_AWS);
    if (!key_check_alternatives(target, KEY_TARGET_API_KEY_ENV))
        return false;
    if (has_aws && giver != KEY_NONE)
        return REFUSE_KEY(target, giver, "`aws` signs each request, so it takes no key; give one");
    if (key_is_set(target, KEY_TARGET_API_KEY_REFRESH) && !has_aws &&
        giver != KEY_TARGET_API_KEY_COMMAND)
        return REFUSE_KEY(target, KEY_TARGET_API_KEY_REFRESH,
                          "it goes with `api_key_command` or `aws`");
    return true;
}

static bool describe_sent_keys(const struct section *target, json_t **source)
{
    static const enum spec_key local_keys[] = {KEY_TARGET_API_KEY_FILE, KEY_TARGET_API_KEY_COMMAND,
                                               KEY_NONE};
    enum spec_key local_key = key_first_set(target, local_keys);
    const char *name = "";
    if (local_key != KEY_NONE)
        return REFUSE_KEY(target, local_key,
                          "serve reads no file and runs no command for a client. Use `ttfleet run "
                          "--on`, which does that on your machine, or give the spec to `ttfleet "
                          "serve` as a file");
    if (!key_read_text(target, KEY_TARGET_NAME, &name))
        return false;
    const json_t *keys = json_object_get(target->document->sent_keys, name);
    bool has_aws = key_is_set(target, KEY_TARGET_AWS);
    if (has_aws && !field_is_set(keys, "aws"))
        return REFUSE_KEY(target, KEY_TARGET_AWS,
                          "serve does not sign with its own AWS credentials for a client. Use "
                          "`ttfleet run --on`, which sends yours, or give the spec to `ttfleet "
                          "serve` as a file");
    if (!has_aws && field_is_set(keys, "aws"))
        return REFUSE(target, NULL, "`keys` has AWS credentials for it, and it has no `aws`");
    if (keys && key_is_set(target, KEY_TARGET_API_KEY_ENV))
        return REFUSE_KEY(target, KEY_TARGET_API_KEY_ENV, "`keys` has a key for this target too");
    *source = keys ? key_source_for_client(keys) : NULL;
    return true;
}

/* As for the spec's other files, it is the spec's folder unless a flag gave the value. */
static const char *folder_of(const struct section *target, enum spec_key key)
{
    bool is_from_flag = document_is_from_flag(target->document, key_section(target, key).path);
    return is_from_flag ? "" : buffer_text(&target->document->folder);
}

static void set_path(json_t *source, const char *name, const char *folder, const char *path)
{
    struct buffer whole = {0};
    buffer_format(&whole, "%s%s", path[0] == '/' ? "" : folder, path);
    json_object_set_new(source, name, json_string_nocheck(buffer_text(&whole)));
    buffer_fini(&whole);
}

static bool describe_file(const struct section *target, json_t **source)
{
    const char *path = "";
    if (!key_read_text(target, KEY_TARGET_API_KEY_FILE, &path))
        return false;
    if (!path[0])
        return REFUSE_KEY(target, KEY_TARGET_API_KEY_FILE, "expected a file's path");
    *source = json_pack("{ss}", "kind", "file");
    set_path(*source, "path", folder_of(target, KEY_TARGET_API_KEY_FILE), path);
    return true;
}

static bool describe_command(const struct section *target, json_t **source)
{
    const char *line = "";
    int64_t refresh_ns = 0;
    if (!key_read_text(target, KEY_TARGET_API_KEY_COMMAND, &line) ||
        !key_read_duration(target, KEY_TARGET_API_KEY_REFRESH, &refresh_ns))
        return false;
    if (!line[0])
        return REFUSE_KEY(target, KEY_TARGET_API_KEY_COMMAND, "expected a command");
    *source = json_pack("{ss}", "kind", "command");
    field_set_text(*source, "line", line);
    field_set_integer(*source, "refresh_ns", refresh_ns);
    set_path(*source, "folder", folder_of(target, KEY_TARGET_API_KEY_COMMAND), "");
    return true;
}

static bool describe_aws(const struct section *target, json_t **source)
{
    struct section aws = key_section(target, KEY_TARGET_AWS);
    const char *profile = "";
    int64_t refresh_ns = 0;
    if (!key_check_mapping(&aws, KEY_TARGET_AWS) ||
        !key_read_text(&aws, KEY_AWS_PROFILE, &profile) ||
        !key_read_duration(target, KEY_TARGET_API_KEY_REFRESH, &refresh_ns))
        return false;
    *source = json_pack("{ss}", "kind", "aws");
    field_set_text(*source, "profile", profile);
    field_set_integer(*source, "refresh_ns", refresh_ns);
    return true;
}

bool key_source_describe(const struct section *target, json_t **source)
{
    *source = NULL;
    if (!check_choice(target))
        return false;
    if (target->document->files)
        return describe_sent_keys(target, source);
    if (key_is_set(target, KEY_TARGET_API_KEY_FILE))
        return describe_file(target, source);
    if (key_is_set(target, KEY_TARGET_API_KEY_COMMAND))
        return describe_command(target, source);
    return !key_is_set(target, KEY_TARGET_AWS) || describe_aws(target, source);
}

/* Takes over the keys. */
static bool keep_keys(json_t *source, json_t *keys, int64_t expires_us, struct error *error)
{
    if (!target_keys_check(keys, error)) {
        json_decref(keys);
        return false;
    }
    json_object_set_new(source, "keys", keys);
    field_set_integer(source, "expires_us", expires_us);
    return true;
}

static bool keep_key(json_t *source, const struct buffer *text, const char *if_empty,
                     struct error *error)
{
    bool has_mark = text_starts_with(buffer_text(text), BYTE_ORDER_MARK);
    struct span key =
        span_trimmed(span_after(buffer_span(text), has_mark ? strlen(BYTE_ORDER_MARK) : 0));
    if (key.length == 0)
        return FAIL(error, "%s", if_empty);
    json_t *keys = json_pack("{so}", "key", json_stringn_nocheck(key.data, key.length));
    return keep_keys(source, keys, jwt_expiry_us(field_text(keys, "key")), error);
}

static bool read_open_file(int file, struct buffer *text, struct error *error)
{
    struct stat facts;
    if (fstat(file, &facts) != 0 || !S_ISREG(facts.st_mode))
        return FAIL(error, "it is not a regular file, so it could not be read again");
    char bytes[4096];
    ssize_t length = 0;
    while (text->length <= MAX_KEY_BYTES && (length = read(file, bytes, sizeof bytes)) > 0)
        buffer_append(text, bytes, (size_t)length);
    return length >= 0 || FAIL(error, "%s", g_strerror(errno));
}

static bool refuse_path(const char *path, int cause, struct error *error)
{
    const char *last_slash = strrchr(path, '/');
    bool is_missing = cause == ENOENT || cause == ENAMETOOLONG;
    if (is_missing && secrets_may_be_a_key(last_slash ? last_slash + 1 : path))
        return FAIL(error, "there is no such file; its name is not shown, since it may be a key");
    return FAIL(error, "%s: %s", path, g_strerror(cause));
}

/* It is opened by its path each time, so a rename or a new symbolic link is seen too. */
static bool read_file(json_t *source, struct error *error)
{
    const char *path = field_text(source, "path");
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return refuse_path(path, errno, error);
    struct buffer text = {0};
    bool is_read =
        read_open_file(file, &text, error) && keep_key(source, &text, "it is empty", error);
    close(file);
    buffer_fini(&text);
    return is_read || FAIL(error, "%s: %s", path, error->text);
}

static bool run_command(json_t *source, struct error *error)
{
    struct buffer output = {0};
    bool is_read = shell_command_run(field_text(source, "line"), field_text(source, "folder"),
                                     COMMAND_TIMEOUT_NS, &output, error) &&
                   keep_key(source, &output, "the command printed nothing", error);
    buffer_fini(&output);
    return is_read;
}

static bool read_aws(json_t *source, struct error *error)
{
    static const char *const names[] = {"access_key_id", "secret_access_key", "session_token",
                                        NULL};
    json_t *credentials = aws_credentials_read(field_text(source, "profile"), error);
    if (!credentials)
        return false;
    json_t *keys = json_object();
    for (const char *const *name = names; *name; name++)
        field_set_text(field_object(keys, "aws"), *name, field_text(credentials, *name));
    bool is_read = keep_keys(source, keys, field_integer(credentials, "expires_us"), error);
    if (is_read)
        field_set_flag(source, "is_permanent", !field_text(credentials, "session_token")[0]);
    json_decref(credentials);
    return is_read;
}

static bool is_file(const json_t *source)
{
    return field_is(source, "kind", "file");
}

bool key_source_read(json_t *source, struct error *error)
{
    if (is_file(source))
        return read_file(source, error);
    if (field_is(source, "kind", "command"))
        return run_command(source, error);
    return read_aws(source, error);
}

/* A command may give the same key until that is about to expire, so each pause is half of the time
 * that is left. */
int64_t key_source_pause_ns(const json_t *source, int64_t now_us)
{
    if (is_file(source))
        return FILE_PERIOD_NS;
    int64_t refresh_ns = field_integer(source, "refresh_ns");
    int64_t expires_us = field_integer(source, "expires_us");
    if (expires_us == 0)
        return refresh_ns;
    if (expires_us <= now_us)
        return key_source_retry_ns(source);
    int64_t half_ns =
        least((expires_us - now_us) / 2, refresh_ns / MICROSECOND_NS) * MICROSECOND_NS;
    return greatest(SHORTEST_PAUSE_NS, half_ns);
}

int64_t key_source_retry_ns(const json_t *source)
{
    return is_file(source) ? FILE_PERIOD_NS : least(RETRY_NS, field_integer(source, "refresh_ns"));
}

int64_t key_source_patience_ns(const json_t *source)
{
    return is_file(source) ? FILE_PATIENCE_NS : 0;
}

bool key_source_may_change(const json_t *source)
{
    return !field_flag(source, "is_permanent");
}

void key_source_explain(struct buffer *text, const json_t *source)
{
    struct label period = label_duration(key_source_pause_ns(source, 0));
    const char *profile = field_text(source, "profile");
    if (is_file(source)) {
        buffer_format(text, "a key from `api_key_file`, read again every %s", period.text);
    } else if (field_is(source, "kind", "command")) {
        buffer_format(text, "a key from `api_key_command`, run again at least every %s",
                      period.text);
    } else {
        buffer_format(text, "credentials from %s%s, read again at least every %s",
                      profile[0] ? "the AWS profile " : "AWS's variables or files", profile,
                      period.text);
    }
}

const char *key_source_name(const json_t *source)
{
    if (is_file(source))
        return key_name(KEY_TARGET_API_KEY_FILE);
    return key_name(field_is(source, "kind", "aws") ? KEY_TARGET_AWS : KEY_TARGET_API_KEY_COMMAND);
}
