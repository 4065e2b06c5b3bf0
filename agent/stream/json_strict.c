#include "agent/stream/json_strict.h"

#include <ctype.h>
#include <string.h>

/* Takes the first byte off the text, if it is one of `bytes`. */
static bool take_one_of(struct span *text, const char *bytes)
{
    if (text->length == 0 || text->data[0] == '\0' || !strchr(bytes, text->data[0]))
        return false;
    *text = span_after(*text, 1);
    return true;
}

/* False if there are none. */
static bool take_digits(struct span *text)
{
    size_t count = 0;
    while (count < text->length && isdigit((unsigned char)text->data[count]))
        count++;
    *text = span_after(*text, count);
    return count > 0;
}

static bool is_number(struct span text)
{
    take_one_of(&text, "-");
    if (!take_one_of(&text, "0") && !take_digits(&text))
        return false;
    if (take_one_of(&text, ".") && !take_digits(&text))
        return false;
    if (take_one_of(&text, "eE")) {
        take_one_of(&text, "+-");
        if (!take_digits(&text))
            return false;
    }
    return text.length == 0;
}

/* The backslash has been taken. */
static bool take_escape(struct span *text)
{
    if (!take_one_of(text, "u"))
        return take_one_of(text, "\"\\/bfnrt");
    for (int i = 0; i < 4; i++) {
        if (!take_one_of(text, "0123456789abcdefABCDEF"))
            return false;
    }
    return true;
}

static bool is_string(struct span text)
{
    while (text.length > 0) {
        unsigned char byte = (unsigned char)text.data[0];
        text = span_after(text, 1);
        if (byte < ' ' || (byte == '\\' && !take_escape(&text)))
            return false;
    }
    return true;
}

static bool is_well_written(const struct node *node)
{
    switch (node->kind) {
    case NODE_NULL:
        return span_equals(node->text, "null");
    case NODE_NUMBER:
        return is_number(node->text);
    case NODE_STRING:
        return is_string(node->text);
    default:
        return true;
    }
}

/* The scanner takes any control character for a space. */
static bool has_stray_control(struct span text)
{
    for (size_t i = 0; i < text.length; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        if (byte < ' ' && byte != '\t' && byte != '\n' && byte != '\r')
            return true;
    }
    return false;
}

const struct node *scanner_scan_strictly(struct scanner *scanner, struct span text)
{
    const struct node *root = scanner_scan(scanner, text);
    if (!root || has_stray_control(text))
        return NULL;
    for (size_t i = 0; i <= root->descendants; i++) {
        if (!is_well_written(&root[i]))
            return NULL;
    }
    return root;
}
