#include "coordinator/spec/secrets.h"

#include <ctype.h>
#include <curl/curl.h>
#include <openssl/evp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/json_fields.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/spec/keys.h"

/* Masking anything shorter would garble messages and protect nothing. */
enum {
    SHORTEST_SECRET = 4
};

static const char MASK[] = "***";
static const char SCHEME_CHARACTERS[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz-";

/* Longest first, so that a secret that holds another is masked whole. */
static void insert_by_length(json_t *secrets, struct span secret)
{
    size_t at = 0;
    while (json_string_length(json_array_get(secrets, at)) > secret.length)
        at++;
    if (secret.length >= SHORTEST_SECRET)
        json_array_insert_new(secrets, at, json_stringn(secret.data, secret.length));
}

/* Also adds it with its slashes escaped, which is how some servers write it in JSON. */
static void add_secret(json_t *secrets, struct span secret)
{
    struct buffer escaped = {0};
    buffer_append(&escaped, secret.data, secret.length);
    text_replace(&escaped, "/", "\\/");
    insert_by_length(secrets, secret);
    if (escaped.length != secret.length)
        insert_by_length(secrets, buffer_span(&escaped));
    buffer_fini(&escaped);
}

static bool is_variable_name(const char *name)
{
    for (const char *at = name; *at; at++) {
        if (!isalnum((unsigned char)*at) && *at != '_')
            return false;
    }
    return name[0] && !isdigit((unsigned char)name[0]);
}

/* Some API keys are valid names of variables, but unlike real names they are long and mixed. */
bool secrets_may_be_a_key(const char *name)
{
    return strlen(name) >= 20 && strpbrk(name, "abcdefghijklmnopqrstuvwxyz") &&
           strpbrk(name, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ");
}

bool secrets_is_safe_name(const char *name)
{
    return is_variable_name(name) && !secrets_may_be_a_key(name);
}

static struct variable look_up(struct secret_place place, const char *name, struct error *error)
{
    const struct document *document = place.document;
    if (document->look_up)
        return document->look_up(document->lookup_owner, place.target, place.key, name, error);
    const char *value = getenv(name);
    if (!value)
        error_set(error, "the environment variable %s is not set", name);
    return (struct variable){.value = value};
}

bool secrets_read_variable(struct secret_place place, const char *name, struct buffer *value,
                           struct error *error)
{
    struct variable variable =
        is_variable_name(name) ? look_up(place, name, error) : (struct variable){0};
    const char *found = variable.value;
    if (!found && !secrets_is_safe_name(name))
        return FAIL(error, "expected the name of an environment variable that is set, such as "
                           "OPENAI_API_KEY, and not the key itself");
    if (!found)
        return false;
    struct span secret = span_trimmed(span_of(found));
    if (secret.length == 0)
        return FAIL(error, "the environment variable %s is empty", name);
    for (size_t i = 0; i < secret.length; i++) {
        if (!isprint((unsigned char)secret.data[i]))
            return FAIL(error,
                        "the environment variable %s holds a line break or another character "
                        "that cannot go in a header",
                        name);
    }
    buffer_append(value, secret.data, secret.length);
    add_secret(variable.is_from_serve ? place.serve_secrets : place.secrets, secret);
    return true;
}

bool secrets_expand(struct secret_place place, const char *text, struct buffer *out,
                    struct error *error)
{
    for (const char *opening = strstr(text, "${"); opening; opening = strstr(text, "${")) {
        const char *closing = strchr(opening, '}');
        if (!closing)
            return FAIL(error, "a '${' has no closing '}'");
        buffer_append(out, text, (size_t)(opening - text));
        char *name = memory_checked(strndup(opening + 2, (size_t)(closing - opening - 2)));
        bool found = secrets_read_variable(place, name, out, error);
        free(name);
        if (!found)
            return false;
        text = closing + 1;
    }
    buffer_append_text(out, text);
    return true;
}

/* Whether the whole value is one "${VAR}". */
static bool is_variable_reference(struct span value)
{
    return value.length > 3 && text_starts_with(value.data, "${") &&
           strcspn(value.data, "}") == value.length - 1;
}

/* The part is a secret in its decoded form too, since a server may echo it that way. */
static void mask_url_part(json_t *secrets, struct span part, struct buffer *out)
{
    if (part.length == 0 || is_variable_reference(part) || span_equals(part, MASK)) {
        buffer_append(out, part.data, part.length);
        return;
    }
    char *decoded = memory_checked(curl_easy_unescape(NULL, part.data, (int)part.length, NULL));
    add_secret(secrets, part);
    add_secret(secrets, span_of(decoded));
    curl_free(decoded);
    buffer_append_text(out, MASK);
}

/* Adds them in base64, as they are sent in a Basic authorization header. */
static void add_basic_credentials(json_t *secrets, struct span user_and_password)
{
    char *plain = memory_checked(
        curl_easy_unescape(NULL, user_and_password.data, (int)user_and_password.length, NULL));
    unsigned char *encoded = memory_new(strlen(plain) / 3 * 4 + 5, 1);
    EVP_EncodeBlock(encoded, (const unsigned char *)plain, (int)strlen(plain));
    add_secret(secrets, span_of((const char *)encoded));
    free(encoded);
    curl_free(plain);
}

/* Appends any "user:password" masked, and returns the rest of the URL. */
static const char *mask_user(json_t *secrets, const char *authority, struct buffer *out)
{
    /* The last '@' before the query, since a pasted password may hold a '/'. But one in a model's
     * name, as Vertex AI has, is the path's. */
    size_t length = strcspn(authority, "?");
    const char *models = memmem(authority, length, "/models/", strlen("/models/"));
    const char *at = memrchr(authority, '@', models ? (size_t)(models - authority) : length);
    if (!at || at <= authority || at[-1] == '/')
        return authority;
    const char *colon = memchr(authority, ':', (size_t)(at - authority));
    const char *secret = colon ? colon + 1 : authority;
    if (!is_variable_reference((struct span){secret, (size_t)(at - secret)}))
        add_basic_credentials(secrets, (struct span){authority, (size_t)(at - authority)});
    buffer_append_text(out, colon ? "***:" : "");
    mask_url_part(secrets, (struct span){secret, (size_t)(at - secret)}, out);
    return at;
}

static bool is_sensitive_name(struct span name)
{
    static const char *const fragments[] = {"auth",   "key",      "token", "secret",
                                            "cookie", "password", "sig",   "credential"};
    char text[NAME_BYTES];
    snprintf(text, sizeof text, "%.*s", (int)name.length, name.data);
    if (strcasestr(text, "tokens") || strcasestr(text, "token_id") ||
        strcasecmp(text, "author") == 0)
        return false;
    for (size_t i = 0; i < ARRAY_LENGTH(fragments); i++) {
        if (strcasestr(text, fragments[i]))
            return true;
    }
    return false;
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
        size_t shown_bytes = equals ? (size_t)(equals - rest) + 1 : 1;
        if (text_starts_with(rest + 1, "api-version=") || text_starts_with(rest + 1, "alt="))
            shown_bytes = length;
        buffer_append(out, rest, shown_bytes);
        /* A short value such as "chat" is masked in the URL, but not wherever else it occurs. */
        bool may_be_secret =
            length - shown_bytes >= 16 || is_sensitive_name((struct span){rest, shown_bytes});
        mask_url_part(may_be_secret ? secrets : NULL,
                      (struct span){rest + shown_bytes, length - shown_bytes}, out);
        rest += length;
    }
}

/* In "Bearer abc" the secret is the last word, which a server may echo alone. */
static void mask_value(json_t *secrets, json_t *value)
{
    const char *text = json_string_value(value);
    const char *space = strrchr(text, ' ');
    const char *last_word = space ? space + 1 : text;
    bool has_at_most_a_scheme = !space || text + strspn(text, SCHEME_CHARACTERS) == space;
    if ((is_variable_reference(span_of(last_word)) && has_at_most_a_scheme) ||
        text_starts_with(text, "{{"))
        return;
    add_secret(secrets, span_of(text));
    add_secret(secrets, span_of(last_word));
    json_string_set(value, MASK);
}

static void mask_within(json_t *secrets, json_t *value, bool sensitive)
{
    const char *name = NULL;
    size_t index = 0;
    json_t *member = NULL;
    if (sensitive && json_is_string(value))
        mask_value(secrets, value);
    json_object_foreach (value, name, member) {
        bool is_secret = sensitive || is_sensitive_name(span_of(name));
        if (is_secret && json_is_integer(member))
            json_object_set_new(value, name, json_string(MASK));
        else
            mask_within(secrets, member, is_secret);
    }
    json_array_foreach (value, index, member)
        mask_within(secrets, member, sensitive);
}

void secrets_mask_fields(json_t *secrets, json_t *fields)
{
    mask_within(secrets, fields, false);
}

bool secrets_expand_fields(struct secret_place place, json_t *value, struct error *error)
{
    const char *name = NULL;
    size_t index = 0;
    json_t *member = NULL;
    bool valid = true;
    if (json_is_string(value) && is_variable_reference(span_of(json_string_value(value)))) {
        struct buffer text = {0};
        valid = secrets_expand(place, json_string_value(value), &text, error);
        json_string_set(value, buffer_text(&text));
        buffer_fini(&text);
    }
    json_object_foreach (value, name, member)
        valid = valid && secrets_expand_fields(place, member, error);
    json_array_foreach (value, index, member)
        valid = valid && secrets_expand_fields(place, member, error);
    return valid;
}

/* `value` is a URL, or a list of them. */
static bool urls_hold_secret(const json_t *value)
{
    json_t *secrets = json_array();
    struct buffer masked = {0};
    size_t count = json_is_array(value) ? json_array_size(value) : 1;
    for (size_t i = 0; i < count; i++) {
        const char *url =
            json_string_value(json_is_array(value) ? json_array_get(value, i) : value);
        secrets_mask_url(secrets, url ? url : "", &masked);
    }
    bool holds = json_array_size(secrets) > 0;
    json_decref(secrets);
    buffer_fini(&masked);
    return holds;
}

/* `value` is a mapping, or a text that holds one as JSON. */
static bool fields_hold_secret(const json_t *value)
{
    json_t *written = json_is_string(value) ? json_loads(json_string_value(value), 0, NULL)
                                            : json_deep_copy(value);
    json_t *masked = json_deep_copy(written);
    secrets_mask_fields(NULL, masked);
    bool holds = written && !json_equal(written, masked);
    json_decref(written);
    json_decref(masked);
    return holds;
}

const char *secrets_find_written(const json_t *target)
{
    for (enum spec_key key = FIRST_KEY; key < KEY_COUNT; key++) {
        const struct key_definition *definition = key_definition(key);
        if (definition->parent == KEY_TARGET && definition->type == TYPE_URL &&
            urls_hold_secret(json_object_get(target, definition->name)))
            return definition->name;
    }
    for (enum spec_key key = FIRST_KEY; key < KEY_COUNT; key++) {
        const struct key_definition *definition = key_definition(key);
        bool has_fields = definition->type == TYPE_HEADERS || definition->type == TYPE_JSON;
        if (definition->parent == KEY_TARGET && has_fields &&
            fields_hold_secret(json_object_get(target, definition->name)))
            return definition->name;
    }
    return NULL;
}

/* `value` is a URL, or a list of them. */
static void mask_urls(json_t *value)
{
    for (size_t i = 0; i < json_array_size(value); i++)
        mask_urls(json_array_get(value, i));
    if (!json_is_string(value))
        return;
    struct buffer masked = {0};
    secrets_mask_url(NULL, json_string_value(value), &masked);
    json_string_set(value, buffer_text(&masked));
    buffer_fini(&masked);
}

/* A text that holds a mapping as JSON is replaced by that mapping. */
static void mask_fields_of(json_t *target, const char *name)
{
    json_t *parsed = json_loads(field_text(target, name), 0, NULL);
    if (parsed)
        json_object_set_new(target, name, parsed);
    secrets_mask_fields(NULL, json_object_get(target, name));
}

void secrets_mask_target(json_t *target)
{
    for (enum spec_key key = FIRST_KEY; key < KEY_COUNT; key++) {
        const struct key_definition *definition = key_definition(key);
        if (definition->parent != KEY_TARGET || !field_is_set(target, definition->name))
            continue;
        if (definition->type == TYPE_URL)
            mask_urls(json_object_get(target, definition->name));
        else if (definition->type == TYPE_HEADERS || definition->type == TYPE_JSON)
            mask_fields_of(target, definition->name);
        else if (key == KEY_TARGET_API_KEY_COMMAND)
            field_set_text(target, definition->name, MASK);
    }
}

bool secrets_has_mask(const char *text)
{
    return strstr(text, MASK) != NULL;
}

const char *secrets_find_mask(const json_t *target)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach ((json_t *)target, key, value) {
        char *text = memory_checked(json_dumps(value, JSON_ENCODE_ANY));
        bool has_mask = secrets_has_mask(text);
        free(text);
        if (has_mask)
            return key;
    }
    return NULL;
}

void secrets_mask_text(const json_t *secrets, struct buffer *text)
{
    size_t i = 0;
    const json_t *secret = NULL;
    json_array_foreach (secrets, i, secret)
        text_replace(text, json_string_value(secret), MASK);
}
