#include "agent/stream/vector_scan.h"

#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    FLOAT_BYTES = 4,
    FLOAT_EXPONENT = 0x7f800000, /* all ones in NaN and the infinities */
    NOT_BASE64 = -1,
};

static bool is_space(char byte)
{
    return byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t';
}

static bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

static enum vector_state begin(struct vector_scan *scan, char byte)
{
    if (is_space(byte))
        return VECTOR_START;
    if (byte == '"')
        return VECTOR_IN_BASE64;
    if (byte != '[')
        return byte == 'n' ? VECTOR_NULL : VECTOR_NOT_NUMBERS;
    scan->depth = 1;
    return VECTOR_IN_LIST;
}

static enum vector_state close_list(struct vector_scan *scan)
{
    if (!scan->has_value)
        return scan->length == 0 ? VECTOR_EMPTY : VECTOR_NOT_NUMBERS;
    scan->depth--;
    return scan->depth == 0 ? VECTOR_GOOD : VECTOR_IN_LIST;
}

/* For any byte but a digit. Servers write a number that is not finite as NaN, Infinity or null. */
static enum vector_state read_punctuation(struct vector_scan *scan, char byte)
{
    switch (byte) {
    case '.':
    case '-':
    case '+':
    case 'e':
    case 'E':
        return VECTOR_IN_LIST;
    case ',':
        if (!scan->has_value)
            return VECTOR_NOT_NUMBERS;
        scan->has_value = false;
        return VECTOR_IN_LIST;
    case '[':
        scan->depth++;
        scan->length = 0;
        return scan->has_value ? VECTOR_NOT_NUMBERS : VECTOR_IN_LIST;
    case ']':
        return close_list(scan);
    case 'N':
    case 'I':
        return VECTOR_NOT_FINITE;
    case 'n':
        return VECTOR_HOLDS_NULL;
    default:
        return is_space(byte) ? VECTOR_IN_LIST : VECTOR_NOT_NUMBERS;
    }
}

static const char *read_list(struct vector_scan *scan, const char *at, const char *end)
{
    while (at < end && scan->state == VECTOR_IN_LIST) {
        if (!is_digit(*at)) {
            scan->state = read_punctuation(scan, *at++);
            continue;
        }
        scan->length += !scan->has_value;
        scan->has_value = true;
        while (at < end && is_digit(*at))
            at++;
    }
    return at;
}

/* A table, since comparisons would be mispredicted for most characters. */
static int base64_values[256];

static void fill_base64_values(void)
{
    static const char alphabet[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    memset(base64_values, NOT_BASE64, sizeof base64_values);
    for (int value = 0; alphabet[value]; value++)
        base64_values[(unsigned char)alphabet[value]] = value;
}

static enum vector_state add_six_bits(struct vector_scan *scan, int value)
{
    scan->bits = (scan->bits & 0xff) << 6 | (uint32_t)value;
    scan->bit_count += 6;
    if (scan->bit_count < 8)
        return VECTOR_IN_BASE64;
    scan->bit_count -= 8;
    uint32_t byte = scan->bits >> scan->bit_count & 0xff;
    scan->last_four_bytes = scan->last_four_bytes >> 8 | byte << 24;
    scan->byte_count++;
    bool ends_float = scan->packs_floats && scan->byte_count % FLOAT_BYTES == 0;
    if (ends_float && (scan->last_four_bytes & FLOAT_EXPONENT) == FLOAT_EXPONENT)
        return VECTOR_NOT_FINITE;
    return VECTOR_IN_BASE64;
}

static enum vector_state close_base64(struct vector_scan *scan)
{
    int64_t number_bytes = scan->packs_floats ? FLOAT_BYTES : 1;
    scan->length = scan->byte_count / number_bytes;
    if (scan->byte_count % number_bytes != 0)
        return VECTOR_NOT_NUMBERS;
    return scan->length > 0 ? VECTOR_GOOD : VECTOR_EMPTY;
}

/* Ends an escape, and gives its character; NUL for one that base64 cannot have. */
static char unescape(struct vector_scan *scan)
{
    scan->escape_bytes = 0;
    if (scan->escape[1] != 'u')
        return scan->escape[1] == '/' ? '/' : '\0';
    char digits[] = {scan->escape[2], scan->escape[3], scan->escape[4], scan->escape[5], '\0'};
    long code = strtol(digits, NULL, 16);
    return (char)(code > 0 && code <= SCHAR_MAX ? code : 0);
}

/* JSON writers may escape a slash with a backslash, and any character by its code. */
static enum vector_state read_base64_byte(struct vector_scan *scan, char byte)
{
    if (scan->escape_bytes > 0) {
        scan->escape[scan->escape_bytes++] = byte;
        if (scan->escape[1] == 'u' && scan->escape_bytes < strlen("\\u0000"))
            return VECTOR_IN_BASE64;
        byte = unescape(scan);
    } else if (byte == '\\') {
        scan->escape[scan->escape_bytes++] = byte;
        return VECTOR_IN_BASE64;
    } else if (byte == '"') {
        return close_base64(scan);
    }
    int value = base64_values[(unsigned char)byte];
    if (value != NOT_BASE64)
        return add_six_bits(scan, value);
    return byte == '=' ? VECTOR_IN_BASE64 : VECTOR_NOT_NUMBERS;
}

static const char *read_base64(struct vector_scan *scan, const char *at, const char *end)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_base64_values);
    while (at < end && scan->state == VECTOR_IN_BASE64)
        scan->state = read_base64_byte(scan, *at++);
    return at;
}

bool vector_scan_take(struct vector_scan *scan, struct span *bytes)
{
    /* A copy stays in registers, since the bytes that are read cannot be part of it. */
    struct vector_scan copy = *scan;
    const char *at = bytes->data;
    const char *end = at + bytes->length;
    while (at < end && copy.state == VECTOR_START)
        copy.state = begin(&copy, *at++);
    if (copy.state == VECTOR_IN_LIST)
        at = read_list(&copy, at, end);
    else if (copy.state == VECTOR_IN_BASE64)
        at = read_base64(&copy, at, end);
    *scan = copy;
    *bytes = span_after(*bytes, (size_t)(at - bytes->data));
    return scan->state >= VECTOR_GOOD;
}

const char *vector_fault_text(enum vector_state state)
{
    switch (state) {
    case VECTOR_NULL:
        return "is null";
    case VECTOR_EMPTY:
        return "is empty";
    case VECTOR_HOLDS_NULL:
        return "holds null, as servers write NaN";
    case VECTOR_NOT_FINITE:
        return "holds NaN or an infinity";
    default:
        return "is neither a list of numbers nor their base64";
    }
}
