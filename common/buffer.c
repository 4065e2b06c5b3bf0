#include "common/buffer.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"

static inline void make_room(struct buffer *buffer, size_t more_bytes)
{
    size_t needed = buffer->length + more_bytes + 1;
    if (!buffer->data || needed > buffer->capacity)
        buffer->data = memory_grow(buffer->data, &buffer->capacity, needed, 1);
}

void buffer_reserve(struct buffer *buffer, size_t more_bytes)
{
    make_room(buffer, more_bytes);
    buffer->data[buffer->length] = '\0';
}

void buffer_append(struct buffer *buffer, const void *bytes, size_t length)
{
    make_room(buffer, length);
    if (length > 0)
        memcpy(buffer->data + buffer->length, bytes, length);
    buffer->length += length;
    buffer->data[buffer->length] = '\0';
}

void buffer_append_text(struct buffer *buffer, const char *text)
{
    buffer_append(buffer, text, strlen(text));
}

void buffer_append_byte(struct buffer *buffer, char byte)
{
    make_room(buffer, 1);
    buffer->data[buffer->length++] = byte;
    buffer->data[buffer->length] = '\0';
}

void buffer_format(struct buffer *buffer, const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    buffer_append(buffer, memory_checked(length < 0 ? NULL : text), (size_t)length);
    free(text);
}

void buffer_append_varint(struct buffer *buffer, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        buffer_append_byte(buffer, (char)(0x80 | (value & 0x7f)));
    buffer_append_byte(buffer, (char)value);
}

const char *buffer_text(const struct buffer *buffer)
{
    return buffer->data ? buffer->data : "";
}

struct span buffer_span(const struct buffer *buffer)
{
    return (struct span){buffer_text(buffer), buffer->length};
}

void buffer_drop_front(struct buffer *buffer, size_t length)
{
    if (length == 0)
        return;
    buffer->length -= length;
    memmove(buffer->data, buffer->data + length, buffer->length + 1);
}

void buffer_clear(struct buffer *buffer)
{
    buffer->length = 0;
    if (buffer->data)
        buffer->data[0] = '\0';
}

void buffer_fini(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}

struct span span_of(const char *text)
{
    return (struct span){text, strlen(text)};
}

struct span span_trimmed(struct span span)
{
    while (span.length > 0 && isspace((unsigned char)span.data[0]))
        span = span_after(span, 1);
    while (span.length > 0 && isspace((unsigned char)span.data[span.length - 1]))
        span.length--;
    return span;
}

/* It runs several times for each token, on short words that mostly differ at once. */
bool span_equals(struct span span, const char *text)
{
    for (size_t i = 0; i < span.length; i++) {
        if (text[i] != span.data[i] || text[i] == '\0')
            return false;
    }
    return text[span.length] == '\0';
}

bool span_take_varint(struct span *span, uint64_t *value)
{
    *value = 0;
    for (unsigned shift = 0; shift < 64 && span->length > 0; shift += 7) {
        unsigned char byte = (unsigned char)span->data[0];
        *span = span_after(*span, 1);
        *value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}
