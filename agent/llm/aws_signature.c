#include "agent/llm/aws_signature.h"

#include <ctype.h>
#include <openssl/hmac.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "common/json_fields.h"
#include "common/memory.h"
#include "common/plan/target_keys.h"
#include "common/text.h"

#define ALGORITHM "AWS4-HMAC-SHA256"

struct aws_request {
    const char *method;
    const char *url;
    struct sha256 body;
    const char *region;
    const char *service;
    const json_t *credentials;
};

/* Query parameters or headers, in their canonical spelling. */
struct pair {
    char *name;
    char *value;
};

struct pairs {
    struct pair *items;
    size_t count;
    size_t capacity;
};

/* Takes over both texts. */
static void pairs_add(struct pairs *pairs, char *name, char *value)
{
    pairs->items =
        memory_grow(pairs->items, &pairs->capacity, pairs->count + 1, sizeof *pairs->items);
    pairs->items[pairs->count].name = name;
    pairs->items[pairs->count].value = value;
    pairs->count++;
}

static int compare_pairs(const void *left, const void *right)
{
    const struct pair *first = left;
    const struct pair *second = right;
    int order = strcmp(first->name, second->name);
    return order != 0 ? order : strcmp(first->value, second->value);
}

static void pairs_sort(struct pairs *pairs)
{
    if (pairs->count > 1)
        qsort(pairs->items, pairs->count, sizeof *pairs->items, compare_pairs);
}

static void pairs_fini(struct pairs *pairs)
{
    for (size_t i = 0; i < pairs->count; i++) {
        free(pairs->items[i].name);
        free(pairs->items[i].value);
    }
    free(pairs->items);
}

static void append_hex(struct buffer *out, struct sha256 digest)
{
    static const char digits[] = "0123456789abcdef";
    for (size_t i = 0; i < sizeof digest.bytes; i++) {
        buffer_append_byte(out, digits[digest.bytes[i] >> 4]);
        buffer_append_byte(out, digits[digest.bytes[i] & 0xf]);
    }
}

static struct sha256 digest_of(struct span bytes)
{
    struct sha256 digest;
    memory_checked(SHA256((const unsigned char *)bytes.data, bytes.length, digest.bytes));
    return digest;
}

static struct sha256 authenticate(const void *key, size_t key_bytes, const char *text)
{
    struct sha256 digest;
    memory_checked(HMAC(EVP_sha256(), key, (int)key_bytes, (const unsigned char *)text,
                        strlen(text), digest.bytes, NULL));
    return digest;
}

/* Empty if the URL has no such part. The caller frees it. */
static char *url_part(CURLU *url, CURLUPart part, unsigned flags)
{
    char *text = NULL;
    curl_url_get(url, part, &text, flags);
    char *copy = memory_copy_text(text ? text : "");
    curl_free(text);
    return copy;
}

/* Each segment is escaped once more, so "%3A" is signed as "%253A". Empty ones are left out. */
static void append_canonical_path(struct buffer *out, CURLU *url)
{
    char *path = url_part(url, CURLUPART_PATH, 0);
    bool ends_with_slash = text_ends_with(path, "/");
    char *rest = NULL;
    for (char *segment = strtok_r(path, "/", &rest); segment;
         segment = strtok_r(NULL, "/", &rest)) {
        char *escaped = memory_checked(curl_easy_escape(NULL, segment, 0));
        buffer_format(out, "/%s", escaped);
        curl_free(escaped);
    }
    buffer_append_text(out, ends_with_slash ? "/" : "");
    free(path);
}

/* The caller frees it. */
static char *canonical_query_text(struct span text)
{
    struct buffer written = {0};
    buffer_append(&written, text.data, text.length);
    text_replace(&written, "+", " ");
    int length = 0;
    char *plain = memory_checked(curl_easy_unescape(NULL, buffer_text(&written), 0, &length));
    char *escaped = memory_checked(curl_easy_escape(NULL, plain, length));
    char *canonical = memory_copy_text(escaped);
    curl_free(escaped);
    curl_free(plain);
    buffer_fini(&written);
    return canonical;
}

