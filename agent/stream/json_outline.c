#include "agent/stream/json_outline.h"

#include <string.h>

#include "common/text.h"

enum {
    UNCUT_OUTLINE_BYTES = 16 * 1024, /* room for any message of an error */
    CUT_STRING_BYTES = 256,
    ESCAPE_DIGITS = 4,
};

static char take_byte(struct span *bytes)
{
    char byte = bytes->data[0];
    *bytes = span_after(*bytes, 1);
    return byte;
}

static enum outline_state begin(struct span *bytes)
{
    static const char skipped[] = BYTE_ORDER_MARK " \t\r\n";
    if (bytes->data[0] == '{' || bytes->data[0] == '[')
        return OUTLINE_IN_VALUE;
    if (!memchr(skipped, bytes->data[0], sizeof skipped - 1))
        return OUTLINE_NOT_JSON;
    take_byte(bytes);
    return OUTLINE_START;
}

static enum outline_state read_structure(struct json_outline *outline, char byte)
{
    buffer_append_byte(&outline->text, byte);
    if (byte == '"') {
        outline->string_start = outline->text.length;
        outline->is_cutting_string = false;
        return OUTLINE_IN_STRING;
    }
    if (byte == ':' && outline->after_vector_key) {
        outline->after_vector_key = false;
        outline->vector = (struct vector_scan){.packs_floats = outline->packs_floats};
        return OUTLINE_IN_VECTOR;
    }
    outline->depth += (byte == '{' || byte == '[') - (byte == '}' || byte == ']');
    return outline->depth > 0 ? OUTLINE_IN_VALUE : OUTLINE_COMPLETE;
}

static bool may_cut_string(const struct json_outline *outline)
{
    return outline->text.length >= UNCUT_OUTLINE_BYTES &&
           outline->text.length - outline->string_start >= CUT_STRING_BYTES &&
           !outline->after_backslash && outline->digits_to_keep == 0;
}

static void end_string(struct json_outline *outline)
{
    struct span string = span_after(buffer_span(&outline->text), outline->string_start);
    outline->after_vector_key = span_equals(string, "embedding");
    outline->digits_to_keep = 0;
    buffer_append_byte(&outline->text, '"');
}

static void keep_string_byte(struct json_outline *outline, char byte)
{
    buffer_append_byte(&outline->text, byte);
    if (outline->after_backslash && byte == 'u')
        outline->digits_to_keep = ESCAPE_DIGITS;
    else if (outline->digits_to_keep > 0)
        outline->digits_to_keep--;
}

/* Servers that rerank may send every document back, so most of an answer can pass through here. */
static enum outline_state read_string(struct json_outline *outline, struct span *bytes)
{
    while (bytes->length > 0) {
        char byte = take_byte(bytes);
        if (byte == '"' && !outline->after_backslash) {
            end_string(outline);
            return OUTLINE_IN_VALUE;
        }
        if (!outline->is_cutting_string && may_cut_string(outline))
            outline->is_cutting_string = true;
        if (!outline->is_cutting_string)
            keep_string_byte(outline, byte);
        outline->after_backslash = byte == '\\' && !outline->after_backslash;
    }
    return OUTLINE_IN_STRING;
}

static enum outline_state read_vector(struct json_outline *outline, struct span *bytes)
{
    if (!vector_scan_take(&outline->vector, bytes))
        return OUTLINE_IN_VECTOR;
    if (outline->vector.state != VECTOR_GOOD)
        return OUTLINE_BAD_VECTOR;
    outline->good_vectors++;
    buffer_format(&outline->text, "%lld ", (long long)outline->vector.length);
    return OUTLINE_IN_VALUE;
}

static enum outline_state step(struct json_outline *outline, struct span *bytes)
{
    switch (outline->state) {
    case OUTLINE_START:
        return begin(bytes);
    case OUTLINE_IN_STRING:
        return read_string(outline, bytes);
    case OUTLINE_IN_VECTOR:
        return read_vector(outline, bytes);
    default:
        if (outline->text.length >= MAX_OUTLINE_BYTES)
            return OUTLINE_OVERSIZED;
        return read_structure(outline, take_byte(bytes));
    }
}

bool json_outline_take(struct json_outline *outline, struct span *bytes)
{
    while (bytes->length > 0 && outline->state < OUTLINE_COMPLETE)
        outline->state = step(outline, bytes);
    return outline->state >= OUTLINE_COMPLETE;
}

void json_outline_fini(struct json_outline *outline)
{
    buffer_fini(&outline->text);
}
