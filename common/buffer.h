/* common/buffer.h: a growable array of bytes. A zeroed struct is an empty buffer.
 *
 * A NUL always follows the bytes, so a buffer of text is also a C string. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct buffer {
    char *data;
    size_t length;
    size_t capacity;
};

/* Bytes that someone else owns. */
struct span {
    const char *data;
    size_t length;
};

/* Makes room for that many more bytes and the NUL, so that appending them moves nothing. */
void buffer_reserve(struct buffer *buffer, size_t more_bytes);

void buffer_append(struct buffer *buffer, const void *bytes, size_t length);
void buffer_append_text(struct buffer *buffer, const char *text);
void buffer_append_byte(struct buffer *buffer, char byte);
void buffer_format(struct buffer *buffer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Seven bits a byte, low bits first. */
void buffer_append_varint(struct buffer *buffer, uint64_t value);

/* Never NULL. Both are valid until the buffer next changes. */
const char *buffer_text(const struct buffer *buffer);
struct span buffer_span(const struct buffer *buffer);

void buffer_drop_front(struct buffer *buffer, size_t length);
void buffer_clear(struct buffer *buffer); /* keeps the memory */
void buffer_fini(struct buffer *buffer);

static inline struct span span_after(struct span span, size_t skipped)
{
    return (struct span){span.data + skipped, span.length - skipped};
}

struct span span_of(const char *text);
struct span span_trimmed(struct span span);
bool span_equals(struct span span, const char *text);

/* Reads a varint off the front; false if the span ends inside one. */
bool span_take_varint(struct span *span, uint64_t *value);
