/* Compiles how a target is reached: its URLs, headers and trusted certificates. */
#include <ctype.h>
#include <string.h>

#include "common/json_fields.h"
#include "common/jwt.h"
#include "common/plan/plan.h"
#include "common/text.h"
#include "coordinator/spec/compile_target_aws.h"
#include "coordinator/spec/endpoint.h"

/* Appends the URL at `place` with its variables replaced, and masks it in the spec. */
static bool read_and_mask_url(struct secret_place secrets, const struct section *place,
                              struct buffer *url)
{
    const char *text = "";
    struct error problem;
    if (!section_text(place, NULL, &text))
        return false;
    if (!secrets_expand(secrets, text, url, &problem))
        return REFUSE(place, NULL, "%s", problem.text);
    struct buffer masked = {0};
    secrets_mask_url(secrets.secrets, text, &masked);
    json_string_set(place->value, buffer_text(&masked)); /* a number has nothing to mask */
    buffer_fini(&masked);
    return true;
}

/* Google's API keys have these prefixes. Any other key is an OAuth token. */
static bool is_google_api_key(const char *key)
{
    return text_starts_with(key, "AIza") || text_starts_with(key, "AQ.");
}

/* NULL where the API's own will do. Azure takes a token from Entra ID as a bearer, and its own keys
 * in another header; the agent looks again at a key that is not known yet. */
static const char *choose_key_header(const struct target_draft *draft,
                                     const struct endpoint *endpoint)
{
    static const char bearer[] = "Authorization: Bearer ";
    const char *key = field_text(draft->access, "key");
    if (endpoint->host.cloud == CLOUD_VERTEX)
        return is_google_api_key(key) ? NULL : bearer;
    if (!endpoint->is_azure && endpoint->host.cloud != CLOUD_AZURE_MODELS)
        return NULL;
    if (jwt_is_token(key))
        return bearer;
    return endpoint->is_azure ? "api-key: " : draft->api->key_header;
}

static void apply_provider_conventions(const struct target_draft *draft,
                                       const struct endpoint *endpoint)
{
    if (field_is(draft->target, "model", ""))
        field_set_text(draft->target, "model", buffer_text(&endpoint->model));
    if (endpoint->is_openai || endpoint->is_azure)
        field_set_text(draft->target, "limit_field", "max_completion_tokens");
    const char *key_header = choose_key_header(draft, endpoint);
    if (key_header)
        field_set_text(draft->access, "key_header", key_header);
}

/* The URL as reports show it. Known secrets are masked before the URL's parts are: a secret that
 * holds a '&' or an '@' would be cut there, and its pieces no longer recognized. */
static struct buffer mask_endpoint(const struct target_draft *draft, const char *url)
{
    struct buffer text = {0};
    struct buffer shown = {0};
    buffer_append_text(&text, url);
    secrets_mask_text(draft->serve_secrets, &text);
    secrets_mask_url(draft->secrets, text.data, &shown); /* only to collect its secrets */
    buffer_clear(&shown);
    secrets_mask_text(draft->secrets, &text);
    secrets_mask_url(NULL, text.data, &shown);
    buffer_fini(&text);
    return shown;
}

static void write_endpoint(struct target_draft *draft, const struct endpoint *endpoint)
{
    draft->api = agent_api_named(endpoint->api);
    struct buffer shown = mask_endpoint(draft, buffer_text(&endpoint->url));
    apply_provider_conventions(draft, endpoint);
    const char *model = field_text(draft->target, "model");
    text_replace(&shown, MODEL_IN_URL, model[0] ? model : "MODEL");
    field_set_text(draft->target, "url", buffer_text(&shown));
    field_set_text(draft->target, "api", endpoint->api);
    field_set_text(draft->access, "url", buffer_text(&endpoint->url));
    field_set_text(draft->access, "models_url", buffer_text(&endpoint->models_url));
    buffer_fini(&shown);
}

/* Elsewhere an agent asks the server for its model. */
static bool check_model_is_named(const struct target_draft *draft, const struct endpoint *endpoint)
{
    bool lists_models = draft->api->paths.models && endpoint->host.cloud != CLOUD_VERTEX;
    if (lists_models || !strstr(endpoint->url.data, MODEL_IN_URL) ||
        !field_is(draft->target, "model", ""))
        return true;
    return REFUSE(draft->section, NULL,
                  "which model? This server lists none; give `model` (--model)");
}

bool target_compile_endpoint(struct target_draft *draft)
{
    const char *api = NULL;
    if (key_is_set(draft->section, KEY_TARGET_BODY))
        api = target_body_template_api()->name;
    if (!target_default_to_bedrock(draft))
        return false;
    if (!key_is_set(draft->section, KEY_TARGET_URL))
        return REFUSE(draft->section, NULL, "which server? Give `url` (--url) under `target`");
    struct buffer url = {0};
    struct section place = key_section(draft->section, KEY_TARGET_URL);
    struct endpoint endpoint = {0};
    struct error problem;
    bool valid = key_read_text(draft->section, KEY_TARGET_API, &api) &&
                 read_and_mask_url(target_secret_place(draft, KEY_TARGET_URL), &place, &url) &&
                 (endpoint_init(&endpoint, buffer_text(&url), api,
                                field_flag(draft->target, "stream"), &problem) ||
                  REFUSE_KEY(draft->section, KEY_TARGET_URL, "%s", problem.text));
    if (valid)
        write_endpoint(draft, &endpoint);
    valid = valid && check_model_is_named(draft, &endpoint) &&
            target_compile_aws(draft, &endpoint.host);
    endpoint_fini(&endpoint);
    buffer_fini(&url);
    return valid;
}

