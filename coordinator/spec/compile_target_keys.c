/* Compiles what lets a target's requests in: its API key, and a client certificate. */
#include <string.h>

#include "common/client_certificate.h"
#include "common/json_fields.h"
#include "common/text.h"
#include "coordinator/spec/compile_target.h"
#include "coordinator/spec/key_source.h"

static bool compile_fixed_key(const struct target_draft *draft)
{
    const char *variable = NULL;
    if (!key_read_text(draft->section, KEY_TARGET_API_KEY_ENV, &variable))
        return false;
    struct buffer api_key = {0};
    struct error problem;
    struct secret_place place = target_secret_place(draft, KEY_TARGET_API_KEY_ENV);
    bool found = !variable || secrets_read_variable(place, variable, &api_key, &problem);
    field_set_text(draft->access, "key", buffer_text(&api_key));
    buffer_fini(&api_key);
    return found || REFUSE_KEY(draft->section, KEY_TARGET_API_KEY_ENV, "%s", problem.text);
}

bool target_compile_keys(const struct target_draft *draft)
{
    json_t *source = NULL;
    if (!key_source_describe(draft->section, &source))
        return false;
    if (source) {
        json_object_set_new(draft->key_sources, field_text(draft->target, "name"), source);
        field_set_flag(draft->target, "has_changing_key", true);
    }
    /* Its arguments may hold a secret. */
    if (key_is_set(draft->section, KEY_TARGET_API_KEY_COMMAND))
        field_set_text(draft->section->value, key_name(KEY_TARGET_API_KEY_COMMAND), "***");
    return compile_fixed_key(draft);
}

/* The name in `headers` that `line` starts with, or NULL. */
static const char *find_header(const struct section *headers, const char *line)
{
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (headers->value, name, value) {
        if (strncasecmp(name, line, strlen(name)) == 0 && line[strlen(name)] == ':')
            return name;
    }
    return NULL;
}

/* A fixed key gives way to the header, as it did in 0.1.0. Where a provider has a header of its
 * own, the agent decides, since only the key tells which header it goes in. */
bool target_check_key_header(const struct target_draft *draft)
{
    struct section headers = key_section(draft->section, KEY_TARGET_HEADERS);
    const char *providers_own = field_text(draft->access, "key_header");
    const char *name =
        find_header(&headers, providers_own[0] ? providers_own : draft->api->key_header);
    if (!name)
        return true;
    if (!field_is(draft->access, "key", ""))
        field_set_text(draft->target, "header_in_place_of_key", name);
    bool is_read_later = key_is_set(draft->section, KEY_TARGET_API_KEY_FILE) ||
                         key_is_set(draft->section, KEY_TARGET_API_KEY_COMMAND);
    if (is_read_later && !providers_own[0])
        return REFUSE(&headers, name, "the key must go in this header; leave one of them out");
    return true;
}

static bool uses_https(const struct target_draft *draft)
{
    static const char *const places[] = {"url", "proxy", "metrics_url", NULL};
    for (const char *const *place = places; *place; place++) {
        if (strncasecmp(field_text(draft->access, *place), "https://", strlen("https://")) == 0)
            return true;
    }
    return false;
}

static bool check_client_certificate(const struct section *target, const json_t *fields)
{
    struct error problem;
    struct client_certificate *certificate = client_certificate_parse(fields, &problem);
    bool is_valid = certificate && client_certificate_check_dates(certificate, &problem);
    client_certificate_free(certificate);
    return is_valid || REFUSE_KEY(target, KEY_TARGET_CLIENT_CERT, "%s", problem.text);
}

static bool read_pem_file(const struct section *target, enum spec_key key, json_t *fields,
                          const char *field)
{
    if (!key_is_set(target, key))
        return true;
    struct buffer text = {0};
    struct error problem;
    struct text_file *file = section_open_file(target, key_name(key), MAX_CLIENT_CERTIFICATE_BYTES);
    bool is_read =
        file && (text_file_read_rest(file, &text, &problem) ||
                 REFUSE_KEY(target, key, "%s cannot be read as PEM text; " HOW_TO_MAKE_PEM,
                            text_file_name(file)));
    section_close_file(target, key_name(key), file);
    field_set_text(fields, field, buffer_text(&text));
    buffer_fini(&text);
    return is_read;
}

bool target_compile_client_certificate(const struct target_draft *draft)
{
    const struct section *target = draft->section;
    if (!key_is_set(target, KEY_TARGET_CLIENT_CERT))
        return !key_is_set(target, KEY_TARGET_CLIENT_KEY) ||
               REFUSE_KEY(target, KEY_TARGET_CLIENT_KEY, "it needs `client_cert`");
    if (!uses_https(draft))
        return REFUSE_KEY(target, KEY_TARGET_CLIENT_CERT,
                          "it is shown only over HTTPS, and neither `url` nor `proxy` starts with "
                          "https://");
    json_t *fields = field_object(draft->access, "client_certificates");
    return read_pem_file(target, KEY_TARGET_CLIENT_CERT, fields, "chain") &&
           read_pem_file(target, KEY_TARGET_CLIENT_KEY, fields, "key") &&
           check_client_certificate(target, fields);
}
