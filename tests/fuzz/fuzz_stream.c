/* Bytes from a server. The first two choose the API and where the rest is split, which must not
 * change the result. */
#include <stdlib.h>

#include "agent/llm/response_reader.h"
#include "tests/fuzz/target.h"

static struct record read_in_pieces(const char *api, struct span body, size_t piece_bytes)
{
    struct scanner scanner = {0};
    struct response_reader reader;
    struct buffer message = {0};
    struct record record;
    response_reader_init(&reader, dialect_named(api), &scanner, true);
    response_reader_begin(&reader, 200, "text/event-stream");
    while (body.length > 0) {
        struct span piece = {body.data, body.length < piece_bytes ? body.length : piece_bytes};
        response_reader_feed(&reader, piece, 1000);
        body = span_after(body, piece.length);
    }
    record_init(&record);
    record_set_status(&record, response_reader_end(&reader, BODY_COMPLETE, &message));
    response_reader_write_record(&reader, 0, &record);
    record_fini(&record);
    buffer_fini(&message);
    response_reader_fini(&reader);
    scanner_fini(&scanner);
    return record;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;
    size_t api_count = 1;
    while (dialect_at(api_count))
        api_count++;
    const char *api = dialect_names()[data[0] % api_count];
    struct span body = {(const char *)data + 2, size - 2};
    struct record whole = read_in_pieces(api, body, size);
    struct record split = read_in_pieces(api, body, 1 + (size_t)data[1]);
    if (!text_equals(whole.status, split.status) || whole.chunks != split.chunks ||
        whole.output_tokens != split.output_tokens || whole.ttfa_us != split.ttfa_us)
        abort();
    return 0;
}
