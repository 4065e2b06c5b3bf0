/* The fast ways to write and count a prompt, against jansson and a plain count, on seeded text. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "agent/llm/request_body.h"
#include "agent/load/encoded_text.h"
#include "agent/load/least_tokens.h"
#include "agent/load/prompt.h"
#include "common/json_writer.h"
#include "tests/unit/support.h"

static const size_t BODY_FLAGS = JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15);

/* Each text uses only the first few kinds of piece, so that some have long plain runs. */
static json_t *random_string(struct random *random)
{
    static const char *const pieces[] = {
        "word", " ", "Z9", "...", "@[`{/:", "é", "—", "😀", "\n", "\"", "\\", "日本語", "{{prompt}}",
    };
    static const uint64_t most_pieces[] = {2, 20, 400};
    struct buffer text = {0};
    uint64_t kinds = 1 + random_below(random, ARRAY_LENGTH(pieces) + 1);
    for (uint64_t left = random_below(random, most_pieces[random_below(random, 3)]); left; left--) {
        uint64_t kind = random_below(random, kinds);
        if (kind < ARRAY_LENGTH(pieces))
            buffer_append_text(&text, pieces[kind]);
        else
            buffer_append_byte(&text, (char)random_below(random, 128));
    }
    json_t *string = json_stringn(buffer_text(&text), text.length);
    buffer_fini(&text);
    return string;
}

static struct span span_of_string(const json_t *string)
{
    return (struct span){json_string_value(string), json_string_length(string)};
}

static json_t *random_scalar(struct random *random)
{
    switch (random_below(random, 6)) {
    case 0:
        return json_integer((json_int_t)random_bits(random) / (1LL << random_below(random, 63)));
    case 1:
        return json_real(random_normal(random) * (random_below(random, 2) ? 1e30 : 0.1));
    case 2:
        return json_boolean(random_below(random, 2));
    case 3:
        return json_null();
    default:
        return random_string(random);
    }
}

static json_t *random_value(struct random *random, int depth)
{
    if (depth == 0 || random_below(random, 4) == 0)
        return random_scalar(random);
    json_t *value = random_below(random, 2) ? json_array() : json_object();
    for (uint64_t left = random_below(random, 4); left; left--) {
        json_t *key = random_string(random);
        json_t *item = random_value(random, depth - 1);
        if (json_is_array(value))
            json_array_append_new(value, item);
        else
            json_object_setn_new(value, json_string_value(key), json_string_length(key), item);
        json_decref(key);
    }
    return value;
}

/* Takes over both. */
static void check_is_dump_of(struct buffer got, json_t *value, uint64_t seed)
{
    char *want = json_dumps(value, BODY_FLAGS);
    if (!span_equals(buffer_span(&got), want))
        fail_msg("seed %d: got %s, want %s", (int)seed, buffer_text(&got), want);
    free(want);
    buffer_fini(&got);
    json_decref(value);
}

TEST(any_value_is_written_as_jansson_dumps_it)
{
    for (uint64_t seed = 0; seed < 1000; seed++) {
        struct random random = random_for(seed, RANDOM_OTHER, 0);
        json_t *value = random_value(&random, 3);
        assert_int_equal(json_writer_length(value),
                         json_dumpb(value, NULL, 0, JSON_COMPACT | JSON_ENCODE_ANY));
        struct buffer written = {0};
        json_writer_append(&written, value, span_of(""));
        check_is_dump_of(written, value, seed);
    }
}

static json_t *random_messages(struct random *random)
{
    static const char *const roles[] = {"system", "user", "assistant", "tool"};
    json_t *messages = json_array();
    for (uint64_t left = 1 + random_below(random, 5); left; left--) {
        json_t *content = random_string(random);
        if (random_below(random, 3) == 0)
            content = json_pack("[{ss so} {ss s{ss}} {ss so}]", "type", "text", "text", content,
                                "type", "image_url", "image_url", "url", "data:image/png;base64,AA",
                                "type", "text", "text", random_string(random));
        const char *role = roles[random_below(random, ARRAY_LENGTH(roles))];
        json_array_append_new(messages, dialect_new_message(role, content));
    }
    return messages;
}

