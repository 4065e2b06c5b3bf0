/* Compiles `target` or `targets`. What agents need and nobody may see goes under "access". */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "common/fields.h"
#include "common/memory.h"
#include "common/plan/plan.h"
#include "common/text.h"
#include "coordinator/spec/endpoint.h"
#include "coordinator/spec/parts.h"
#include "coordinator/spec/secrets.h"

static const int64_t DEFAULT_TIMEOUT_NS = 120 * SECOND_NS;

struct draft {
    const struct section *section;
    json_t *written; /* the section before anything in it was masked */
    json_t *target;
    json_t *access;
    json_t *secrets;
    json_t *borrowed;
    json_t *plan;
    struct section output;
};

static struct secret_place place_of(const struct draft *draft, const char *key)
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
    if (!secrets_expand(place_of(draft, key), text, url, &problem))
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

/* Whole secrets go first, since one that is cut by its URL's punctuation would no longer be found.
 */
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

static bool compile_endpoint(const struct draft *draft)
{
    const char *api = section_has(draft->section, "body") ? "raw" : NULL;
    if (!section_has(draft->section, "url"))
        return REFUSE(draft->section, NULL, "which server? Give --url, or `url` under `target`");
    struct buffer url = {0};
    struct endpoint endpoint = {0};
    struct error problem;
    bool valid = section_choice(draft->section, "api", API_NAMES, &api) &&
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

static bool compile_key(const struct draft *draft)
{
    const char *variable = NULL;
    if (!section_text(draft->section, "api_key_env", &variable))
        return false;
    struct buffer key = {0};
    struct error problem;
    bool found = !variable ||
                 secrets_read_variable(place_of(draft, "api_key_env"), variable, &key, &problem);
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
                      "a header's name holds a space or another character that "
                      "names cannot");
    if (strcasecmp(name, "X-Request-Id") == 0 || strcasecmp(name, "Content-Length") == 0)
        return REFUSE(headers, name, "ttfleet sets this header for each request");
    buffer_format(line, "%s: ", name);
    if (!section_text(headers, name, &value))
        return false;
    if (strpbrk(value, "\r\n"))
        return REFUSE(headers, name, "a header cannot hold a line break");
    if (!secrets_expand(place_of(draft, "headers"), value, line, &problem))
        return REFUSE(headers, name, "%s", problem.text);
    /* As text, so that a key made of digits is masked like any other. */
    field_set_text(headers->value, name, value);
    return true;
}

static bool compile_headers(const struct draft *draft)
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

/* Passes a mapping on to agents, and masks it in the spec. */
static bool compile_body_fields(const struct draft *draft, const char *key)
{
    json_t *fields = section_at(draft->section, key).value;
    if (fields && !json_is_object(fields))
        return REFUSE(draft->section, key, "expected a mapping of the request's fields");
    if (fields)
        json_object_set_new(draft->access, key, json_deep_copy(fields));
    secrets_mask_fields(draft->secrets, fields);
    struct error problem;
    return secrets_expand_fields(place_of(draft, key), json_object_get(draft->access, key),
                                 &problem) ||
           REFUSE(draft->section, key, "%s", problem.text);
}

/* A limit given this way becomes the plan's, so that reports and budgets tell the truth. */
static bool adopt_token_limit(const struct draft *draft, const struct section *extra,
                              const char *field)
{
    if (!section_has(extra, field))
        return true;
    if (section_has(&draft->output, "tokens"))
        return REFUSE(extra, field, "it would override `output.tokens`; give only one");
    struct section limit = section_at(extra, field);
    field_set_text(draft->target, "limit_field", field);
    return compile_distribution(&limit, 1, field_object(draft->plan, "output"), "tokens");
}