static void append_canonical_query(struct buffer *out, CURLU *url)
{
    struct pairs parameters = {0};
    char *query = url_part(url, CURLUPART_QUERY, 0);
    char *rest = NULL;
    for (char *item = strtok_r(query, "&", &rest); item; item = strtok_r(NULL, "&", &rest)) {
        struct span name = {item, strcspn(item, "=")};
        const char *value = item + name.length + (item[name.length] == '=');
        pairs_add(&parameters, canonical_query_text(name), canonical_query_text(span_of(value)));
    }
    pairs_sort(&parameters);
    for (size_t i = 0; i < parameters.count; i++)
        buffer_format(out, "%s%s=%s", i > 0 ? "&" : "", parameters.items[i].name,
                      parameters.items[i].value);
    pairs_fini(&parameters);
    free(query);
}

/* As libcurl writes it in the Host header. The caller frees it. */
static char *host_of(CURLU *url)
{
    struct buffer host = {0};
    char *name = url_part(url, CURLUPART_HOST, 0);
    char *port = url_part(url, CURLUPART_PORT, CURLU_NO_DEFAULT_PORT);
    buffer_format(&host, "%s%s%s", name, port[0] ? ":" : "", port);
    free(name);
    free(port);
    return host.data;
}

/* Trimmed, with one space for each run of them. The caller frees it. */
static char *canonical_header_value(struct span value)
{
    char *canonical = memory_new(value.length + 1, 1);
    size_t length = 0;
    for (size_t i = 0; i < value.length; i++) {
        if (!isblank((unsigned char)value.data[i]))
            canonical[length++] = value.data[i];
        else if (length > 0 && canonical[length - 1] != ' ')
            canonical[length++] = ' ';
    }
    return canonical;
}

static bool has_prefix(const char *line, const char *prefix)
{
    return strncasecmp(line, prefix, strlen(prefix)) == 0;
}

