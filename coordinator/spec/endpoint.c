#include "coordinator/spec/endpoint.h"

#include <curl/curl.h>
#include <string.h>

#include "common/memory.h"
#include "common/plan/plan.h"
#include "common/text.h"

enum api {
    API_CHAT,
    API_COMPLETIONS,
    API_RESPONSES,
    API_ANTHROPIC,
    API_GEMINI,
    API_OLLAMA,
    API_RAW,
    API_UNKNOWN,
};

const char *const API_NAMES[] = {"chat",   "completions", "responses", "anthropic",
                                 "gemini", "ollama",      "raw",       NULL};

struct api_paths {
    const char *version;      /* added to an empty path */
    bool version_is_left_off; /* by habit, so it is added to any base that lacks it */
    const char *call;
    const char *models;
};

/* An earlier call path wins where one ends with another. */
static const struct api_paths PATHS[] = {
    [API_CHAT] = {"/v1", false, "/chat/completions", "/models"},
    [API_COMPLETIONS] = {"/v1", false, "/completions", "/models"},
    [API_RESPONSES] = {"/v1", false, "/responses", "/models"},
    [API_ANTHROPIC] = {"/v1", true, "/messages", "/models"},
    [API_GEMINI] = {"/v1beta", false, "/models/" MODEL_IN_URL ":streamGenerateContent", "/models"},
    [API_OLLAMA] = {"/api", true, "/chat", "/tags"},
};

/* A URL being taken apart. */
struct pieces {
    CURLU *url;
    struct buffer host;
    struct buffer path;
};

/* A bare host is HTTPS, unless it is this machine or names a port of its own. */
static const char *missing_scheme(const char *pasted)
{
    if (strstr(pasted, "://"))
        return "";
    const char *at = memrchr(pasted, '@', strcspn(pasted, "/?"));
    pasted = at ? at + 1 : pasted;
    size_t length = strcspn(pasted, "/?");
    const char *colon = memrchr(pasted, ':', length);
    if (colon && pasted[length - 1] != ']')
        return span_equals((struct span){colon, length - (size_t)(colon - pasted)}, ":443")
                   ? "https://"
                   : "http://";
    bool is_local = (text_starts_with(pasted, "127.") && strspn(pasted, "0123456789.") == length) ||
                    text_starts_with(pasted, "[::1]") ||
                    span_equals((struct span){pasted, length}, "localhost");
    return is_local ? "http://" : "https://";
}

static void append_part(struct buffer *out, CURLU *url, CURLUPart part)
{
    char *text = NULL;
    curl_url_get(url, part, &text, 0);
    buffer_append_text(out, text ? text : "");
    curl_free(text);
}

static bool parse(CURLU *url, const char *pasted, struct error *error)
{
    struct buffer text = {0};
    buffer_format(&text, "%s%s", missing_scheme(pasted), pasted);
    bool is_web =
        strncasecmp(text.data, "http://", 7) == 0 || strncasecmp(text.data, "https://", 8) == 0;
    CURLUcode result = curl_url_set(url, CURLUPART_URL, text.data, 0);
    buffer_fini(&text);
    curl_url_set(url, CURLUPART_FRAGMENT, NULL, 0);
    if (!is_web)
        return FAIL(error, "the URL must start with http:// or https://");
    return result == CURLUE_OK || FAIL(error, "not a valid URL: %s", curl_url_strerror(result));
}

static void shorten(struct buffer *path, size_t length)
{
    path->length = length;
    path->data[length] = '\0';
}

/* Takes "/models/NAME:generateContent", or the streaming form, off the end. */
static bool take_gemini_call(struct buffer *path, struct buffer *model)
{
    static const char models[] = "/models/";
    const char *name = strstr(path->data, models);
    if (!name || !strcasestr(name, "generateContent") || !strchr(name, ':'))
        return false;
    buffer_append(model, name + strlen(models), strcspn(name, ":") - strlen(models));
    shorten(path, (size_t)(name - path->data));
    return true;
}

/* Takes a call path off the end, and gives its API. */
static enum api take_call_path(struct buffer *path, struct buffer *model)
{
    while (text_ends_with(path->data, "/"))
        shorten(path, path->length - 1);
    if (take_gemini_call(path, model))
        return API_GEMINI;
    for (enum api api = API_CHAT; api < API_RAW; api++) {
        if (text_ends_with(path->data, api == API_OLLAMA ? "/api/chat" : PATHS[api].call)) {
            shorten(path, path->length - strlen(PATHS[api].call));
            return api;
        }
    }
    return API_UNKNOWN;
}

