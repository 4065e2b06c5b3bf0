#include "agent/llm/request_headers.h"

#include <string.h>

#include "common/jwt.h"
#include "common/memory.h"
#include "common/plan/target_keys.h"
#include "common/system.h"

static bool has_header(const struct curl_slist *headers, const char *line)
{
    for (; headers; headers = headers->next) {
        if (strncasecmp(headers->data, line, strcspn(line, ":") + 1) == 0)
            return true;
    }
    return false;
}

/* Adds a header unless the user gave one of that name. */
static void add_default(struct curl_slist **headers, const char *start, const char *end)
{
    if (has_header(*headers, start))
        return;
    struct buffer line = {0};
    buffer_append_text(&line, start);
    buffer_append_text(&line, end);
    *headers = memory_checked(curl_slist_append(*headers, line.data));
    buffer_fini(&line);
}

/* Azure takes its own keys in a header of its own, but a token from Entra ID as a bearer. */
static const char *key_header_of(const struct llm_client *client)
{
    const struct target *target = client->target;
    if (target->key_header[0] && jwt_is_token(target->key))
        return "Authorization: Bearer ";
    return target->key_header[0] ? target->key_header : client->dialect->api->key_header;
}

bool request_headers_prepare(struct llm_client *client, const char *region, struct error *error)
{
    const struct target *target = client->target;
    size_t i = 0;
    const json_t *header = NULL;
    json_array_foreach (target->headers, i, header) {
        if (json_is_string(header))
            add_default(&client->headers, json_string_value(header), "");
    }
    const char *key_header = key_header_of(client);
    if (target->has_changing_key && target->key[0] && has_header(client->headers, key_header))
        return FAIL(error, "`headers` sets %.*s, which is where the key must go; leave one out",
                    (int)strcspn(key_header, ":"), key_header);
    if (target->key[0])
        add_default(&client->headers, key_header, target->key);
    if (client->dialect->fixed_header)
        add_default(&client->headers, client->dialect->fixed_header, "");
    add_default(&client->headers, "Content-Type: application/json", "");
    add_default(&client->headers, "Accept-Encoding: identity", "");
    add_default(&client->headers, "User-Agent: ttfleet/" TTFLEET_VERSION " region/", region);
    /* Removes libcurl's "Expect: 100-continue", which makes a large body wait a second for a reply
     * that few servers send. */
    add_default(&client->headers, "Expect:", "");
    for (const struct curl_slist *line = client->headers; line; line = line->next) {
        if (strpbrk(line->data, "\r\n"))
            return FAIL(error, "a header or key holds a line break");
    }
    return true;
}

static struct curl_slist *append_filled(struct curl_slist *headers, const char *line,
                                        const struct request_names *names)
{
    struct buffer filled = {0};
    buffer_append_text(&filled, line);
    request_names_fill(names, &filled);
    headers = memory_checked(curl_slist_append(headers, filled.data));
    buffer_fini(&filled);
    return headers;
}

/* The common headers hold the key that the run began with. */
static bool holds_first_key(const struct llm_client *client, const char *line)
{
    const char *start = key_header_of(client);
    return text_starts_with(line, start) && text_equals(line + strlen(start), client->target->key);
}

static struct curl_slist *make_headers(const struct llm_client *client,
                                       const struct request_names *names)
{
    const struct target *target = client->target;
    struct curl_slist *headers = NULL;
    add_default(&headers, "X-Request-Id: ", names->request_id);
    for (const struct curl_slist *line = client->headers; line; line = line->next) {
        if (target->has_changing_key && holds_first_key(client, line->data))
            add_default(&headers, key_header_of(client), target_current_keys(target).key);
        else if (target->names_requests)
            headers = append_filled(headers, line->data, names);
        else
            headers = memory_checked(curl_slist_append(headers, line->data));
    }
    return headers;
}

void request_headers_set(const struct llm_client *client, const struct request_names *names,
                         struct aws_body_hash body_hash, struct http_request *request)
{
    request->headers = make_headers(client, names);
    aws_sign(client->target, request, body_hash);
}
