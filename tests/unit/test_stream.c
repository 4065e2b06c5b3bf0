/* The stream reader against recorded shapes of answers, split at every byte. */
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "agent/llm/response_reader.h"
#include "common/json_fields.h"
#include "tests/unit/support.h"

enum {
    EVERY_BYTE = -1
};

/* A body, and when each of its bytes came. */
struct recording {
    struct buffer bytes;
    int64_t arrived_ms[16 * 1024];
};

static void append_write(struct recording *recording, const json_t *write)
{
    size_t start = recording->bytes.length;
    const json_t *piece = json_array_get(write, 1);
    for (const char *hex = field_text(piece, "hex"); *hex; hex += 2)
        buffer_append_byte(&recording->bytes, (char)strtol((char[]){hex[0], hex[1], 0}, NULL, 16));
    buffer_append(&recording->bytes, json_string_value(piece), json_string_length(piece));
    assert_true(recording->bytes.length <= ARRAY_LENGTH(recording->arrived_ms));
    for (size_t i = start; i < recording->bytes.length; i++)
        recording->arrived_ms[i] = json_integer_value(json_array_get(write, 0));
}

static void feed(struct response_reader *reader, const struct recording *recording, ptrdiff_t split)
{
    size_t start = 0;
    for (size_t end = 1; end <= recording->bytes.length; end++) {
        if (end < recording->bytes.length && split != EVERY_BYTE && (size_t)split != end &&
            recording->arrived_ms[end] == recording->arrived_ms[start])
            continue;
        /* A copy of its own, so that the sanitizer sees a read past the piece or after the call. */
        char *piece =
            memcpy(memory_new(end - start, 1), recording->bytes.data + start, end - start);
        response_reader_feed(reader, (struct span){piece, end - start},
                             recording->arrived_ms[start] * MILLISECOND_NS);
        free(piece);
        start = end;
    }
}

static struct record replay(const json_t *shape, const struct recording *recording, ptrdiff_t split)
{
    struct scanner scanner = {0};
    struct response_reader reader;
    struct buffer message = {0};
    struct record record;
    enum body_ending unfinished = field_is(shape, "end", "hang") ? BODY_TIMED_OUT : BODY_BROKEN;
    response_reader_init(&reader, dialect_named(field_text(shape, "api")), &scanner, true);
    response_reader_begin(&reader, field_integer(shape, "status"),
                          field_text(json_object_get(shape, "headers"), "Content-Type"));
    feed(&reader, recording, split);
    record_init(&record);
    record.http_status = field_integer(shape, "status");
    record_set_status(
        &record,
        response_reader_end(&reader, field_is(shape, "end", "finish") ? BODY_COMPLETE : unfinished,
                            &message));
    text_clean(record.error, sizeof record.error, buffer_text(&message));
    response_reader_write_record(&reader, 0, &record);
    buffer_fini(&message);
    response_reader_fini(&reader);
    scanner_fini(&scanner);
    return record;
}

static bool field_matches(const struct record *record, const struct record_field *field,
                          const json_t *want)
{
    if (field->kind == FIELD_TEXT)
        return text_equals(record_text(record, field), json_string_value(want));
    double scale = field->kind == FIELD_DURATION ? 1000 : 1;
    return (double)record_number(record, field) ==
           (json_is_null(want) ? UNKNOWN : json_number_value(want) * scale);
}

static void check_every_split(const char *name, const json_t *shape)
{
    struct recording *recording = memory_new(1, sizeof *recording);
    const json_t *expected = json_object_get(shape, "expect");
    for (size_t i = 0; i < json_array_size(json_object_get(shape, "writes")); i++)
        append_write(recording, json_array_get(json_object_get(shape, "writes"), i));
    for (ptrdiff_t split = EVERY_BYTE; split < (ptrdiff_t)recording->bytes.length; split++) {
        struct record record = replay(shape, recording, split);
        size_t checked = 0;
        for (const struct record_field *field = RECORD_FIELDS;
             field < RECORD_FIELDS + RECORD_FIELD_COUNT; field++) {
            const json_t *want = json_object_get(expected, field->exported);
            checked += want != NULL;
            if (want && !field_matches(&record, field, want))
                fail_msg("%s, split at %td: wrong %s (%s: %s)", name, split, field->exported,
                         record.status, record.error);
        }
        assert_int_equal(checked, json_object_size(expected));
        record_fini(&record);
    }
    buffer_fini(&recording->bytes);
    free(recording);
}

