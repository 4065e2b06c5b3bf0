#include "agent/stream/aws_event_stream.h"

#include <zlib.h>

#include "common/memory.h"

enum {
    LENGTH_BYTES = 4,
    CHECKSUM_BYTES = 4,
    PRELUDE_BYTES = 2 * LENGTH_BYTES + CHECKSUM_BYTES,
    TYPE_BYTE_ARRAY = 6,
    TYPE_STRING = 7,
};

struct header {
    struct span name;
    struct span value;
};

/* The values of the headers that say what a message is; each may be empty. */
struct description {
    struct span message_type;
    struct span error_name;
    struct span error_message;
};

static size_t read_big_endian(const char *bytes, size_t count)
{
    size_t number = 0;
    for (size_t i = 0; i < count; i++)
        number = number << 8 | (unsigned char)bytes[i];
    return number;
}

static bool ends_with_its_checksum(const char *bytes, size_t length)
{
    size_t checked = length - CHECKSUM_BYTES;
    return crc32_z(0, (const Bytef *)bytes, checked) ==
           read_big_endian(bytes + checked, CHECKSUM_BYTES);
}

static bool take_bytes(struct span *bytes, size_t count, struct span *taken)
{
    if (count > bytes->length)
        return false;
    *taken = (struct span){bytes->data, count};
    *bytes = span_after(*bytes, count);
    return true;
}

static bool take_counted_bytes(struct span *bytes, size_t count_bytes, struct span *taken)
{
    struct span count;
    return take_bytes(bytes, count_bytes, &count) &&
           take_bytes(bytes, read_big_endian(count.data, count_bytes), taken);
}

static bool take_header(struct span *headers, struct header *header)
{
    /* By type: true, false, four sizes of integer, two that are counted, a time and a UUID. */
    static const size_t value_bytes[] = {0, 0, 1, 2, 4, 8, 0, 0, 8, 16};
    struct span type_byte;
    if (!take_counted_bytes(headers, 1, &header->name) || !take_bytes(headers, 1, &type_byte))
        return false;
    size_t type = read_big_endian(type_byte.data, 1);
    if (type == TYPE_BYTE_ARRAY || type == TYPE_STRING)
        return take_counted_bytes(headers, 2, &header->value);
    return type < ARRAY_LENGTH(value_bytes) &&
           take_bytes(headers, value_bytes[type], &header->value);
}

static bool read_headers(struct span headers, struct description *description)
{
    *description = (struct description){span_of(""), span_of(""), span_of("")};
    while (headers.length > 0) {
        struct header header;
        if (!take_header(&headers, &header))
            return false;
        if (span_equals(header.name, ":message-type"))
            description->message_type = header.value;
        else if (span_equals(header.name, ":exception-type") ||
                 span_equals(header.name, ":error-code"))
            description->error_name = header.value;
        else if (span_equals(header.name, ":error-message"))
            description->error_message = header.value;
    }
    return true;
}

static struct event unreadable(struct aws_event_stream *stream, const char *why)
{
    stream->is_unreadable = true;
    return (struct event){.kind = EVENT_UNREADABLE, .data = span_of(why)};
}

static struct event read_message(struct aws_event_stream *stream, struct span message)
{
    if (!ends_with_its_checksum(message.data, message.length))
        return unreadable(stream, "an event with a wrong checksum");
    struct span rest = {message.data + PRELUDE_BYTES,
                        message.length - PRELUDE_BYTES - CHECKSUM_BYTES};
    struct span headers;
    struct description description;
    if (!take_bytes(&rest, read_big_endian(message.data + LENGTH_BYTES, LENGTH_BYTES), &headers) ||
        !read_headers(headers, &description))
        return unreadable(stream, "an event with damaged headers");
    if (span_equals(description.message_type, "exception"))
        return (struct event){EVENT_ERROR, rest, description.error_name};
    if (span_equals(description.message_type, "error"))
        return (struct event){EVENT_ERROR, description.error_message, description.error_name};
    return (struct event){.kind = EVENT_DATA, .data = rest};
}

/* Gives what is wrong with it, or NULL. */
static const char *read_prelude(struct aws_event_stream *stream, const char *prelude)
{
    size_t message_bytes = read_big_endian(prelude, LENGTH_BYTES);
    if (!ends_with_its_checksum(prelude, PRELUDE_BYTES))
        return "an event whose length has a wrong checksum";
    if (message_bytes > MAX_EVENT_BYTES)
        return OVERSIZED_EVENT;
    if (message_bytes < PRELUDE_BYTES + CHECKSUM_BYTES)
        return "an event that is too short to be one";
    stream->message_bytes = message_bytes;
    return NULL;
}

/* The message's first `count` bytes, or NULL if they have not all come. While nothing has had to
 * be kept, they are left in `bytes`. */
static const char *gather(struct aws_event_stream *stream, struct span *bytes, size_t count)
{
    struct buffer *partial = &stream->partial;
    if (partial->length == 0 && bytes->length >= count)
        return bytes->data;
    size_t missing = count - partial->length;
    size_t taken = bytes->length < missing ? bytes->length : missing;
    buffer_append(partial, bytes->data, taken);
    *bytes = span_after(*bytes, taken);
    return taken == missing ? partial->data : NULL;
}

bool aws_event_stream_take(struct aws_event_stream *stream, struct span *bytes, struct event *event)
{
    if (stream->is_unreadable) {
        *bytes = span_after(*bytes, bytes->length);
        return false;
    }
    if (stream->message_bytes == 0) {
        if (stream->partial.length >= PRELUDE_BYTES)
            buffer_clear(&stream->partial);
        const char *prelude = gather(stream, bytes, PRELUDE_BYTES);
        if (!prelude)
            return false;
        const char *problem = read_prelude(stream, prelude);
        if (problem) {
            *event = unreadable(stream, problem);
            return true;
        }
    }
    struct span message = {gather(stream, bytes, stream->message_bytes), stream->message_bytes};
    if (!message.data)
        return false;
    if (stream->partial.length == 0)
        *bytes = span_after(*bytes, message.length);
    stream->message_bytes = 0;
    *event = read_message(stream, message);
    return true;
}

void aws_event_stream_fini(struct aws_event_stream *stream)
{
    buffer_fini(&stream->partial);
}
