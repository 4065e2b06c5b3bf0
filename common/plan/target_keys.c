#include "common/plan/target_keys.h"

#include <ctype.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "common/json_fields.h"
#include "common/memory.h"
#include "common/text.h"

enum {
    SHORTEST_SECRET_BYTES = 4, /* masking less would garble messages, and protect nothing */
    MAX_AWS_FIELDS = 8,
};

/* It never changes once it is in a history. */
struct key_version {
    json_t *keys;
    json_t *secrets;
    size_t shortest_secret_bytes; /* of this version and all earlier ones */
    struct key_version *earlier;
};

struct key_history {
    struct key_version *_Atomic latest;
    json_t *all_secrets;
};

static bool check_text(const json_t *value, struct error *error)
{
    const char *text = json_string_value(value);
    size_t length = json_string_length(value);
    if (!text)
        return FAIL(error, "a key must be a text");
    if (length > MAX_KEY_BYTES)
        return FAIL(error, "the key is longer than the limit of %d KiB", MAX_KEY_BYTES >> 10);
    for (size_t i = 0; i < length; i++) {
        if (!isprint((unsigned char)text[i]))
            return FAIL(
                error,
                "the key holds a line break or another character that cannot go in a header");
    }
    return true;
}

bool target_keys_check(const json_t *keys, struct error *error)
{
    json_t *aws = json_object_get(keys, "aws");
    bool has_aws = json_object_size(aws) > 0 && json_object_size(aws) <= MAX_AWS_FIELDS;
    if (json_object_size(keys) != 1 || (!has_aws && !field_text(keys, "key")[0]))
        return FAIL(error, "expected either `key`, a text, or `aws`, an object of texts");
    if (!has_aws)
        return check_text(json_object_get(keys, "key"), error);
    if (!field_text(aws, "access_key_id")[0] || !field_text(aws, "secret_access_key")[0])
        return FAIL(error, "`aws` needs `access_key_id` and `secret_access_key`");
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (aws, name, value) {
        if (!check_text(value, error))
            return false;
    }
    return true;
}

struct key_history *key_history_new(const struct target *target)
{
    struct key_history *history = memory_new(1, sizeof *history);
    history->all_secrets =
        json_is_array(target->secrets) ? json_deep_copy(target->secrets) : json_array();
    return history;
}

void key_history_free(struct key_history *history)
{
    if (!history)
        return;
    struct key_version *earlier = NULL;
    for (struct key_version *version = history->latest; version; version = earlier) {
        earlier = version->earlier;
        json_decref(version->keys);
        json_decref(version->secrets);
        free(version);
    }
    json_decref(history->all_secrets);
    free(history);
}

/* Longest first, so that a secret that holds another is masked whole. Takes over the secret. */
static void insert_by_length(json_t *secrets, json_t *secret)
{
    size_t at = 0;
    while (json_string_length(json_array_get(secrets, at)) > json_string_length(secret))
        at++;
    json_array_insert_new(secrets, at, secret);
}

/* Also adds it with its slashes escaped, which is how some servers write it in JSON. */
static void add_secret(struct key_version *version, const json_t *secret)
{
    size_t length = json_string_length(secret);
    if (length < SHORTEST_SECRET_BYTES)
        return;
    struct buffer escaped = {0};
    buffer_append_text(&escaped, json_string_value(secret));
    text_replace(&escaped, "/", "\\/");
    insert_by_length(version->secrets, json_deep_copy(secret));
    if (escaped.length != length)
        insert_by_length(version->secrets, json_string(escaped.data));
    if (length < version->shortest_secret_bytes)
        version->shortest_secret_bytes = length;
    buffer_fini(&escaped);
}

void key_history_add(struct key_history *history, const json_t *keys)
{
    struct key_version *earlier = history->latest;
    if (earlier && json_equal(earlier->keys, keys))
        return;
    struct key_version *version = memory_new(1, sizeof *version);
    *version = (struct key_version){
        .keys = json_deep_copy(keys),
        .secrets = json_array(),
        .shortest_secret_bytes = earlier ? earlier->shortest_secret_bytes : SIZE_MAX,
        .earlier = earlier,
    };
    add_secret(version, json_object_get(keys, "key"));
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (json_object_get(keys, "aws"), name, value)
        add_secret(version, value);
    json_array_extend(history->all_secrets, version->secrets);
    history->latest = version;
}

static const struct key_version *latest_of(const struct target *target)
{
    return target->key_history ? target->key_history->latest : NULL;
}

struct current_keys target_current_keys(const struct target *target)
{
    const struct key_version *version = latest_of(target);
    if (!version)
        return (struct current_keys){.key = target->key};
    return (struct current_keys){
        .key = field_text(version->keys, "key"),
        .aws = json_object_get(version->keys, "aws"),
    };
}

static void mask_each(const json_t *secrets, struct buffer *text)
{
    size_t i = 0;
    const json_t *secret = NULL;
    json_array_foreach (secrets, i, secret) {
        size_t length = json_string_length(secret);
        if (length > 0 && length <= text->length && json_string_value(secret)[0])
            text_replace(text, json_string_value(secret), "***");
    }
}

/* A model's name is masked for each request. It is shorter than most keys, so that costs no more
 * after a week of them. */
void target_mask_secrets(const struct target *target, struct buffer *text)
{
    mask_each(target->secrets, text);
    for (const struct key_version *version = latest_of(target);
         version && version->shortest_secret_bytes <= text->length; version = version->earlier)
        mask_each(version->secrets, text);
}

const json_t *target_all_secrets(const struct target *target)
{
    return target->key_history ? target->key_history->all_secrets : target->secrets;
}
