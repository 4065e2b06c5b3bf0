#include "coordinator/spec/aws_profile.h"

#include <errno.h>
#include <glib.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/input/text_file.h"
#include "common/json_fields.h"
#include "common/text.h"

enum {
    MAX_FILE_BYTES = 16 * 1024 * 1024
};

static const char DEFAULT_PROFILE[] = "default";

/* GLib's key files would take a nested setting for the profile's own, refuse comments that start
 * with a semicolon, and quote a bad line, which may hold a secret. */
struct reader {
    struct aws_profile *profile;
    json_t *settings;
    bool is_config; /* where a section is "[profile NAME]" */
    bool is_in_profile;
    size_t setting_indent; /* a line that is indented further belongs to that setting */
};

const char *aws_variable(const char *name, const char *older_name)
{
    const char *value = getenv(name);
    if ((!value || !value[0]) && older_name)
        value = getenv(older_name);
    return value ? value : "";
}

static bool names_profile(const struct reader *reader, char *section)
{
    static const char prefix[] = "profile ";
    const char *wanted = reader->profile->name;
    if (!reader->is_config || text_equals(section, DEFAULT_PROFILE))
        return text_equals(section, wanted);
    if (!text_starts_with(section, prefix))
        return false;
    char *name = g_shell_unquote(g_strstrip(section + strlen(prefix)), NULL);
    bool matches = name && text_equals(name, wanted);
    g_free(name);
    return matches;
}

static bool read_section(struct reader *reader, char *text)
{
    char *end = strchr(text, ']');
    if (!end)
        return false;
    *end = '\0';
    reader->is_in_profile = names_profile(reader, g_strstrip(text + 1));
    reader->profile->exists |= reader->is_in_profile;
    reader->setting_indent = SIZE_MAX;
    return true;
}

static bool read_setting(struct reader *reader, char *text)
{
    char *separator = strpbrk(text, "=:");
    if (!separator)
        return false;
    *separator = '\0';
    char *key = g_ascii_strdown(g_strstrip(text), -1);
    if (reader->is_in_profile)
        field_set_text(reader->settings, key, g_strstrip(separator + 1));
    g_free(key);
    return true;
}

static bool read_line(struct reader *reader, char *line)
{
    size_t indent = strspn(line, " \t");
    char *text = line + indent;
    if (!text[0] || text[0] == '#' || text[0] == ';' || indent > reader->setting_indent)
        return true;
    if (text[0] == '[')
        return read_section(reader, text);
    reader->setting_indent = indent;
    return read_setting(reader, text);
}

static bool read_lines(struct reader *reader, struct text_file *file, struct error *error)
{
    struct span line;
    enum line_result result;
    while ((result = text_file_next(file, &line, error)) == LINE_READ) {
        char *copy = g_strdup(line.data);
        bool is_valid = read_line(reader, copy);
        g_free(copy);
        if (!is_valid)
            return FAIL(error, "%s:%zu: expected `[profile]` or `name = value`",
                        text_file_name(file), text_file_line_number(file));
    }
    return result == LINE_END;
}

static struct buffer find_file(const char *variable, const char *usual_path)
{
    struct buffer path = {0};
    const char *written = aws_variable(variable, NULL);
    written = written[0] ? written : usual_path;
    if (text_starts_with(written, "~/"))
        buffer_format(&path, "%s%s", aws_variable("HOME", NULL), written + 1);
    else
        buffer_append_text(&path, written);
    return path;
}

static bool read_file(struct reader reader, const char *variable, const char *usual_path,
                      struct error *error)
{
    struct buffer path = find_file(variable, usual_path);
    bool is_absent = access(path.data, F_OK) != 0 && (errno == ENOENT || errno == ENOTDIR);
    struct text_file *file = is_absent ? NULL : text_file_open(path.data, MAX_FILE_BYTES, error);
    reader.setting_indent = SIZE_MAX;
    bool is_read = is_absent || (file && read_lines(&reader, file, error));
    text_file_close(file);
    buffer_fini(&path);
    return is_read;
}

bool aws_profile_read(struct aws_profile *profile, const char *name, struct error *error)
{
    name = name[0] ? name : aws_variable("AWS_PROFILE", "AWS_DEFAULT_PROFILE");
    *profile = (struct aws_profile){
        .name = name[0] ? name : DEFAULT_PROFILE,
        .credentials = json_object(),
        .config = json_object(),
    };
    struct reader credentials = {.profile = profile, .settings = profile->credentials};
    struct reader config = {.profile = profile, .settings = profile->config, .is_config = true};
    if (!read_file(credentials, "AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials", error) ||
        !read_file(config, "AWS_CONFIG_FILE", "~/.aws/config", error))
        return false;
    return profile->exists || !name[0] ||
           FAIL(error, "AWS's credentials and config files have no profile '%s'", name);
}

void aws_profile_fini(struct aws_profile *profile)
{
    json_decref(profile->credentials);
    json_decref(profile->config);
}

const char *aws_profile_setting(const struct aws_profile *profile, const char *key)
{
    const char *value = field_text(profile->credentials, key);
    return value[0] ? value : field_text(profile->config, key);
}
