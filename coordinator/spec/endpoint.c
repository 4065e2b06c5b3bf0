#include "coordinator/spec/endpoint.h"

#include <curl/curl.h>
#include <string.h>

#include "common/memory.h"
#include "common/text.h"

const char *const API_NAMES[] = {"chat", "completions", NULL};

struct api_paths {
    const char *version; /* added to an empty path */
    const char *call;
    const char *models;
};

/* In the order of API_NAMES; an earlier call path wins where one ends with another. */
static const struct api_paths PATHS[] = {
    {"/v1", "/chat/completions", "/models"},
    {"/v1", "/completions", "/models"},
};

/* A bare host is HTTPS, unless it is this machine or names a port of its own. */
static const char *missing_scheme(const char *pasted)
{
    if (strstr(pasted, "://"))
        return "";
    size_t length = strcspn(pasted, "/?");
    const char *colon = memrchr(pasted, ':', length);
    if (colon)
        return span_equals((struct span){colon, length - (size_t)(colon - pasted)}, ":443")
                   ? "https://"
                   : "http://";
    bool is_local =
        text_starts_with(pasted, "127.") || span_equals((struct span){pasted, length}, "localhost");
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

/* Takes a call path off the end; gives its API's index, or -1. */
static int take_call_path(struct buffer *path)
{
    while (text_ends_with(buffer_text(path), "/"))
        path->data[--path->length] = '\0';
    for (size_t i = 0; i < ARRAY_LENGTH(PATHS); i++) {
        if (text_ends_with(buffer_text(path), PATHS[i].call)) {
            path->length -= strlen(PATHS[i].call);
            path->data[path->length] = '\0';
            return (int)i;
        }
    }
    return -1;
}

static void write_url(struct buffer *out, CURLU *url, const char *base, const char *end)
{
    struct buffer path = {0};
    buffer_format(&path, "%s%s", base, end);
    curl_url_set(url, CURLUPART_PATH, path.data, 0);
    append_part(out, url, CURLUPART_URL);
    buffer_fini(&path);
}

static bool resolve(struct endpoint *endpoint, CURLU *url, struct buffer *path, const char *api,
                    struct error *error)
{
    int implied = take_call_path(path);
    int chosen = api ? text_index(API_NAMES, api) : implied;
    if (implied >= 0 && chosen != implied)
        return FAIL(error, "this is the endpoint of the %s API, but the API asked for is %s",
                    API_NAMES[implied], API_NAMES[chosen]);
    chosen = chosen < 0 ? 0 : chosen;
    endpoint->api = API_NAMES[chosen];
    if (path->length == 0 && implied < 0)
        buffer_append_text(path, PATHS[chosen].version);
    write_url(&endpoint->url, url, buffer_text(path), PATHS[chosen].call);
    write_url(&endpoint->models_url, url, buffer_text(path), PATHS[chosen].models);
    return true;
}

bool endpoint_init(struct endpoint *endpoint, const char *pasted, const char *api,
                   struct error *error)
{
    *endpoint = (struct endpoint){0};
    CURLU *url = memory_checked(curl_url());
    struct buffer path = {0};
    bool valid = parse(url, pasted, error);
    append_part(&path, url, CURLUPART_PATH);
    valid = valid && resolve(endpoint, url, &path, api, error);
    buffer_fini(&path);
    curl_url_cleanup(url);
    return valid;
}

void endpoint_fini(struct endpoint *endpoint)
{
    buffer_fini(&endpoint->url);
    buffer_fini(&endpoint->models_url);
}
