/* Compiles how a target is reached: its URLs, its key, its headers and whom to trust. */
#include <ctype.h>
#include <string.h>

#include "common/json_fields.h"
#include "common/plan/plan.h"
#include "common/text.h"
#include "coordinator/spec/compile_target.h"
#include "coordinator/spec/endpoint.h"

struct secret_place draft_secret_place(const struct draft *draft, const char *key)
{
    return (struct secret_place){draft->secrets, draft->borrowed, draft->section->document,
                                 draft->written, key};
}

/* Reads a URL with its variables replaced, and masks it in the spec. */
static bool read_secret_url(const struct draft *draft, const char *key, struct buffer *url)
{
    const char *text = "";
    struct error problem;
    if (!section_text(draft->section, key, &text))
        return false;
    if (!secrets_expand(draft_secret_place(draft, key), text, url, &problem))
        return REFUSE(draft->section, key, "%s", problem.text);
    struct buffer masked = {0};
    secrets_mask_url(draft->secrets, text, &masked);
    field_set_text(draft->section->value, key, buffer_text(&masked));
    buffer_fini(&masked);
    return true;
}

static void follow_provider_habits(const struct draft *draft, const struct endpoint *endpoint)
{
    if (field_is(draft->target, "model", ""))
        field_set_text(draft->target, "model", buffer_text(&endpoint->model));
    if (endpoint->is_openai || endpoint->is_azure)
        field_set_text(draft->target, "limit_field", "max_completion_tokens");
    if (endpoint->is_azure)
        field_set_text(draft->access, "key_header", "api-key: ");
}

/* Whole secrets go first: one that its URL's punctuation has cut would no longer be found. */
static struct buffer mask_endpoint(const struct draft *draft, const char *url)
{
    struct buffer text = {0};
    struct buffer shown = {0};
    buffer_append_text(&text, url);
    secrets_mask_text(draft->borrowed, &text);
    secrets_mask_url(draft->secrets, text.data, &shown); /* only to note them */
    buffer_clear(&shown);
    secrets_mask_text(draft->secrets, &text);
    secrets_mask_url(NULL, text.data, &shown);
    buffer_fini(&text);
    return shown;
}

static void write_endpoint(const struct draft *draft, const struct endpoint *endpoint)
{
    struct buffer shown = mask_endpoint(draft, buffer_text(&endpoint->url));
    follow_provider_habits(draft, endpoint);
    const char *model = field_text(draft->target, "model");
    text_replace(&shown, MODEL_IN_URL, model[0] ? model : "MODEL");
    field_set_text(draft->target, "url", buffer_text(&shown));
    field_set_text(draft->target, "api", endpoint->api);
    field_set_text(draft->access, "url", buffer_text(&endpoint->url));
    field_set_text(draft->access, "models_url", buffer_text(&endpoint->models_url));
    buffer_fini(&shown);
}

bool draft_compile_endpoint(const struct draft *draft)
{
    const char *api = section_has(draft->section, "body") ? "raw" : NULL;
    if (!section_has(draft->section, "url"))
        return REFUSE(draft->section, NULL, "which server? Give --url, or `url` under `target`");
    struct buffer url = {0};
    struct endpoint endpoint = {0};
    struct error problem;
    bool valid = section_choice(draft->section, "api", agent_api_names(), &api) &&
                 read_secret_url(draft, "url", &url) &&
                 (endpoint_init(&endpoint, buffer_text(&url), api,
                                field_flag(draft->target, "stream"), &problem) ||
                  REFUSE(draft->section, "url", "%s", problem.text));
    if (valid)
        write_endpoint(draft, &endpoint);
    endpoint_fini(&endpoint);
    buffer_fini(&url);
    return valid;
}

bool draft_compile_key(const struct draft *draft)
{
    const char *variable = NULL;
    if (!section_text(draft->section, "api_key_env", &variable))
        return false;
    struct buffer key = {0};
    struct error problem;
    bool found = !variable || secrets_read_variable(draft_secret_place(draft, "api_key_env"),
                                                    variable, &key, &problem);
    field_set_text(draft->access, "key", buffer_text(&key));
    buffer_fini(&key);
    return found || REFUSE(draft->section, "api_key_env", "%s", problem.text);
}

static bool is_header_name(const char *name)
{
    for (const char *at = name; *at; at++) {
        if (!isalnum((unsigned char)*at) && !strchr("!#$%&'*+-.^_`|~", *at))
            return false;
    }
    return name[0];
}

static bool write_header(const struct draft *draft, const struct section *headers, const char *name,
                         struct buffer *line)
{
    const char *value = "";
    struct error problem;
    if (!is_header_name(name))
        return REFUSE(headers, NULL,
                      "a header's name holds a space or another character that names cannot");
    if (strcasecmp(name, "X-Request-Id") == 0 || strcasecmp(name, "Content-Length") == 0)
        return REFUSE(headers, name, "ttfleet sets this header for each request");
    buffer_format(line, "%s: ", name);
    if (!section_text(headers, name, &value))
        return false;
    if (strpbrk(value, "\r\n"))
        return REFUSE(headers, name, "a header cannot hold a line break");
    if (!secrets_expand(draft_secret_place(draft, "headers"), value, line, &problem))
        return REFUSE(headers, name, "%s", problem.text);
    /* As text, so that a key made of digits is masked like any other. */
    field_set_text(headers->value, name, value);
    return true;
}

bool draft_compile_headers(const struct draft *draft)
{
    struct section headers = section_at(draft->section, "headers");
    if (headers.value && !json_is_object(headers.value))
        return REFUSE(&headers, NULL, "expected `Name: value` pairs");
    json_t *lines = json_array();
    json_object_set_new(draft->access, "headers", lines);
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (headers.value, name, value) {
        struct buffer line = {0};
        bool valid = write_header(draft, &headers, name, &line);
        json_array_append_new(lines, json_string(buffer_text(&line)));
        buffer_fini(&line);
        if (!valid)
            return false;
    }
    secrets_mask_fields(draft->secrets, headers.value);
    return true;
}

bool draft_compile_side_url(const struct draft *draft, const char *key)
{
    if (!section_has(draft->section, key))
        return true;
    struct buffer url = {0};
    bool valid = read_secret_url(draft, key, &url);
    const char *text = buffer_text(&url);
    const char *scheme = strstr(text, "://") ? "" : "http://";
    if (valid && !scheme[0] && !text_starts_with(text, "http://") &&
        !text_starts_with(text, "https://"))
        valid = REFUSE(draft->section, key, "the URL must start with http:// or https://");
    json_object_set_new(draft->access, key, json_sprintf("%s%s", scheme, text));
    buffer_fini(&url);
    return valid;
}

bool draft_compile_certificates(const struct draft *draft)
{
    if (!section_has(draft->section, "ca_file"))
        return true;
    const char *path = field_text(draft->section->value, "ca_file");
    struct buffer text = {0};
    bool valid = section_read_file(draft->section, "ca_file", MAX_SPEC_BYTES, &text);
    if (valid && strstr(buffer_text(&text), "PRIVATE KEY-----"))
        valid = REFUSE(draft->section, "ca_file",
                       "%s holds a private key, and would go to every agent; "
                       "give the certificate alone",
                       path);
    if (valid && !strstr(buffer_text(&text), "-----BEGIN CERTIFICATE-----"))
        valid = REFUSE(draft->section, "ca_file", "%s holds no PEM certificate", path);
    field_set_text(draft->access, "certificates", buffer_text(&text));
    buffer_fini(&text);
    return valid;
}
