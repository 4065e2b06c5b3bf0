/* Bedrock's answers in its binary framing, split at every byte. */
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "agent/llm/response_reader.h"
#include "tests/unit/support.h"

#define START "{\"role\":\"assistant\",\"p\":\"abc\"}"
#define DELTA(delta) "{\"contentBlockIndex\":0,\"delta\":" delta "}"
#define TEXT(text) DELTA("{\"text\":\"" text "\"}")
#define STOP(reason) "{\"stopReason\":\"" reason "\"}"
#define METADATA(usage) "{\"metrics\":{\"latencyMs\":522},\"usage\":{" usage "}}"
#define USAGE METADATA("\"inputTokens\":13,\"outputTokens\":9,\"totalTokens\":22")
#define CALL(index, fields) "{\"contentBlockIndex\":" index ",\"start\":{\"toolUse\":{" fields "}}}"
#define ARGUMENTS(index, text)                                                                     \
    "{\"contentBlockIndex\":" index ",\"delta\":{\"toolUse\":{\"input\":\"" text "\"}}}"

static void append_big_endian(struct buffer *out, size_t number, int bytes)
{
    while (bytes-- > 0)
        buffer_append_byte(out, (char)(number >> (8 * bytes)));
}

static void append_checksum(struct buffer *out, size_t start)
{
    append_big_endian(out, crc32_z(0, (const Bytef *)out->data + start, out->length - start), 4);
}

static void append_prelude(struct buffer *out, size_t message_bytes, size_t header_bytes)
{
    size_t start = out->length;
    append_big_endian(out, message_bytes, 4);
    append_big_endian(out, header_bytes, 4);
    append_checksum(out, start);
}

static void append_message(struct buffer *out, struct span headers, const char *payload)
{
    size_t start = out->length;
    append_prelude(out, 16 + headers.length + strlen(payload), headers.length);
    buffer_append(out, headers.data, headers.length);
    buffer_append_text(out, payload);
    append_checksum(out, start);
}

static void append_header(struct buffer *headers, const char *name, const char *value)
{
    buffer_format(headers, "%c%s\7", (int)strlen(name), name);
    append_big_endian(headers, strlen(value), 2);
    buffer_append_text(headers, value);
}

/* An item is an event's payload, or an exception's type and then its payload. */
static struct buffer write_body(const char *const *items)
{
    struct buffer body = {0};
    for (; *items; items++) {
        struct buffer headers = {0};
        bool is_exception = (*items)[0] != '{';
        if (is_exception)
            append_header(&headers, ":exception-type", *items++);
        append_header(&headers, ":message-type", is_exception ? "exception" : "event");
        append_message(&body, buffer_span(&headers), *items);
        buffer_fini(&headers);
    }
    return body;
}

/* Each is a copy, so that the sanitizer sees a read past the piece or after the call. */
static void feed_copy(struct response_reader *reader, struct span piece)
{
    char *copy = memcpy(memory_new(piece.length + 1, 1), piece.data, piece.length);
    response_reader_feed(reader, (struct span){copy, piece.length}, MILLISECOND_NS);
    free(copy);
}

/* The answer in one line, from a first piece of `first_bytes` and then pieces of `piece_bytes`. */
static struct buffer describe(struct span body, size_t first_bytes, size_t piece_bytes)
{
    struct scanner scanner = {0};
    struct response_reader reader;
    struct buffer message = {0};
    struct buffer line = {0};
    struct record record;
    response_reader_init(&reader, dialect_named("bedrock"), &scanner, true);
    response_reader_begin(&reader, 200, "application/vnd.amazon.eventstream");
    for (size_t count = first_bytes; body.length > 0; count = piece_bytes) {
        count = count < body.length ? count : body.length;
        feed_copy(&reader, (struct span){body.data, count});
        body = span_after(body, count);
    }
    record_init(&record);
    record_set_status(&record, response_reader_end(&reader, BODY_COMPLETE, &message));
    response_reader_write_record(&reader, 0, &record);
    buffer_format(&line,
                  "%s%s '%s' chunks=%lld in=%lld cached=%lld written=%lld out=%lld by %s us=%lld "
                  "answer='%s' %s",
                  record.status, record.refused == 1 ? " refused" : "", record.finish_reason,
                  (long long)record.chunks, (long long)record.input_tokens,
                  (long long)record.cached_tokens, (long long)record.cache_write_tokens,
                  (long long)record.output_tokens, record.token_source,
                  (long long)record.server_processing_us, buffer_text(&reader.stats.answer),
                  buffer_text(&message));
    tool_calls_write(&reader.stats.calls, &scanner, "r", &line);
    record_fini(&record);
    buffer_fini(&message);
    response_reader_fini(&reader);
    scanner_fini(&scanner);
    return line;
}

