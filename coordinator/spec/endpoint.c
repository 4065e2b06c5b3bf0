#include "coordinator/spec/endpoint.h"

#include <curl/curl.h>
#include <string.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/spec/cloud_paths.h"

/* A URL being taken apart. */
struct url_parts {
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

static void append_unescaped(struct buffer *out, struct span text)
{
    char *plain = memory_checked(curl_easy_unescape(NULL, text.data, (int)text.length, NULL));
    text_append_valid(out, span_of(plain));
    curl_free(plain);
}

/* For an API whose call names the model, as in "/models/NAME:generateContent". If the path holds
 * such a call, removes it and gives the name, which may hold slashes and colons, as an ARN does. */
static bool take_call_with_model(struct buffer *path, const struct api_paths *paths,
                                 struct buffer *model)
{
    const char *placeholder = paths->call ? strstr(paths->call, MODEL_IN_URL) : NULL;
    if (!placeholder)
        return false;
    size_t prefix_length = (size_t)(placeholder - paths->call);
    const char *call = memmem(path->data, path->length, paths->call, prefix_length);
    if (!call)
        return false;
    const char *name = call + prefix_length;
    const char *after_model = placeholder + strlen(MODEL_IN_URL);
    const char *name_end = strrchr(name, after_model[0]);
    if (!name_end || !strcasestr(name_end, paths->signature ? paths->signature : after_model))
        return false;
    if (name_end > name)
        append_unescaped(model, (struct span){name, (size_t)(name_end - name)});
    shorten(path, (size_t)(call - path->data));
    return true;
}

static bool ends_with_other_call(const struct buffer *path, const struct api_paths *paths)
{
    return paths->other_call && text_ends_with(path->data, paths->other_call);
}

/* For any other API. If the path ends with its call, removes that. */
static bool take_fixed_call(struct buffer *path, const struct api_paths *paths, bool *is_other_call)
{
    *is_other_call = ends_with_other_call(path, paths);
    if (*is_other_call) {
        shorten(path, path->length - strlen(paths->other_call));
        return true;
    }
    if (!paths->call || strstr(paths->call, MODEL_IN_URL) ||
        !text_ends_with(path->data, paths->signature ? paths->signature : paths->call))
        return false;
    shorten(path, path->length - strlen(paths->call));
    return true;
}

/* Reduces a full endpoint's path to its base, and gives its API; NULL if it was only a base. */
static const struct api *take_call(struct buffer *path, struct buffer *model, bool *is_other_call)
{
    while (text_ends_with(path->data, "/"))
        shorten(path, path->length - 1);
    for (size_t i = 0; agent_api_at(i); i++) {
        if (take_call_with_model(path, &agent_api_at(i)->paths, model))
            return agent_api_at(i);
    }
    for (size_t i = 0; agent_api_at(i); i++) {
        if (take_fixed_call(path, &agent_api_at(i)->paths, is_other_call))
            return agent_api_at(i);
    }
    return NULL;
}

static bool is_hosted_at(const struct api *api, const struct url_parts *parts)
{
    if (!api->host || !text_equals(parts->host.data, api->host))
        return false;
    return !api->compatible_base || !text_ends_with(parts->path.data, api->compatible_base);
}

/* The provider's own API, or else the default. */
static const struct api *api_of_host(const struct url_parts *parts, enum cloud cloud)
{
    const struct api *of_cloud = cloud_api_at(cloud, parts->path.data);
    if (of_cloud)
        return of_cloud;
    for (size_t i = 0; agent_api_at(i); i++) {
        if (is_hosted_at(agent_api_at(i), parts))
            return agent_api_at(i);
    }
    return agent_api_at(0);
}

/* Azure's deployments stand in the path, and take the place of a model. */
static void detect_provider(struct endpoint *endpoint, struct url_parts *parts)
{
    static const char deployments[] = "/openai/deployments/";
    const char *deployment = strstr(parts->path.data, deployments);
    enum cloud cloud = endpoint->host.cloud;
    bool has_azure_host = cloud == CLOUD_AZURE || cloud == CLOUD_AZURE_MODELS;
    endpoint->is_openai = text_ends_with(parts->host.data, "api.openai.com");
    endpoint->is_azure = deployment || (has_azure_host && strstr(parts->host.data, ".openai.")) ||
                         (has_azure_host && text_starts_with(parts->path.data, "/openai"));
    if (deployment)
        buffer_append_text(&endpoint->model, deployment + strlen(deployments));
    else if (endpoint->is_azure && parts->path.length == 0)
        buffer_append_text(&parts->path, "/openai/v1");
}

static void write_url(struct buffer *out, const struct url_parts *parts, const char *end)
{
    struct buffer path = {0};
    buffer_format(&path, "%s%s", parts->path.data, end);
    curl_url_set(parts->url, CURLUPART_PATH, path.data, 0);
    append_part(out, parts->url, CURLUPART_URL);
    buffer_fini(&path);
}

static void write_urls(struct endpoint *endpoint, struct url_parts *parts,
                       const struct api_paths *paths, bool stream)
{
    write_url(&endpoint->models_url, parts, paths->models ? paths->models : "");
    if (stream && paths->stream_query && !strstr(endpoint->models_url.data, paths->stream_query))
        curl_url_set(parts->url, CURLUPART_QUERY, paths->stream_query, CURLU_APPENDQUERY);
    write_url(&endpoint->url, parts,
              !stream && paths->unstreamed_call ? paths->unstreamed_call : paths->call);
}

static bool lacks_version(const struct buffer *base, const struct api_paths *paths)
{
    return base->length == 0 ||
           (paths->always_has_version && !text_ends_with(base->data, paths->version));
}

/* `api` is the one asked for, or NULL. */
static bool resolve(struct endpoint *endpoint, struct url_parts *parts, const struct api *api,
                    bool stream, struct error *error)
{
    bool is_other_call = false;
    const struct api *implied = take_call(&parts->path, &endpoint->model, &is_other_call);
    if (!api)
        api = implied ? implied : api_of_host(parts, endpoint->host.cloud);
    if (implied && api != implied)
        return FAIL(error, "this is the endpoint of the %s API, but the API asked for is %s",
                    implied->name, api->name);
    endpoint->api = api->name;
    if (!implied && !cloud_complete_base(endpoint->host.cloud, api, &parts->path, error))
        return false;
    detect_provider(endpoint, parts);
    if (!implied && lacks_version(&parts->path, &api->paths))
        buffer_append_text(&parts->path, api->paths.version);
    struct api_paths paths = api->paths;
    if (is_other_call)
        paths.call = paths.other_call;
    write_urls(endpoint, parts, &paths, stream);
    return true;
}

bool endpoint_init(struct endpoint *endpoint, const char *pasted, const char *api, bool stream,
                   struct error *error)
{
    *endpoint = (struct endpoint){0};
    struct url_parts parts = {.url = memory_checked(curl_url())};
    bool valid = parse(parts.url, pasted, error);
    append_part(&parts.host, parts.url, CURLUPART_HOST);
    append_part(&parts.path, parts.url, CURLUPART_PATH);
    endpoint->host = cloud_host_of(buffer_text(&parts.host));
    const struct api *wanted = api ? agent_api_named(api) : NULL;
    if (wanted && !wanted->paths.call) {
        endpoint->api = wanted->name;
        append_part(&endpoint->url, parts.url, CURLUPART_URL);
        append_part(&endpoint->models_url, parts.url, CURLUPART_URL);
    } else {
        valid = valid && resolve(endpoint, &parts, wanted, stream, error);
    }
    buffer_fini(&parts.host);
    buffer_fini(&parts.path);
    curl_url_cleanup(parts.url);
    return valid;
}

void endpoint_fini(struct endpoint *endpoint)
{
    buffer_fini(&endpoint->url);
    buffer_fini(&endpoint->models_url);
    buffer_fini(&endpoint->model);
}