static bool is_header_name(const char *name)
{
    for (const char *at = name; *at; at++) {
        if (!isalnum((unsigned char)*at) && !strchr("!#$%&'*+-.^_`|~", *at))
            return false;
    }
    return name[0];
}

static bool write_header(const struct target_draft *draft, const struct section *headers,
                         const char *name, struct buffer *line)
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
    if (!secrets_expand(target_secret_place(draft, KEY_TARGET_HEADERS), value, line, &problem))
        return REFUSE(headers, name, "%s", problem.text);
    /* Written back as text, so that a secret made of digits is masked like any other. */
    field_set_text(headers->value, name, value);
    return true;
}

bool target_compile_headers(const struct target_draft *draft)
{
    struct section headers = key_section(draft->section, KEY_TARGET_HEADERS);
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

/* The URL of a proxy or of a metrics page; without a scheme it is HTTP. NULL on failure. */
static json_t *read_plain_url(struct secret_place secrets, const struct section *place)
{
    struct buffer url = {0};
    bool valid = read_and_mask_url(secrets, place, &url);
    const char *text = buffer_text(&url);
    bool has_scheme = strstr(text, "://") != NULL;
    if (valid && has_scheme && !text_starts_with(text, "http://") &&
        !text_starts_with(text, "https://"))
        valid = REFUSE(place, NULL, "the URL must start with http:// or https://");
    json_t *full_url = valid ? json_sprintf("%s%s", has_scheme ? "" : "http://", text) : NULL;
    buffer_fini(&url);
    return full_url;
}

bool target_compile_optional_url(const struct target_draft *draft, enum spec_key key)
{
    struct section place = key_section(draft->section, key);
    if (!place.value)
        return true;
    json_t *url = read_plain_url(target_secret_place(draft, key), &place);
    if (url)
        json_object_set_new(draft->access, key_name(key), url);
    return url != NULL;
}

/* It compares them as they are written, so that its answer tells nothing of a variable's value. */
static bool check_metrics_urls(const struct section *list)
{
    size_t count = json_array_size(list->value);
    if (count == 0 || count > MAX_METRICS_URLS)
        return REFUSE(list, NULL, "expected one URL, or a list of 1 to %d", MAX_METRICS_URLS);
    for (size_t i = 0; i < count; i++) {
        struct section item = section_item(list, i);
        if (json_string_length(item.value) == 0)
            return REFUSE(&item, NULL, "expected a URL");
        for (size_t earlier = 0; earlier < i; earlier++) {
            if (json_equal(item.value, json_array_get(list->value, earlier)))
                return REFUSE(&item, NULL, "this page is listed twice, and would count twice");
        }
    }
    return true;
}

/* Whoever decides where a variable may be sent sees a target with this one URL. */
static json_t *read_listed_metrics_url(const struct target_draft *draft, const struct section *item)
{
    json_t *target = json_copy(draft->unmasked_section);
    json_object_set_new(target, key_name(KEY_TARGET_METRICS_URL), json_copy(item->value));
    struct secret_place secrets = target_secret_place(draft, KEY_TARGET_METRICS_URL);
    secrets.target = target;
    json_t *url = read_plain_url(secrets, item);
    json_decref(target);
    return url;
}

bool target_compile_metrics_urls(const struct target_draft *draft)
{
    struct section list = key_section(draft->section, KEY_TARGET_METRICS_URL);
    if (!json_is_array(list.value))
        return target_compile_optional_url(draft, KEY_TARGET_METRICS_URL);
    if (!check_metrics_urls(&list))
        return false;
    json_t *more_urls = json_array();
    json_object_set_new(draft->access, "more_metrics_urls", more_urls);
    for (size_t i = 0; i < json_array_size(list.value); i++) {
        struct section item = section_item(&list, i);
        json_t *url = read_listed_metrics_url(draft, &item);
        if (!url)
            return false;
        if (i == 0)
            json_object_set_new(draft->access, "metrics_url", url);
        else
            json_array_append_new(more_urls, url);
    }
    return true;
}

bool target_compile_backend_header(const struct target_draft *draft)
{
    const char *name = NULL;
    if (!key_read_text(draft->section, KEY_TARGET_BACKEND_HEADER, &name))
        return false;
    if (!name)
        return true;
    if (!is_header_name(name) || strlen(name) >= NAME_BYTES)
        return REFUSE_KEY(draft->section, KEY_TARGET_BACKEND_HEADER,
                          "expected only the name of a response header, such as X-Upstream, "
                          "of up to %d characters",
                          NAME_BYTES - 1);
    field_set_text(draft->target, "backend_header", name);
    return true;
}

bool target_compile_certificates(const struct target_draft *draft)
{
    if (!key_is_set(draft->section, KEY_TARGET_CA_FILE))
        return true;
    const char *path = field_text(draft->section->value, key_name(KEY_TARGET_CA_FILE));
    struct buffer text = {0};
    bool valid =
        section_read_file(draft->section, key_name(KEY_TARGET_CA_FILE), MAX_SPEC_BYTES, &text);
    if (valid && strstr(buffer_text(&text), "PRIVATE KEY-----"))
        valid = REFUSE_KEY(draft->section, KEY_TARGET_CA_FILE,
                           "%s holds a private key, and would go to every agent; "
                           "give the certificate alone",
                           path);
    if (valid && !strstr(buffer_text(&text), "-----BEGIN CERTIFICATE-----"))
        valid = REFUSE_KEY(draft->section, KEY_TARGET_CA_FILE, "%s holds no PEM certificate", path);
    field_set_text(draft->access, "certificates", buffer_text(&text));
    buffer_fini(&text);
    return valid;
}