TEST(recorded_shapes_give_their_records_however_they_are_split)
{
    glob_t found;
    assert_int_equal(glob("streams/*.json", 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        json_t *shape = json_load_file(found.gl_pathv[i], JSON_ALLOW_NUL, NULL);
        assert_non_null(shape);
        check_every_split(found.gl_pathv[i], shape);
        json_decref(shape);
    }
    globfree(&found);
}

#define TOKEN(text) "{\"choices\":[{\"delta\":{\"content\":\"" text "\"}}]}"
#define FINISH "{\"choices\":[{\"finish_reason\":\"stop\"}]}"

TEST(framing_and_errors_follow_the_rules_beyond_the_recordings)
{
    static const struct {
        const char *name;
        const char *body;
        const char *expect;
    } cases[] = {
        {"a lone CR ends a line", "data: " TOKEN("a") "\r\rdata: " FINISH "\r\r",
         "{\"status\":\"ok\",\"chunks\":1}"},
        {"a byte-order mark, id and retry are skipped",
         "\xef\xbb\xbf"
         "data: " TOKEN("a") "\nid: 1\nretry: 5\n\ndata: [DONE]\n\n",
         "{\"status\":\"ok\",\"chunks\":1}"},
        {"a whole last event needs no terminator", "data: " TOKEN("a") "\n\ndata: " FINISH,
         "{\"status\":\"ok\"}"},
        {"half a last event is a cut", "data: " TOKEN("a") "\n\ndata: {\"choi",
         "{\"status\":\"truncated\"}"},
        {"text that looks like framing is text",
         "data: " TOKEN("\\n\\ndata: [DONE] \\\"error\\\":1") "\n\n",
         "{\"status\":\"truncated\",\"chunks\":1}"},
        {"content under logprobs is no token",
         "data: "
         "{\"choices\":[{\"logprobs\":{\"content\":[{\"text\":\"a\",\"logprob\":-Infinity}]}}]}"
         "\n\ndata: [DONE]\n\n",
         "{\"status\":\"empty\"}"},
        {"a null or empty error is none",
         "data: "
         "{\"error\":null,\"choices\":[{\"error\":\"\",\"delta\":{\"content\":\"a\"}}]}\n\ndata: "
         "[DONE]\n\n",
         "{\"status\":\"ok\"}"},
        {"an error after the finish still counts",
         "data: " TOKEN("a") "\n\ndata: " FINISH "\n\ndata: {\"error\":{\"message\":\"late\"}}\n\n",
         "{\"status\":\"stream_error\",\"error\":\"late\"}"},
        {"a garbled event spoils the answer",
         "data: " TOKEN("a") "\n\ndata: {\"cho\n\ndata: [DONE]\n\n", "{\"status\":\"malformed\"}"},
        {"another API's events are not this one's", "data: {\"type\":\"ping\"}\n\ndata: [DONE]\n\n",
         "{\"status\":\"malformed\"}"},
        {"ending while reasoning leaves no answer time",
         "data: " TOKEN("<think>hm") "\n\ndata: [DONE]\n\n",
         "{\"status\":\"ok\",\"ttft_ms\":7,\"ttfa_ms\":null}"},
        {"a lone surrogate is still a token", "data: " TOKEN("\\ud83d") "\n\ndata: [DONE]\n\n",
         "{\"status\":\"ok\",\"chunks\":1}"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        json_t *shape =
            json_pack("{ss si s{ss} s[[is]] ss so}", "api", "chat", "status", 200, "headers",
                      "Content-Type", "text/event-stream", "writes", 7, cases[i].body, "end",
                      "finish", "expect", json_loads(cases[i].expect, 0, NULL));
        assert_non_null(shape);
        check_every_split(cases[i].name, shape);
        json_decref(shape);
    }
}

TEST(a_line_that_never_ends_is_given_up_in_bounded_memory)
{
    static char piece[64 * 1024];
    memset(piece, 'x', sizeof piece);
    struct scanner scanner = {0};
    struct response_reader reader;
    response_reader_init(&reader, dialect_named("chat"), &scanner, false);
    response_reader_begin(&reader, 200, "text/event-stream");
    response_reader_feed(&reader, span_of("data: " TOKEN("a") "\n\ndata: "), 1);
    size_t fed = 0;
    while (fed <= MAX_EVENT_BYTES &&
           response_reader_feed(&reader, (struct span){piece, sizeof piece}, 2) != READER_GIVES_UP)
        fed += sizeof piece;
    assert_in_range(fed, MAX_EVENT_BYTES - sizeof piece, MAX_EVENT_BYTES);
    response_reader_fini(&reader);
    scanner_fini(&scanner);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(recorded_shapes_give_their_records_however_they_are_split),
        cmocka_unit_test(framing_and_errors_follow_the_rules_beyond_the_recordings),
        cmocka_unit_test(a_line_that_never_ends_is_given_up_in_bounded_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