static bool check_extra_body(const struct draft *draft)
{
    static const char *const managed[] = {"model", "stream", "messages", "prompt"};
    struct section extra = section_at(draft->section, "extra_body");
    if (field_is(draft->target, "api", "raw"))
        return true;
    for (size_t i = 0; i < ARRAY_LENGTH(managed); i++) {
        if (section_has(&extra, managed[i]))
            return REFUSE(&extra, managed[i],
                          "`%s` has a key of its own in the spec, which the report goes by",
                          managed[i]);
    }
    if (field_number(extra.value, "n") > 1)
        return REFUSE(&extra, "n", "ttfleet times one answer at a time");
    return adopt_token_limit(draft, &extra, "max_tokens") &&
           adopt_token_limit(draft, &extra, "max_completion_tokens") &&
           adopt_token_limit(draft, &extra, "max_output_tokens");
}

static bool check_prompt_fields(const struct draft *draft)
{
    bool takes_fields =
        !field_is(draft->target, "api", "gemini") && !field_is(draft->target, "api", "raw");
    return takes_fields || !field_flag(json_object_get(draft->plan, "prompt"), "has_fields") ||
           REFUSE(draft->section, "api",
                  "the prompt file has tools or other fields of OpenAI's, which this API does not "
                  "take");
}

static bool mentions_prompt(const json_t *body)
{
    char *text = json_dumps(body, JSON_COMPACT);
    bool found = text && (strstr(text, "{{prompt}}") || strstr(text, "\"{{messages}}\""));
    free(text);
    return found;
}

static bool compile_body_template(const struct draft *draft)
{
    const struct section *section = draft->section;
    const char *written = field_text(section->value, "body");
    if (!field_is(draft->target, "api", "raw"))
        return !section_has(section, "body") ||
               REFUSE(section, "body", "a body goes with `api: raw`; other APIs take `extra_body`");
    if (!section_has(section, "body"))
        json_object_set_new(section->value, "body", json_pack("{ss}", "prompt", "{{prompt}}"));
    if (written[0] &&
        json_object_set_new(section->value, "body", json_loads(written, 0, NULL)) != 0)
        return REFUSE(section, "body", "not valid JSON; each placeholder goes inside quotes");
    if (!mentions_prompt(json_object_get(section->value, "body")))
        return REFUSE(section, "body", "it holds no \"{{prompt}}\" or \"{{messages}}\"");
    return compile_body_fields(draft, "body");
}

/* A proxy's URL or a metrics page's; without a scheme it is HTTP. */
static bool compile_side_url(const struct draft *draft, const char *key)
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

static bool compile_price(const struct draft *draft)
{
    static const char *const keys[] = {"input", "output", "cached", NULL};
    struct section section = section_at(draft->section, "price");
    struct price price = {0};
    if (!section_expect_keys(&section, keys) ||
        !section_number(&section, "input", 0, 1e9, &price.input) ||
        !section_number(&section, "output", 0, 1e9, &price.output))
        return false;
    price.cached = price.input;
    if (!section_number(&section, "cached", 0, 1e9, &price.cached))
        return false;
    if (section.value && (!section_has(&section, "input") || !section_has(&section, "output")))
        return REFUSE(&section, NULL, "a price needs `input` and `output`, per million tokens");
    if (section.value)
        json_object_set_new(draft->target, "price",
                            json_pack("{sf sf sf}", "input", price.input, "cached", price.cached,
                                      "output", price.output));
    return true;
}

static bool compile_manner(const struct draft *draft)
{
    static const char *const connections[] = {"reuse", "fresh", NULL};
    static const char *const versions[] = {"1.1", "2", NULL};
    const struct section *section = draft->section;
    const char *version = "1.1";
    const char *name = "default";
    const char *model = "";
    const char *connection = "reuse";
    int64_t timeout_ns = DEFAULT_TIMEOUT_NS;
    bool stream = true;
    if (!section_name(section, "name", &name) || !section_text(section, "model", &model) ||
        !section_choice(section, "connection", connections, &connection) ||
        !section_duration(section, "timeout", MILLISECOND_NS, &timeout_ns) ||
        !section_choice(section, "http", versions, &version) ||
        !section_flag(section, "stream", &stream))
        return false;
    field_set_text(draft->target, "http", version);
    json_object_set_new(draft->target, "uses_proxy", json_boolean(section_has(section, "proxy")));
    json_object_update_new(draft->target, json_pack("{ss ss ss sI sb}", "name", name, "model",
                                                    model, "connection", connection, "timeout_ns",
                                                    (json_int_t)timeout_ns, "stream", stream));
    return true;
}

