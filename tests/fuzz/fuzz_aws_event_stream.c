/* A body in AWS's binary framing. The first byte chooses where the rest is split, which must not
 * change the events. The second says whether to set the checksums right first, since a fuzzer
 * would hardly ever get past them. */
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "agent/stream/aws_event_stream.h"
#include "common/memory.h"
#include "tests/fuzz/target.h"

enum {
    PRELUDE_BYTES = 12,
    CHECKSUM_BYTES = 4,
};

static void end_with_checksum(unsigned char *bytes, size_t length)
{
    uLong checksum = crc32_z(0, bytes, length - CHECKSUM_BYTES);
    for (size_t i = 0; i < CHECKSUM_BYTES; i++)
        bytes[length - 1 - i] = (unsigned char)(checksum >> (8 * i));
}

static void mend_checksums(unsigned char *bytes, size_t left)
{
    while (left >= PRELUDE_BYTES) {
        size_t length = 0;
        for (size_t i = 0; i < 4; i++)
            length = length << 8 | bytes[i];
        end_with_checksum(bytes, PRELUDE_BYTES);
        if (length < PRELUDE_BYTES + CHECKSUM_BYTES || length > left)
            return;
        end_with_checksum(bytes, length);
        bytes += length;
        left -= length;
    }
}

static struct buffer list_events(struct span body, size_t piece_bytes)
{
    struct aws_event_stream stream = {0};
    struct buffer list = {0};
    while (body.length > 0) {
        size_t length = body.length < piece_bytes ? body.length : piece_bytes;
        char *copy = memcpy(memory_new(length, 1), body.data, length);
        struct span piece = {copy, length};
        struct event event;
        while (aws_event_stream_take(&stream, &piece, &event)) {
            buffer_format(&list, "%d %zu %zu", event.kind, event.data.length,
                          event.error_name.length);
            buffer_append(&list, event.data.data, event.data.length);
            if (event.kind == EVENT_ERROR)
                buffer_append(&list, event.error_name.data, event.error_name.length);
        }
        if (piece.length > 0 || stream.partial.length > MAX_EVENT_BYTES)
            abort();
        free(copy);
        body = span_after(body, length);
    }
    aws_event_stream_fini(&stream);
    return list;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 3)
        return 0;
    struct buffer body = {0};
    buffer_append(&body, data + 2, size - 2);
    if (data[1] > 0)
        mend_checksums((unsigned char *)body.data, body.length);
    struct buffer whole = list_events(buffer_span(&body), size);
    struct buffer split = list_events(buffer_span(&body), 1 + (size_t)data[0]);
    if (whole.length != split.length ||
        memcmp(buffer_text(&whole), buffer_text(&split), whole.length) != 0)
        abort();
    buffer_fini(&whole);
    buffer_fini(&split);
    buffer_fini(&body);
    return 0;
}