static enum api api_of_host(const struct pieces *pieces)
{
    if (text_equals(pieces->host.data, "api.anthropic.com"))
        return API_ANTHROPIC;
    bool is_google = text_equals(pieces->host.data, "generativelanguage.googleapis.com");
    return is_google && !text_ends_with(pieces->path.data, "/openai") ? API_GEMINI : API_CHAT;
}

/* Azure's deployments stand in the path, and take the place of a model. */
static void notice_provider(struct endpoint *endpoint, struct pieces *pieces)
{
    static const char deployments[] = "/openai/deployments/";
    const char *deployment = strstr(pieces->path.data, deployments);
    bool has_azure_host = text_ends_with(pieces->host.data, ".azure.com");
    endpoint->is_openai = text_ends_with(pieces->host.data, "api.openai.com");
    endpoint->is_azure = deployment || (has_azure_host && strstr(pieces->host.data, ".openai.")) ||
                         (has_azure_host && text_starts_with(pieces->path.data, "/openai"));
    if (deployment)
        buffer_append_text(&endpoint->model, deployment + strlen(deployments));
    else if (endpoint->is_azure && pieces->path.length == 0)
        buffer_append_text(&pieces->path, "/openai/v1");
}

static void write_url(struct buffer *out, const struct pieces *pieces, const char *end)
{
    struct buffer path = {0};
    buffer_format(&path, "%s%s", pieces->path.data, end);
    curl_url_set(pieces->url, CURLUPART_PATH, path.data, 0);
    append_part(out, pieces->url, CURLUPART_URL);
    buffer_fini(&path);
}

static void write_urls(struct endpoint *endpoint, struct pieces *pieces, enum api api, bool stream)
{
    write_url(&endpoint->models_url, pieces, PATHS[api].models);
    if (api == API_GEMINI && stream && !strstr(endpoint->models_url.data, "alt=sse"))
        curl_url_set(pieces->url, CURLUPART_QUERY, "alt=sse", CURLU_APPENDQUERY);
    write_url(&endpoint->url, pieces,
              api == API_GEMINI && !stream ? "/models/" MODEL_IN_URL ":generateContent"
                                           : PATHS[api].call);
}

static bool resolve(struct endpoint *endpoint, struct pieces *pieces, const char *wanted,
                    bool stream, struct error *error)
{
    enum api implied = take_call_path(&pieces->path, &endpoint->model);
    enum api api = implied == API_UNKNOWN ? api_of_host(pieces) : implied;
    if (wanted)
        api = (enum api)text_index(API_NAMES, wanted);
    if (implied != API_UNKNOWN && api != implied)
        return FAIL(error, "this is the endpoint of the %s API, but the API asked for is %s",
                    API_NAMES[implied], API_NAMES[api]);
    endpoint->api = API_NAMES[api];
    notice_provider(endpoint, pieces);
    bool lacks_version =
        pieces->path.length == 0 ||
        (PATHS[api].version_is_left_off && !text_ends_with(pieces->path.data, PATHS[api].version));
    if (implied == API_UNKNOWN && lacks_version)
        buffer_append_text(&pieces->path, PATHS[api].version);
    write_urls(endpoint, pieces, api, stream);
    return true;
}

bool endpoint_init(struct endpoint *endpoint, const char *pasted, const char *api, bool stream,
                   struct error *error)
{
    *endpoint = (struct endpoint){0};
    struct pieces pieces = {.url = memory_checked(curl_url())};
    bool valid = parse(pieces.url, pasted, error);
    append_part(&pieces.host, pieces.url, CURLUPART_HOST);
    append_part(&pieces.path, pieces.url, CURLUPART_PATH);
    if (api && text_equals(api, API_NAMES[API_RAW])) {
        endpoint->api = API_NAMES[API_RAW];
        append_part(&endpoint->url, pieces.url, CURLUPART_URL);
        append_part(&endpoint->models_url, pieces.url, CURLUPART_URL);
    } else {
        valid = valid && resolve(endpoint, &pieces, api, stream, error);
    }
    buffer_fini(&pieces.host);
    buffer_fini(&pieces.path);
    curl_url_cleanup(pieces.url);
    return valid;
}

void endpoint_fini(struct endpoint *endpoint)
{
    buffer_fini(&endpoint->url);
    buffer_fini(&endpoint->models_url);
    buffer_fini(&endpoint->model);
}
