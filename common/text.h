/* common/text.h: string helpers, and cleaning of text from users and servers, so that it is
 * harmless wherever it is shown or stored. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/buffer.h"

/* The room for the name of a run, region, agent, target or part, with its NUL. */
enum {
    NAME_BYTES = 64
};

#define BYTE_ORDER_MARK "\xef\xbb\xbf" /* in UTF-8 */

#define NAME_RULE "1 to 63 letters, digits, '.', '_' or '-'"

bool text_equals(const char *left, const char *right);
bool text_starts_with(const char *text, const char *start);
bool text_ends_with(const char *text, const char *end);

/* The position of `text` in a NULL-terminated list, or -1. */
int text_index(const char *const *list, const char *text);

/* Whether `text` follows NAME_RULE; letters outside ASCII count. */
bool text_is_name(const char *text);

/* The length of the UTF-8 character that opens `text`, or 0 if it is not valid. */
size_t text_decode_character(struct span text, uint32_t *character);
void text_append_character(struct buffer *out, uint32_t character);

/* Appends `text` with U+FFFD in place of each byte that is not valid UTF-8. */
void text_append_valid(struct buffer *out, struct span text);

/* Copies as one line of valid UTF-8, cut between characters to fit. A run of control
 * characters, which could drive a terminal or reorder a line, becomes one space. */
void text_clean(char *out, size_t out_bytes, const char *text);

/* Formats up to 1 KiB as vsnprintf does, then cleans it. The arguments may point into `out`. */
void text_format_line(char *out, size_t out_bytes, const char *format, va_list arguments)
    __attribute__((format(printf, 3, 0)));

/* Replaces every occurrence of `old`, which is not empty. */
void text_replace(struct buffer *text, const char *old, const char *replacement);