static bool compile_certificates(const struct draft *draft)
{
    if (!section_has(draft->section, "ca_file"))
        return true;
    const char *path = field_text(draft->section->value, "ca_file");
    struct buffer text = {0};
    bool valid = section_read_file(draft->section, "ca_file", MAX_SPEC_BYTES, &text);
    if (valid && strstr(buffer_text(&text), "PRIVATE KEY-----"))
        valid = REFUSE(draft->section, "ca_file",
                       "%s holds a private key, and would go to every "
                       "agent; give the certificate alone",
                       path);
    if (valid && !strstr(buffer_text(&text), "-----BEGIN CERTIFICATE-----"))
        valid = REFUSE(draft->section, "ca_file", "%s holds no PEM certificate", path);
    field_set_text(draft->access, "certificates", buffer_text(&text));
    buffer_fini(&text);
    return valid;
}

static bool compile_target(json_t *plan, const struct section *root, const struct section *section)
{
    static const char *const keys[] = {
        "url",        "name",    "api",        "model",       "api_key_env", "headers",
        "extra_body", "timeout", "connection", "price",       "stream",      "ca_file",
        "http",       "proxy",   "body",       "metrics_url", NULL};
    if (section_has(section, "api_key"))
        return REFUSE(section, "api_key",
                      "a spec never holds a key; put it in an environment "
                      "variable, and name that with `api_key_env`");
    struct draft draft = {.section = section,
                          .target = json_object(),
                          .secrets = json_array(),
                          .borrowed = json_array()};
    draft.plan = plan;
    draft.output = section_at(root, "output");
    draft.access = field_object(draft.target, "access");
    json_array_append_new(json_object_get(plan, "targets"), draft.target);
    draft.written = json_deep_copy(section->value);
    bool valid =
        section_expect_keys(section, keys) && compile_manner(&draft) && compile_key(&draft) &&
        compile_headers(&draft) && compile_body_fields(&draft, "extra_body") &&
        compile_side_url(&draft, "proxy") && compile_side_url(&draft, "metrics_url") &&
        compile_endpoint(&draft) && compile_body_template(&draft) && check_extra_body(&draft) &&
        check_prompt_fields(&draft) && compile_price(&draft) && compile_certificates(&draft);
    json_array_extend(draft.borrowed, draft.secrets);
    json_object_set_new(draft.access, "secrets", draft.borrowed);
    json_decref(draft.secrets);
    json_decref(draft.written);
    return valid;
}

static bool check_name(const json_t *targets, const struct section *section)
{
    size_t last = json_array_size(targets) - 1;
    const char *name = field_text(json_array_get(targets, last), "name");
    if (!section_has(section, "name"))
        return REFUSE(section, NULL, "each of several targets needs a `name`");
    for (size_t i = 0; i < last; i++) {
        if (field_is(json_array_get(targets, i), "name", name))
            return REFUSE(section, "name", "two targets are named %s", name);
    }
    return true;
}

bool compile_targets(struct spec *spec, const struct section *root)
{
    static const char *const rivals[] = {"target", "targets", NULL};
    json_t *targets = json_array();
    json_object_set_new(spec->plan, "targets", targets);
    struct section list = section_at(root, "targets");
    struct section single = section_at(root, "target");
    if (!section_expect_one_of(root, rivals))
        return false;
    if (!list.value)
        return compile_target(spec->plan, root, &single);
    if (json_array_size(list.value) == 0 || json_array_size(list.value) > MAX_TARGETS)
        return REFUSE(&list, NULL, "expected a list of 1 to %d targets", MAX_TARGETS);
    for (size_t i = 0; i < json_array_size(list.value); i++) {
        struct section item = section_item(&list, i);
        if (!compile_target(spec->plan, root, &item) || !check_name(targets, &item))
            return false;
    }
    return true;
}
