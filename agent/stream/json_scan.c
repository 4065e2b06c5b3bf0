#include "agent/stream/json_scan.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "common/text.h"

enum {
    MAX_DEPTH = 128,
    UNICODE_ESCAPE_BYTES = 6
};

struct cursor {
    struct scanner *scanner;
    const char *at;
    const char *end;
};

static void skip_space(struct cursor *cursor)
{
    while (cursor->at < cursor->end && (unsigned char)*cursor->at <= ' ')
        cursor->at++;
}

static bool take(struct cursor *cursor, char wanted)
{
    skip_space(cursor);
    if (cursor->at == cursor->end || *cursor->at != wanted)
        return false;
    cursor->at++;
    return true;
}

static struct node *add_node(struct scanner *scanner, enum node_kind kind, const char *start,
                             const char *end)
{
    if (scanner->count == scanner->capacity)
        scanner->nodes = memory_grow(scanner->nodes, &scanner->capacity, scanner->count + 1,
                                     sizeof *scanner->nodes);
    struct node *node = &scanner->nodes[scanner->count++];
    *node = (struct node){.kind = kind, .text = {start, (size_t)(end - start)}};
    return node;
}

/* The opening quote has been taken. */
static bool scan_string(struct cursor *cursor)
{
    bool escaped = false;
    for (const char *at = cursor->at; at < cursor->end; at++) {
        if (*at == '"') {
            add_node(cursor->scanner, NODE_STRING, cursor->at, at)->escaped = escaped;
            cursor->at = at + 1;
            return true;
        }
        if (*at == '\\' && at + 1 < cursor->end) {
            escaped = true;
            at++;
        }
    }
    return false;
}

static bool is_word_byte(char byte)
{
    return isalnum((unsigned char)byte) || byte == '-' || byte == '+' || byte == '.';
}

static bool scan_word(struct cursor *cursor)
{
    static const struct {
        const char *word;
        enum node_kind kind;
    } words[] = {{"null", NODE_NULL}, {"true", NODE_TRUE},     {"false", NODE_FALSE},
                 {"NaN", NODE_NULL},  {"Infinity", NODE_NULL}, {"-Infinity", NODE_NULL}};
    struct span word = {cursor->at, 0};
    for (; cursor->at < cursor->end && is_word_byte(*cursor->at); cursor->at++)
        word.length++;
    size_t first_digit = word.length > 1 && word.data[0] == '-';
    if (word.length > 0 && isdigit((unsigned char)word.data[first_digit])) {
        add_node(cursor->scanner, NODE_NUMBER, word.data, cursor->at);
        return true;
    }
    for (size_t i = 0; i < ARRAY_LENGTH(words); i++) {
        if (span_equals(word, words[i].word)) {
            add_node(cursor->scanner, words[i].kind, word.data, cursor->at);
            return true;
        }
    }
    return false;
}

static bool scan_value(struct cursor *cursor, int depth);

/* The opening bracket has been taken. */
static bool scan_container(struct cursor *cursor, enum node_kind kind, int depth)
{
    struct scanner *scanner = cursor->scanner;
    char closer = kind == NODE_OBJECT ? '}' : ']';
    size_t index = scanner->count;
    add_node(scanner, kind, cursor->at - 1, cursor->at);
    for (bool first = true; !take(cursor, closer); first = false) {
        if (!first && !take(cursor, ','))
            return false;
        if (kind == NODE_OBJECT && !(take(cursor, '"') && scan_string(cursor) && take(cursor, ':')))
            return false;
        if (!scan_value(cursor, depth + 1))
            return false;
    }
    struct node *node = &scanner->nodes[index];
    node->descendants = scanner->count - index - 1;
    node->text.length = (size_t)(cursor->at - node->text.data);
    return true;
}

static bool scan_value(struct cursor *cursor, int depth)
{
    if (depth > MAX_DEPTH)
        return false;
    if (take(cursor, '"'))
        return scan_string(cursor);
    if (take(cursor, '{'))
        return scan_container(cursor, NODE_OBJECT, depth);
    if (take(cursor, '['))
        return scan_container(cursor, NODE_ARRAY, depth);
    return scan_word(cursor);
}

const struct node *scanner_scan(struct scanner *scanner, struct span text)
{
    struct cursor cursor = {scanner, text.data, text.data + text.length};
    scanner->count = 0;
    if (!scan_value(&cursor, 0))
        return NULL;
    skip_space(&cursor);
    return cursor.at == cursor.end ? scanner->nodes : NULL;
}