/* libcurl does not send a header that has no value. Gives whether this one was added. */
static bool add_header(struct pairs *headers, const char *line)
{
    size_t name_length = strcspn(line, ":");
    struct span value = span_trimmed(span_of(line + name_length + (line[name_length] == ':')));
    if (value.length == 0)
        return false;
    char *name = memory_checked(strndup(line, name_length));
    for (char *at = name; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    pairs_add(headers, name, canonical_header_value(value));
    return true;
}

/* Appends a line for each signed header to `out`, and their names to `names`. */
static void append_canonical_headers(struct buffer *out, struct buffer *names,
                                     const struct curl_slist *lines, CURLU *url)
{
    struct pairs headers = {0};
    bool has_host = false;
    for (const struct curl_slist *line = lines; line; line = line->next) {
        if (has_prefix(line->data, "Host:"))
            has_host = add_header(&headers, line->data);
        else if (has_prefix(line->data, "X-Amz-") || has_prefix(line->data, "Content-Type:"))
            add_header(&headers, line->data);
    }
    if (!has_host)
        pairs_add(&headers, memory_copy_text("host"), host_of(url));
    pairs_sort(&headers);
    for (size_t i = 0; i < headers.count; i++) {
        buffer_format(out, "%s:%s\n", headers.items[i].name, headers.items[i].value);
        buffer_format(names, "%s%s", i > 0 ? ";" : "", headers.items[i].name);
    }
    pairs_fini(&headers);
}

static struct sha256 hash_canonical_request(const struct aws_request *request,
                                            const struct curl_slist *headers,
                                            struct buffer *signed_names)
{
    struct buffer canonical = {0};
    CURLU *url = memory_checked(curl_url());
    curl_url_set(url, CURLUPART_URL, request->url, 0);
    buffer_format(&canonical, "%s\n", request->method);
    append_canonical_path(&canonical, url);
    buffer_append_byte(&canonical, '\n');
    append_canonical_query(&canonical, url);
    buffer_append_byte(&canonical, '\n');
    append_canonical_headers(&canonical, signed_names, headers, url);
    buffer_format(&canonical, "\n%s\n", buffer_text(signed_names));
    append_hex(&canonical, request->body);
    struct sha256 digest = digest_of(buffer_span(&canonical));
    curl_url_cleanup(url);
    buffer_fini(&canonical);
    return digest;
}

/* The key is derived from the secret through each part of the scope in turn. */
static struct sha256 sign(const struct aws_request *request, const char *day, const char *text)
{
    const char *const steps[] = {request->region, request->service, "aws4_request", text};
    struct buffer secret = {0};
    buffer_format(&secret, "AWS4%s", field_text(request->credentials, "secret_access_key"));
    struct sha256 digest = authenticate(secret.data, secret.length, day);
    for (size_t i = 0; i < ARRAY_LENGTH(steps); i++)
        digest = authenticate(digest.bytes, sizeof digest.bytes, steps[i]);
    buffer_fini(&secret);
    return digest;
}

struct signing_time {
    char day[sizeof "20260131"];
    char moment[sizeof "20260131T235959Z"];
};

static struct signing_time signing_time_of(time_t unix_s)
{
    struct signing_time written = {0};
    struct tm parts;
    gmtime_r(&unix_s, &parts);
    strftime(written.day, sizeof written.day, "%Y%m%d", &parts);
    strftime(written.moment, sizeof written.moment, "%Y%m%dT%H%M%SZ", &parts);
    return written;
}

static struct buffer write_authorization(const struct aws_request *request,
                                         const struct curl_slist *headers,
                                         const struct signing_time *time)
{
    struct buffer scope = {0};
    struct buffer names = {0};
    struct buffer text = {0};
    struct buffer value = {0};
    buffer_format(&scope, "%s/%s/%s/aws4_request", time->day, request->region, request->service);
    buffer_format(&text, ALGORITHM "\n%s\n%s\n", time->moment, scope.data);
    append_hex(&text, hash_canonical_request(request, headers, &names));
    buffer_format(&value, ALGORITHM " Credential=%s/%s, SignedHeaders=%s, Signature=",
                  field_text(request->credentials, "access_key_id"), scope.data,
                  buffer_text(&names));
    append_hex(&value, sign(request, time->day, text.data));
    buffer_fini(&scope);
    buffer_fini(&names);
    buffer_fini(&text);
    return value;
}

/* A line break, which only a faulty coordinator could send, must not start another header. */
static struct curl_slist *append_header(struct curl_slist *headers, const char *name,
                                        const char *value)
{
    struct buffer line = {0};
    buffer_format(&line, "%s: %.*s", name, (int)strcspn(value, "\r\n"), value);
    headers = memory_checked(curl_slist_append(headers, line.data));
    buffer_fini(&line);
    return headers;
}

static struct curl_slist *append_signature(struct curl_slist *headers,
                                           const struct aws_request *request)
{
    struct signing_time time = signing_time_of(clock_wall_ns() / SECOND_NS);
    const char *token = field_text(request->credentials, "session_token");
    headers = append_header(headers, "X-Amz-Date", time.moment);
    if (token[0])
        headers = append_header(headers, "X-Amz-Security-Token", token);
    struct buffer authorization = write_authorization(request, headers, &time);
    headers = append_header(headers, "Authorization", authorization.data);
    buffer_fini(&authorization);
    return headers;
}

struct aws_body_hash aws_hash_body(const struct target *target, struct span body)
{
    struct aws_body_hash hash = {.is_known = target->aws != NULL};
    if (hash.is_known)
        hash.digest = digest_of(body);
    return hash;
}

void aws_sign(const struct target *target, struct http_request *request, struct aws_body_hash hash)
{
    if (!target->aws)
        return;
    struct aws_request signed_parts = {
        .method = request->body.length > 0 ? "POST" : "GET",
        .url = request->url,
        .body = hash.is_known ? hash.digest : digest_of(buffer_span(&request->body)),
        .region = field_text(target->aws, "region"),
        .service = field_text(target->aws, "service"),
        .credentials = target_current_keys(target).aws,
    };
    request->headers = append_signature(request->headers, &signed_parts);
}
