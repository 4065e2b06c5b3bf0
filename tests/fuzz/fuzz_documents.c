/* An answer with embeddings or a ranking. The first two bytes choose which, and where the rest is
 * split, which must not change the result. */
#include <stdlib.h>

#include "agent/llm/document_reader.h"
#include "tests/fuzz/target.h"

/* Appends the status and any message. */
static void read_in_pieces(const char *api, struct span body, size_t piece_bytes,
                           struct buffer *outcome)
{
    struct scanner scanner = {0};
    struct response_stats stats;
    response_stats_init(&stats, &scanner, false);
    struct document_reader *reader = document_reader_new(dialect_named(api), 2, NULL, &stats);
    while (body.length > 0) {
        struct span piece = {body.data, body.length < piece_bytes ? body.length : piece_bytes};
        document_reader_feed(reader, piece, 1000);
        body = span_after(body, piece.length);
    }
    enum request_status status = document_reader_end(reader, BODY_COMPLETE, outcome);
    buffer_append_text(outcome, REQUEST_STATUS_NAMES[status]);
    document_reader_free(reader);
    response_stats_fini(&stats);
    scanner_fini(&scanner);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;
    const char *api = data[0] % 2 == 0 ? "embeddings" : "rerank";
    struct span body = {(const char *)data + 2, size - 2};
    struct buffer whole = {0};
    struct buffer split = {0};
    read_in_pieces(api, body, size, &whole);
    read_in_pieces(api, body, 1 + (size_t)data[1], &split);
    if (!text_equals(whole.data, split.data))
        abort();
    buffer_fini(&whole);
    buffer_fini(&split);
    return 0;
}