void scanner_fini(struct scanner *scanner)
{
    free(scanner->nodes);
    buffer_fini(&scanner->decoded);
}

static bool take_unicode_escape(struct span *text, uint32_t *unit)
{
    char digits[5] = "";
    if (text->length < UNICODE_ESCAPE_BYTES || memcmp(text->data, "\\u", 2) != 0)
        return false;
    memcpy(digits, text->data + 2, 4);
    *unit = (uint32_t)strtoul(digits, NULL, 16) & 0xffff;
    *text = span_after(*text, UNICODE_ESCAPE_BYTES);
    return true;
}

static bool is_high_surrogate(uint32_t unit)
{
    return unit >= 0xd800 && unit <= 0xdbff;
}

static bool is_low_surrogate(uint32_t unit)
{
    return unit >= 0xdc00 && unit <= 0xdfff;
}

/* Takes an escape off the front, joining a surrogate pair. */
static uint32_t take_escape(struct span *text)
{
    static const char letters[] = "bfnrt";
    static const char meanings[] = "\b\f\n\r\t";
    uint32_t high = 0;
    uint32_t low = 0;
    if (!take_unicode_escape(text, &high)) {
        char letter = text->data[1];
        const char *known = memchr(letters, letter, sizeof letters - 1);
        *text = span_after(*text, 2);
        return (unsigned char)(known ? meanings[known - letters] : letter);
    }
    struct span rest = *text;
    if (!is_high_surrogate(high) || !take_unicode_escape(&rest, &low) || !is_low_surrogate(low))
        return high;
    *text = rest;
    return 0x10000 + ((high & 0x3ff) << 10 | (low & 0x3ff));
}

static bool opens_escape(struct span text)
{
    return text.length >= 2 && text.data[0] == '\\';
}

struct span scanner_text(struct scanner *scanner, const struct node *node)
{
    if (!node_has_text(node))
        return span_of("");
    if (!node->escaped)
        return node->text;
    buffer_clear(&scanner->decoded);
    for (struct span rest = node->text; rest.length > 0;) {
        if (opens_escape(rest)) {
            text_append_character(&scanner->decoded, take_escape(&rest));
        } else {
            buffer_append_byte(&scanner->decoded, rest.data[0]);
            rest = span_after(rest, 1);
        }
    }
    return buffer_span(&scanner->decoded);
}

static bool escaped_text_equals(struct span rest, const char *ascii)
{
    for (; *ascii && rest.length > 0; ascii++) {
        uint32_t character = (unsigned char)rest.data[0];
        if (opens_escape(rest))
            character = take_escape(&rest);
        else
            rest = span_after(rest, 1);
        if (character != (unsigned char)*ascii)
            return false;
    }
    return !*ascii && rest.length == 0;
}

bool node_equals(const struct node *node, const char *text)
{
    if (!node_is(node, NODE_STRING))
        return false;
    return node->escaped ? escaped_text_equals(node->text, text) : span_equals(node->text, text);
}

const struct node *node_member(const struct node *object, const char *key)
{
    if (!node_is(object, NODE_OBJECT))
        return NULL;
    size_t length = strlen(key);
    const struct node *last = object + object->descendants;
    for (const struct node *name = object + 1; name < last; name += 2 + name[1].descendants) {
        if ((name->text.length == length || name->escaped) && node_equals(name, key))
            return name + 1;
    }
    return NULL;
}

const struct node *node_first(const struct node *array)
{
    return node_is(array, NODE_ARRAY) && array->descendants > 0 ? array + 1 : NULL;
}

const struct node *node_next(const struct node *array, const struct node *item)
{
    const struct node *next = item + 1 + item->descendants;
    return next <= array + array->descendants ? next : NULL;
}

bool node_is(const struct node *node, enum node_kind kind)
{
    return node && node->kind == kind;
}

bool node_has_text(const struct node *node)
{
    return (node_is(node, NODE_STRING) || node_is(node, NODE_NUMBER)) && node->text.length > 0;
}

bool node_is_truthy(const struct node *node)
{
    if (node_is(node, NODE_NUMBER))
        return node_amount(node) != 0;
    return node && (node->kind == NODE_TRUE || node->descendants > 0 || node_has_text(node));
}

double node_amount(const struct node *node)
{
    char digits[40] = "";
    if (!node_is(node, NODE_NUMBER) || node->text.length >= sizeof digits)
        return -1;
    memcpy(digits, node->text.data, node->text.length);
    double amount = strtod(digits, NULL);
    return amount >= 0 && amount <= 1e15 ? amount : -1;
}
