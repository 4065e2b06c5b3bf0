#include "common/json_writer.h"

#include <assert.h>
#include <stdio.h>

#include "common/byte_block.h"

/* A reference is this byte, then a start and a length, each in a fixed number of digits. */
enum {
    REFERENCE_MARK = 0xff,
    NUMBER_DIGITS = 10,
    DIGIT_BITS = 4,
    REFERENCE_BYTES = 1 + 2 * NUMBER_DIGITS,
};

static const char ZERO_DIGIT = 'A';

struct writer {
    struct buffer *out; /* NULL to only count */
    size_t length;
    struct span encoded;
    int real_digits;
};

static void put(struct writer *writer, const char *bytes, size_t length)
{
    writer->length += length;
    if (writer->out)
        buffer_append(writer->out, bytes, length);
}

static void put_byte(struct writer *writer, char byte)
{
    writer->length++;
    if (writer->out)
        buffer_append_byte(writer->out, byte);
}

static void format_number(char *digits, uint64_t number)
{
    for (int i = 0; i < NUMBER_DIGITS; i++)
        digits[i] = (char)(ZERO_DIGIT + (number >> (i * DIGIT_BITS)) % (1U << DIGIT_BITS));
}

static uint64_t parse_number(const char *digits)
{
    uint64_t number = 0;
    for (int i = 0; i < NUMBER_DIGITS; i++)
        number |= (uint64_t)(digits[i] - ZERO_DIGIT) << (i * DIGIT_BITS);
    return number;
}

void json_writer_refer(struct buffer *string, const struct buffer *encoded, size_t start)
{
    char reference[REFERENCE_BYTES] = {(char)REFERENCE_MARK};
    format_number(reference + 1, start);
    format_number(reference + 1 + NUMBER_DIGITS, encoded->length - start);
    buffer_append(string, reference, sizeof reference);
}

/* Gives the text after the reference. */
static struct span put_referred_text(struct writer *writer, struct span text)
{
    assert(text.length >= REFERENCE_BYTES);
    size_t start = parse_number(text.data + 1);
    size_t length = parse_number(text.data + 1 + NUMBER_DIGITS);
    writer->length += length;
    if (writer->out) {
        assert(start + length <= writer->encoded.length);
        buffer_append(writer->out, writer->encoded.data + start, length);
    }
    return span_after(text, REFERENCE_BYTES);
}

/* Gives the text after the byte. */
static struct span put_escaped_byte(struct writer *writer, struct span text)
{
    static const char letters[] = {['"'] = '"',  ['\\'] = '\\', ['\b'] = 'b', ['\f'] = 'f',
                                   ['\n'] = 'n', ['\r'] = 'r',  ['\t'] = 't'};
    unsigned char byte = (unsigned char)text.data[0];
    char escape[sizeof "\\u0000"] = {'\\', letters[byte]};
    int length = letters[byte] ? 2 : snprintf(escape, sizeof escape, "\\u%04X", byte);
    put(writer, escape, (size_t)length);
    return span_after(text, 1);
}

/* For one byte, or for a block of them. */
#define IS_SPECIAL(byte)                                                                           \
    (((byte) < ' ') | ((byte) == '"') | ((byte) == '\\') | ((byte) == REFERENCE_MARK))

/* How many of its first bytes stand for themselves. */
static size_t plain_length(struct span text)
{
    size_t length = 0;
    for (; length + sizeof(byte_block) <= text.length; length += sizeof(byte_block)) {
        byte_block block = byte_block_at(text.data + length);
        byte_mask special = IS_SPECIAL(block);
        if (byte_mask_has_any(special))
            return length + byte_mask_first(special);
    }
    while (length < text.length && !IS_SPECIAL((unsigned char)text.data[length]))
        length++;
    return length;
}

static void put_text(struct writer *writer, struct span text)
{
    for (;;) {
        size_t length = plain_length(text);
        put(writer, text.data, length);
        if (length == text.length)
            return;
        text = span_after(text, length);
        bool is_reference = (unsigned char)text.data[0] == REFERENCE_MARK;
        text = is_reference ? put_referred_text(writer, text) : put_escaped_byte(writer, text);
    }
}

static void put_string(struct writer *writer, struct span text)
{
    put_byte(writer, '"');
    put_text(writer, text);
    put_byte(writer, '"');
}

static void put_value(struct writer *writer, const json_t *value);

static void put_array(struct writer *writer, const json_t *array)
{
    put_byte(writer, '[');
    for (size_t i = 0; i < json_array_size(array); i++) {
        if (i > 0)
            put_byte(writer, ',');
        put_value(writer, json_array_get(array, i));
    }
    put_byte(writer, ']');
}

/* jansson's iterators change nothing, but take no const. */
static void put_object(struct writer *writer, json_t *object)
{
    void *first = json_object_iter(object);
    put_byte(writer, '{');
    for (void *at = first; at; at = json_object_iter_next(object, at)) {
        if (at != first)
            put_byte(writer, ',');
        put_string(writer, (struct span){json_object_iter_key(at), json_object_iter_key_len(at)});
        put_byte(writer, ':');
        put_value(writer, json_object_iter_value(at));
    }
    put_byte(writer, '}');
}

static void put_number(struct writer *writer, const json_t *number)
{
    char text[64];
    size_t flags = JSON_ENCODE_ANY | JSON_REAL_PRECISION(writer->real_digits);
    size_t length = json_is_real(number)
                        ? json_dumpb(number, text, sizeof text, flags)
                        : (size_t)snprintf(text, sizeof text, "%" JSON_INTEGER_FORMAT,
                                           json_integer_value(number));
    put(writer, text, length);
}

static void put_value(struct writer *writer, const json_t *value)
{
    static const char *const words[] = {
        [JSON_TRUE] = "true", [JSON_FALSE] = "false", [JSON_NULL] = "null"};
    if (json_is_string(value))
        put_string(writer, (struct span){json_string_value(value), json_string_length(value)});
    else if (json_is_object(value))
        put_object(writer, (json_t *)value);
    else if (json_is_array(value))
        put_array(writer, value);
    else if (json_is_number(value))
        put_number(writer, value);
    else if (value)
        put(writer, words[json_typeof(value)], strlen(words[json_typeof(value)]));
}

void json_writer_append(struct buffer *out, const json_t *value, struct span encoded)
{
    put_value(&(struct writer){.out = out, .encoded = encoded, .real_digits = 15}, value);
}

size_t json_writer_length(const json_t *value)
{
    struct writer writer = {.real_digits = 17};
    put_value(&writer, value);
    return writer.length;
}

void json_writer_encode(struct buffer *encoded, struct span text)
{
    /* With room for the escapes of ordinary text, so that it is not moved on the way. */
    buffer_reserve(encoded, text.length + text.length / 8);
    put_text(&(struct writer){.out = encoded}, text);
}