/* Frees the body. */
static void check_every_split(struct buffer body, const char *start, const char *part)
{
    struct buffer bytewise = describe(buffer_span(&body), 1, 1);
    if (!text_starts_with(bytewise.data, start) || !strstr(bytewise.data, part))
        fail_msg("got %s\nwant %s ... %s", bytewise.data, start, part);
    for (size_t split = 1; split <= body.length; split++) {
        struct buffer line = describe(buffer_span(&body), split, SIZE_MAX);
        assert_string_equal(line.data, bytewise.data);
        buffer_fini(&line);
    }
    buffer_fini(&bytewise);
    buffer_fini(&body);
}

TEST(each_stream_gives_its_record)
{
    static const struct {
        const char *items[10];
        const char *start;
        const char *part;
    } cases[] = {
        {{START, TEXT(""), TEXT("By"), TEXT(" canal"), STOP("end_turn"), USAGE},
         "ok 'end_turn' chunks=2 in=13 cached=-1 written=-1 out=9 by usage us=522000",
         "answer='By canal'"},
        {{TEXT("a"), STOP("max_tokens"),
          METADATA("\"inputTokens\":900,\"outputTokens\":1,\"cacheReadInputTokens\":80,"
                   "\"cacheWriteInputTokens\":20,\"totalTokens\":1001")},
         "ok 'max_tokens' chunks=1 in=1000 cached=80 written=20 out=1 by usage",
         ""},
        {{DELTA("{\"reasoningContent\":{\"text\":\"Hm\"}}"),
          DELTA("{\"reasoningContent\":{\"signature\":\"c2ln\"}}"),
          DELTA("{\"reasoningContent\":{\"redactedContent\":\"c2ln\"}}"), TEXT("So"),
          STOP("end_turn"), USAGE},
         "ok 'end_turn' chunks=2",
         "answer='So'"},
        {{CALL("0", "\"name\":\"run\",\"toolUseId\":\"s\",\"type\":\"server_tool_use\""),
          ARGUMENTS("0", "{}"), DELTA("{\"toolResult\":[{\"text\":\"7\"}]}"),
          CALL("2", "\"name\":\"find\",\"toolUseId\":\"t1\""), ARGUMENTS("2", "{\\\"a\\\":"),
          ARGUMENTS("2", "1}"), STOP("tool_use"), USAGE},
         "ok 'tool_use' chunks=5",
         "answer='' [{\"id\":\"t1\",\"type\":\"function\",\"function\":{\"name\":\"find\","
         "\"arguments\":\"{\\\"a\\\":1}\"}}]"},
        {{START, TEXT("Sorry"), STOP("guardrail_intervened"), USAGE}, "ok refused", ""},
        {{START, TEXT(""), STOP("end_turn"), USAGE}, "empty 'end_turn' chunks=0", ""},
        {{TEXT("a"), STOP("malformed_tool_use"), USAGE}, "stream_error", "gave up"},
        {{"throttlingException", "{\"message\":\"Too many tokens\"}"},
         "stream_error",
         "throttlingException: Too many tokens"},
        {{START, TEXT("a"), "modelStreamErrorException", "{\"message\":\"Lost\"}", USAGE},
         "stream_error '' chunks=1 in=-1",
         "modelStreamErrorException: Lost"},
        {{START, TEXT("a")}, "truncated '' chunks=1", ""},
        {{START, TEXT("a"), USAGE}, "truncated '' chunks=1", ""},
        {{START, TEXT("a"), STOP("end_turn")},
         "ok 'end_turn' chunks=1 in=-1 cached=-1 written=-1 out=1 by chunks us=-1",
         ""},
        {{"{\"bytes\":\"e30=\"}"}, "malformed", "not an answer of the bedrock API"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
        check_every_split(write_body(cases[i].items), cases[i].start, cases[i].part);
}

TEST(an_answer_that_is_not_streamed_is_read_too)
{
    struct buffer body = {0};
    buffer_append_text(
        &body, "{\"metrics\":{\"latencyMs\":7},\"output\":{\"message\":{\"role\":\"assistant\","
               "\"content\":[{\"reasoningContent\":{\"reasoningText\":{\"text\":\"Hm\"}}},"
               "{\"text\":\"So\"},{\"toolUse\":{\"toolUseId\":\"t1\",\"name\":\"f\",\"input\":"
               "{\"a\":1}}}]}},\"stopReason\":\"tool_use\",\"usage\":{\"inputTokens\":3,"
               "\"outputTokens\":8}}");
    check_every_split(body,
                      "ok 'tool_use' chunks=1 in=3 cached=-1 written=-1 out=8 by usage us=7000 "
                      "answer='So'",
                      "{\"name\":\"f\",\"arguments\":\"{\\\"a\\\":1}\"}");
}

TEST(no_damaged_or_missing_byte_before_the_stop_gives_a_success)
{
    struct buffer body = write_body((const char *[]){TEXT("a"), STOP("end_turn"), NULL});
    for (size_t i = 0; i < body.length; i++) {
        struct buffer cut = describe((struct span){body.data, i}, SIZE_MAX, SIZE_MAX);
        body.data[i] ^= 0x10;
        struct buffer damaged = describe(buffer_span(&body), SIZE_MAX, SIZE_MAX);
        body.data[i] ^= 0x10;
        assert_false(text_starts_with(cut.data, "ok"));
        assert_true(text_starts_with(damaged.data, "malformed"));
        assert_true(i == 0 || strstr(damaged.data, "wrong checksum"));
        buffer_fini(&cut);
        buffer_fini(&damaged);
    }
    buffer_fini(&body);
}

TEST(lengths_that_cannot_be_are_refused_from_the_prelude_alone)
{
    struct buffer huge = {0};
    struct buffer tiny = {0};
    append_prelude(&huge, MAX_EVENT_BYTES + 1, 0);
    append_prelude(&tiny, 15, 0);
    check_every_split(huge, "malformed", "over 4 MiB");
    check_every_split(tiny, "malformed", "too short");
}

TEST(headers_of_every_type_are_passed_over_and_damaged_ones_refused)
{
    static const char every_type[] = "\1a\0\1b\1\1c\2x\1d\3xx\1e\4xxxx\1f\5xxxxxxxx\1g\6\0\1x"
                                     "\1h\10xxxxxxxx\1i\11xxxxxxxxxxxxxxxx";
    struct buffer headers = {0};
    struct buffer body = {0};
    buffer_append(&headers, every_type, sizeof every_type - 1);
    append_header(&headers, ":message-type", "error");
    append_header(&headers, ":error-code", "InternalFailure");
    append_header(&headers, ":error-message", "Try again");
    append_message(&body, buffer_span(&headers), "");
    check_every_split(body, "stream_error", "InternalFailure: Try again");
    buffer_fini(&headers);

    static const char *const damaged[] = {"\1a\12", "\1a\7\1\1x", "\11a", "\1a\5x"};
    for (size_t i = 0; i < ARRAY_LENGTH(damaged); i++) {
        body = (struct buffer){0};
        append_message(&body, span_of(damaged[i]), START);
        check_every_split(body, "malformed", "damaged headers");
    }
    body = (struct buffer){0};
    append_prelude(&body, 16, 1);
    append_checksum(&body, 0);
    check_every_split(body, "malformed", "damaged headers");
}

/* Each argument is a file of a recorded stream. Prints its line, which every split must give. */
static int describe_recordings(int count, char **paths)
{
    for (int i = 0; i < count; i++) {
        struct buffer body = {0};
        FILE *file = fopen(paths[i], "rb");
        assert_non_null(file);
        for (int byte = getc(file); byte != EOF; byte = getc(file))
            buffer_append_byte(&body, (char)byte);
        fclose(file);
        struct buffer line = describe(buffer_span(&body), SIZE_MAX, SIZE_MAX);
        check_every_split(body, line.data, "");
        printf("%.*s\n", (int)(strstr(line.data, " answer=") - line.data), line.data);
        buffer_fini(&line);
    }
    return 0;
}

/* The recordings are not in the repository, so tests/e2e/test_bedrock.py passes them. */
int main(int count, char **arguments)
{
    if (count > 1)
        return describe_recordings(count - 1, arguments + 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_stream_gives_its_record),
        cmocka_unit_test(an_answer_that_is_not_streamed_is_read_too),
        cmocka_unit_test(no_damaged_or_missing_byte_before_the_stop_gives_a_success),
        cmocka_unit_test(lengths_that_cannot_be_are_refused_from_the_prelude_alone),
        cmocka_unit_test(headers_of_every_type_are_passed_over_and_damaged_ones_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