/* The plain request's body, written from a copy that refers to its long texts. */
static struct buffer write_encoded(const struct llm_client *client, struct llm_request request,
                                   size_t *encoded_bytes)
{
    struct buffer encoded = {0};
    struct buffer system = {0};
    json_t *messages = json_deep_copy(request.messages);
    encoded_text_append(&system, &encoded, span_of(request.system));
    for (size_t i = 0; i < json_array_size(request.messages); i++)
        encoded_text_replace_in_message(&encoded, json_array_get(messages, i));
    assert_int_equal(json_writer_length(messages), json_writer_length(request.messages));
    request.system = buffer_text(&system);
    request.messages = messages;
    request.encoded = buffer_span(&encoded);
    struct buffer body = request_body_write(client, request);
    *encoded_bytes += encoded.length;
    json_decref(messages);
    buffer_fini(&system);
    buffer_fini(&encoded);
    return body;
}

static void check_dialect(const struct dialect *dialect)
{
    struct target target = {
        .body_template = json_pack("{ss ss}", "a", "<{{prompt}}|{{prompt}}>", "b", "{{messages}}"),
        .extra_body = json_pack("{s[sf]}", "extra", "\t", 0.1),
    };
    struct llm_client client = {.target = &target, .dialect = dialect};
    size_t encoded_bytes = 0;
    for (uint64_t seed = 0; seed < 100; seed++) {
        struct random random = random_for(seed, RANDOM_OTHER, 0);
        json_t *system = random_string(&random);
        struct llm_request request = {
            .model = "",
            .system = json_string_value(system),
            .messages = random_messages(&random),
            .caches_system = seed % 2,
            .caches_messages = seed % 3,
            .body_template = target.body_template,
        };
        struct buffer body = write_encoded(&client, request, &encoded_bytes);
        json_t *want = dialect_write_body(dialect, &request);
        json_object_update(want, target.extra_body);
        check_is_dump_of(body, want, seed);
        json_decref(request.messages);
        json_decref(system);
    }
    assert_true(encoded_bytes > 0);
    json_decref(target.body_template);
    json_decref(target.extra_body);
}

TEST(encoding_the_long_texts_first_changes_no_dialects_body)
{
    for (size_t i = 0; dialect_at(i); i++)
        check_dialect(dialect_at(i));
}

/* The header's rule, one character at a time. */
static int64_t plainly_counted_tokens(struct span text)
{
    int64_t tokens = 0;
    int64_t letters = 0;
    int64_t unspaced = 0;
    for (size_t i = 0; i <= text.length; i++) {
        unsigned char byte = i < text.length ? (unsigned char)text.data[i] : ' ';
        bool is_unspaced = byte >= 0xe0 && byte <= 0xed && byte != 0xe2;
        letters += isalnum(byte) || (byte >= 0xc3 && byte < 0xe0) || is_unspaced;
        unspaced += is_unspaced;
        if (byte > ' ')
            continue;
        tokens += greatest(letters > 0, unspaced / 6);
        letters = 0;
        unspaced = 0;
    }
    return tokens;
}

TEST(counting_in_blocks_gives_the_same_least_tokens)
{
    for (uint64_t seed = 0; seed < 3000; seed++) {
        struct random random = random_for(seed, RANDOM_OTHER, 0);
        json_t *string = random_string(&random);
        struct span text = span_of_string(string);
        if (least_tokens_of_text(text) != plainly_counted_tokens(text))
            fail_msg("seed %d: '%s' is miscounted", (int)seed, text.data);
        json_decref(string);
    }
}

TEST(random_words_need_no_escapes_and_count_as_one_token_each)
{
    struct random random = random_for(1, RANDOM_OTHER, 0);
    struct buffer words = {0};
    struct buffer encoded = {0};
    random_text_append(&words, &random, 10000);
    json_writer_encode(&encoded, buffer_span(&words));
    assert_string_equal(encoded.data, words.data);
    assert_int_equal(strlen(words.data), words.length);
    assert_int_equal(least_tokens_of_text(buffer_span(&words)), 10000);
    buffer_fini(&words);
    buffer_fini(&encoded);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_value_is_written_as_jansson_dumps_it),
        cmocka_unit_test(encoding_the_long_texts_first_changes_no_dialects_body),
        cmocka_unit_test(counting_in_blocks_gives_the_same_least_tokens),
        cmocka_unit_test(random_words_need_no_escapes_and_count_as_one_token_each),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
