#include "common/input/invite.h"

#include <string.h>

#include "common/input/text_file.h"
#include "common/memory.h"

enum {
    MAX_INVITE_BYTES = 1024 * 1024
};

static const char FORMAT_FIELD[] = "ttfleet-invite:";
static const char COORDINATOR_FIELD[] = "coordinator:";

struct invite_fields {
    char format[16];
    char coordinator[320];
    struct buffer blocks[3];
    size_t block_count;
    bool in_block;
};

void invite_write(struct buffer *out, const char *coordinator, const struct identity *identity,
                  const struct credentials *credentials)
{
    buffer_format(out, "# A ttfleet invite for %s in region %s. It holds a key: keep it private.\n",
                  identity->name, identity->region);
    buffer_format(out, "%s 1\n%s %s\n", FORMAT_FIELD, COORDINATOR_FIELD, coordinator);
    buffer_format(out, "%s%s%s", credentials->authority, credentials->certificate,
                  credentials->key);
}

static void read_field(const char *line, const char *field, char *value, size_t value_bytes)
{
    if (!text_starts_with(line, field))
        return;
    line += strlen(field);
    text_clean(value, value_bytes, line + strspn(line, " \t"));
}

static void read_line(struct invite_fields *fields, struct span line)
{
    line = span_trimmed(line);
    read_field(line.data, FORMAT_FIELD, fields->format, sizeof fields->format);
    read_field(line.data, COORDINATOR_FIELD, fields->coordinator, sizeof fields->coordinator);
    fields->in_block |= text_starts_with(line.data, "-----BEGIN");
    if (!fields->in_block || line.length == 0 ||
        fields->block_count == ARRAY_LENGTH(fields->blocks))
        return;
    buffer_format(&fields->blocks[fields->block_count], "%.*s\n", (int)line.length, line.data);
    if (text_starts_with(line.data, "-----END")) {
        fields->in_block = false;
        fields->block_count++;
    }
}

static bool check_key(const struct credentials *credentials, struct error *error)
{
    struct buffer signature = {0};
    bool matches = credentials_sign(credentials->key, "", &signature) &&
                   credentials_verify(credentials->certificate, "", buffer_span(&signature));
    buffer_fini(&signature);
    return matches || FAIL(error, "its key is damaged, or does not belong to its certificate");
}

static bool check(struct invite *invite, const struct invite_fields *fields, struct error *error)
{
    const struct credentials *credentials = &invite->credentials;
    if (!fields->format[0])
        return FAIL(error, "it is not an invite; make one with `ttfleet fleet invite`");
    if (!text_equals(fields->format, "1"))
        return FAIL(error, "it was made by a newer ttfleet; upgrade this agent");
    if (fields->block_count < ARRAY_LENGTH(fields->blocks))
        return FAIL(error, "it is cut short: an invite holds two certificates and a key");
    return address_parse(&invite->coordinator, fields->coordinator, error) &&
           credentials_identify(credentials->authority, credentials->certificate, &invite->identity,
                                error) &&
           check_key(credentials, error);
}

bool invite_read(struct invite *invite, const char *path, struct error *error)
{
    *invite = (struct invite){0};
    struct text_file *file = text_file_open(path, MAX_INVITE_BYTES, error);
    if (!file)
        return false;
    struct invite_fields fields = {0};
    struct span line;
    enum line_result result = text_file_next(file, &line, error);
    for (; result == LINE_READ; result = text_file_next(file, &line, error))
        read_line(&fields, line);
    text_file_close(file);
    invite->credentials = (struct credentials){
        .authority = fields.blocks[0].data,
        .certificate = fields.blocks[1].data,
        .key = fields.blocks[2].data,
    };
    if (result == LINE_FAILED)
        return false;
    return check(invite, &fields, error) || FAIL(error, "cannot use %s: %s", path, error->text);
}
