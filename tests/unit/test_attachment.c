/* An attachment's prompts and its trace, from one end of the wire to the other. */
#include <string.h>

#include "common/json_fields.h"
#include "common/memory.h"
#include "common/plan/attachment.h"
#include "tests/unit/support.h"

#define OPENING "{\"turns\":[[{\"role\":\"user\",\"content\":"

/* As 0.1.0 writes and reads them. */
static const struct {
    const char *line;
    size_t turns;
} PROMPTS[] = {
    {OPENING "\"plain, ¿no?\"}]]}", 1},
    {OPENING "\"\"}]]}", 1},
    {OPENING "\"say \\\"hi\\\"\\n\\\\\"}]]}", 1},
    {OPENING "\"a\"}],[{\"role\":\"user\",\"content\":\"b\"}]]}", 2},
    {OPENING "\"a\"}]],\"output_tokens\":[7],\"history\":3}", 1},
    {OPENING "[{\"type\":\"text\",\"text\":\"a\"}]}]]}", 1},
    {"{\"system\":\"s\",\"turns\":[[{\"role\":\"user\",\"content\":\"a\"}]]}", 1},
};

static void add_line(struct attachment *attachment, struct buffer *wire, const char *line)
{
    json_t *prompt = json_loads(line, 0, NULL);
    attachment_add_prompt(attachment, prompt);
    json_decref(prompt);
    buffer_format(wire, "%s\n", line);
}

/* Each of PROMPTS, and after each a long one. */
static struct attachment *make_prompts(struct buffer *wire)
{
    struct attachment *attachment = attachment_new(ATTACHMENT_PROMPTS);
    for (size_t i = 0; i < ARRAY_LENGTH(PROMPTS); i++) {
        struct buffer long_line = {0};
        buffer_format(&long_line, OPENING "\"%3000zu\"}]]}", i);
        add_line(attachment, wire, PROMPTS[i].line);
        add_line(attachment, wire, long_line.data);
        buffer_fini(&long_line);
    }
    return attachment;
}

static void send_in_chunks(const struct attachment *sent, size_t chunk_bytes,
                           struct attachment *received, const struct buffer *expected_wire)
{
    struct attachment_cursor cursor = {0};
    struct buffer wire = {0};
    struct error error;
    for (size_t before = SIZE_MAX; before != wire.length;) {
        before = wire.length;
        attachment_next_chunk(sent, &cursor, chunk_bytes, &wire);
        assert_true(wire.length - before <= chunk_bytes);
        assert_true(attachment_receive(received, span_after(buffer_span(&wire), before), &error));
    }
    assert_string_equal(wire.data, expected_wire->data);
    assert_int_equal(attachment_wire_bytes(sent), wire.length);
    assert_int_equal(attachment_checksum(sent), attachment_checksum(received));
    assert_false(attachment_is_cut_short(received));
    buffer_fini(&wire);
}

static void assert_holds_prompts(const struct attachment *attachment, const struct buffer *wire)
{
    struct buffer lines = {0};
    for (size_t i = 0; i < attachment_prompt_count(attachment); i++) {
        json_t *prompt = attachment_prompt(attachment, i);
        assert_true(buffer_append_json(&lines, prompt));
        buffer_append_byte(&lines, '\n');
        json_decref(prompt);
        assert_int_equal(attachment_turn_count(attachment, i), i % 2 ? 1 : PROMPTS[i / 2].turns);
    }
    assert_string_equal(buffer_text(&lines), wire->data);
    buffer_fini(&lines);
}

TEST(prompts_cross_as_json_lines_in_chunks_of_any_size)
{
    struct buffer wire = {0};
    struct attachment *sent = make_prompts(&wire);
    assert_holds_prompts(sent, &wire);
    for (size_t chunk_bytes = 1; chunk_bytes < 2 * wire.length;
         chunk_bytes += 1 + chunk_bytes / 9) {
        struct attachment *received = attachment_new(ATTACHMENT_PROMPTS);
        send_in_chunks(sent, chunk_bytes, received, &wire);
        assert_holds_prompts(received, &wire);
        attachment_release(received);
    }
    attachment_release(sent);
    buffer_fini(&wire);
}

TEST(a_trace_crosses_as_it_is)
{
    struct buffer packed = {0};
    struct buffer wire = {0};
    buffer_append_text(&packed, "any\nbytes");
    buffer_append_text(&wire, packed.data);
    struct attachment *sent = attachment_of_trace(&packed);
    struct attachment *received = attachment_new(ATTACHMENT_TRACE);
    send_in_chunks(sent, 4, received, &wire);
    assert_true(span_equals(attachment_trace(received), wire.data));
    attachment_release(sent);
    attachment_release(received);
    buffer_fini(&wire);
}

TEST(a_damaged_prompt_is_refused_as_it_arrives)
{
    static const char *const lines[] = {
        "\n",
        OPENING "\"}]]}\n",
        OPENING "\"a\"b\"}]]}\n",
        OPENING "\"a\\\"}]]}\n",
        OPENING "\"a\tb\"}]]}\n",
        OPENING "\"\xff\"}]]}\n",
        OPENING "\"\xed\xa0\x80\"}]]}\n",
    };
    for (size_t i = 0; i < ARRAY_LENGTH(lines); i++) {
        struct error error;
        struct attachment *received = attachment_new(ATTACHMENT_PROMPTS);
        struct span without_line_end = {lines[i], strlen(lines[i]) - 1};
        assert_true(attachment_receive(received, without_line_end, &error));
        assert_int_equal(attachment_is_cut_short(received), without_line_end.length > 0);
        assert_false(attachment_receive(received, span_of("\n"), &error));
        assert_contains(error.text, "damaged");
        attachment_release(received);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(prompts_cross_as_json_lines_in_chunks_of_any_size),
        cmocka_unit_test(a_trace_crosses_as_it_is),
        cmocka_unit_test(a_damaged_prompt_is_refused_as_it_arrives),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
