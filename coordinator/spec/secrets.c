#include "coordinator/spec/secrets.h"

#include <ctype.h>
#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "common/text.h"

/* Masking anything shorter would garble messages and protect nothing. */
enum {
    SHORTEST_SECRET = 4
};

static const char MASK[] = "***";

/* Longest first, so that a secret that holds another is masked whole. */
static void note(json_t *secrets, struct span secret)
{
    size_t at = 0;
    while (json_string_length(json_array_get(secrets, at)) > secret.length)
        at++;
    if (secret.length >= SHORTEST_SECRET)
        json_array_insert_new(secrets, at, json_stringn(secret.data, secret.length));
}

static bool is_variable_name(const char *name)
{
    for (const char *at = name; *at; at++) {
        if (!isalnum((unsigned char)*at) && *at != '_')
            return false;
    }
    return name[0] && !isdigit((unsigned char)name[0]);
}

/* Some keys are valid names, but they are long and of mixed case. */
static bool may_be_a_key(const char *name)
{
    return strlen(name) >= 20 && strpbrk(name, "abcdefghijklmnopqrstuvwxyz") &&
           strpbrk(name, "0123456789");
}

bool secrets_read_variable(json_t *secrets, const char *name, struct buffer *value,
                           struct error *error)
{
    const char *found = is_variable_name(name) ? getenv(name) : NULL;
    if (!found && (!is_variable_name(name) || may_be_a_key(name)))
        return FAIL(error, "expected the name of an environment variable that is set, such as "
                           "OPENAI_API_KEY, and not the key itself");
    struct span secret = span_trimmed(span_of(found ? found : ""));
    if (secret.length == 0)
        return FAIL(error, "the environment variable %s is %s", name, found ? "empty" : "not set");
    for (size_t i = 0; i < secret.length; i++) {
        if (!isprint((unsigned char)secret.data[i]))
            return FAIL(error,
                        "the environment variable %s holds a line break or another character "
                        "that cannot go in a header",
                        name);
    }
    buffer_append(value, secret.data, secret.length);
    note(secrets, secret);
    return true;
}

bool secrets_expand(json_t *secrets, const char *text, struct buffer *out, struct error *error)
{
    for (const char *opening = strstr(text, "${"); opening; opening = strstr(text, "${")) {
        const char *closing = strchr(opening, '}');
        if (!closing)
            return FAIL(error, "a '${' has no closing '}'");
        buffer_append(out, text, (size_t)(opening - text));
        char *name = memory_checked(strndup(opening + 2, (size_t)(closing - opening - 2)));
        bool found = secrets_read_variable(secrets, name, out, error);
        free(name);
        if (!found)
            return false;
        text = closing + 1;
    }
    buffer_append_text(out, text);
    return true;
}

static bool is_reference(struct span value)
{
    return value.length > 3 && text_starts_with(value.data, "${") &&
           strcspn(value.data, "}") == value.length - 1;
}

/* A server may echo a part of a URL with its escapes decoded. */
static void mask_url_part(json_t *secrets, struct span part, struct buffer *out)
{
    if (part.length == 0 || is_reference(part) || span_equals(part, MASK)) {
        buffer_append(out, part.data, part.length);
        return;
    }
    char *decoded = memory_checked(curl_easy_unescape(NULL, part.data, (int)part.length, NULL));
    note(secrets, part);
    note(secrets, span_of(decoded));
    curl_free(decoded);
    buffer_append_text(out, MASK);
}

static const char *mask_user(json_t *secrets, const char *authority, struct buffer *out)
{
    /* The last '@' before the query, since a pasted password may hold a '/'. */
    const char *at = memrchr(authority, '@', strcspn(authority, "?"));
    if (!at || (at > authority && at[-1] == '/'))
        return authority;
    const char *colon = memchr(authority, ':', (size_t)(at - authority));
    const char *secret = colon ? colon + 1 : authority;
    buffer_append_text(out, colon ? "***:" : "");
    mask_url_part(secrets, (struct span){secret, (size_t)(at - secret)}, out);
    return at;
}

void secrets_mask_url(json_t *secrets, const char *url, struct buffer *out)
{
    const char *scheme_end = strstr(url, "://");
    const char *rest = scheme_end ? scheme_end + strlen("://") : url;
    buffer_append(out, url, (size_t)(rest - url));
    rest = mask_user(secrets, rest, out);
    buffer_append(out, rest, strcspn(rest, "?"));
    for (rest += strcspn(rest, "?"); *rest;) {
        size_t length = 1 + strcspn(rest + 1, "&");
        const char *equals = memchr(rest, '=', length);
        size_t shown = equals ? (size_t)(equals - rest) + 1 : 1;
        if (text_starts_with(rest + 1, "api-version=") || text_starts_with(rest + 1, "alt="))
            shown = length;
        buffer_append(out, rest, shown);
        mask_url_part(secrets, (struct span){rest + shown, length - shown}, out);
        rest += length;
    }
}

static bool is_sensitive(const char *name)
{
    static const char *const signs[] = {"auth",   "key",      "token",     "secret",
                                        "cookie", "password", "signature", "credential"};
    for (size_t i = 0; i < ARRAY_LENGTH(signs); i++) {
        if (strcasestr(name, signs[i]))
            return !strcasestr(name, "tokens");
    }
    return false;
}

/* In "Bearer abc" the secret is the last word, which a server may echo alone. */
static void mask_value(json_t *secrets, json_t *value)
{
    const char *text = json_string_value(value);
    const char *space = strrchr(text, ' ');
    const char *last_word = space ? space + 1 : text;
    if (is_reference(span_of(last_word)) && space == strchr(text, ' '))
        return;
    note(secrets, span_of(text));
    note(secrets, span_of(last_word));
    json_string_set(value, MASK);
}

void secrets_mask_fields(json_t *secrets, json_t *fields)
{
    const char *name = NULL;
    size_t index = 0;
    json_t *value = NULL;
    json_object_foreach (fields, name, value) {
        if (json_is_string(value) && is_sensitive(name))
            mask_value(secrets, value);
        else
            secrets_mask_fields(secrets, value);
    }
    json_array_foreach (fields, index, value)
        secrets_mask_fields(secrets, value);
}

void secrets_mask_text(const json_t *secrets, struct buffer *text)
{
    size_t i = 0;
    const json_t *secret = NULL;
    json_array_foreach (secrets, i, secret)
        text_replace(text, json_string_value(secret), MASK);
}
