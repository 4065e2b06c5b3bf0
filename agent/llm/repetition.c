#include "agent/llm/repetition.h"

#include <ctype.h>
#include <string.h>

enum {
    FEWEST_REPEATS = 6,
    LONGEST_PERIOD = REPETITION_WINDOW_BYTES / FEWEST_REPEATS,
    CLOSING_BYTES = 16, /* may follow a loop: half a character, a full stop, a closing bracket */

    /* How long a loop must be, by what it repeats. */
    EXCLAMATION_BYTES = 32,
    WHOLE_TEXT_BYTES = 128,
    PROSE_BYTES = 200,
    BLANK_BYTES = 512,
    DATA_BYTES = 2048,
};

static struct span last_bytes(struct span text, size_t count)
{
    return text.length > count ? span_after(text, text.length - count) : text;
}

/* In UTF-8, 0xe2 opens the dashes, bullets and box drawings, and 0xc2 other signs. */
static bool opens_letter(unsigned char byte)
{
    return isalpha(byte) || (byte > 0xc2 && byte != 0xe2);
}

/* Good answers repeat rules, table cells, markup, and values such as "null, " many times. */
static bool is_prose(struct span piece)
{
    size_t letters = 0;
    size_t spaces = 0;
    size_t commas = 0;
    for (size_t i = 0; i < piece.length; i++) {
        unsigned char byte = (unsigned char)piece.data[i];
        if (strchr("|&<>[]{}=;\"\\", byte))
            return false;
        letters += opens_letter(byte);
        spaces += byte == ' ' && piece.data[(i + 1) % piece.length] != ' ';
        commas += byte == ',';
    }
    bool lists_values = commas > 0 && spaces <= commas + 1;
    return letters > 0 && !lists_values;
}

/* "!" is the first token of many vocabularies, and so what a model gives once it computes NaN. */
static size_t shortest_loop_of(struct span piece)
{
    if (span_equals(piece, "!"))
        return EXCLAMATION_BYTES;
    if (span_trimmed(piece).length == 0)
        return BLANK_BYTES;
    return is_prose(piece) ? PROSE_BYTES : DATA_BYTES;
}

static bool is_runaway(struct span text, size_t period, size_t length, bool is_whole)
{
    if (length < FEWEST_REPEATS * period || length < EXCLAMATION_BYTES)
        return false;
    if (is_whole && length == text.length && length >= WHOLE_TEXT_BYTES)
        return true;
    return length >= shortest_loop_of(last_bytes(text, period));
}

/* The Z algorithm (Gusfield, 1997), run from the end: matches[p] is for how many bytes the text's
 * end equals the text p bytes before it. */
static bool ends_in_loop(struct span text, bool is_whole)
{
    uint16_t matches[LONGEST_PERIOD + 1];
    size_t known_from = 0;
    size_t known_to = 0;
    for (size_t period = 1; period <= text.length / FEWEST_REPEATS; period++) {
        const char *last = text.data + text.length - 1;
        size_t match = 0;
        if (period < known_to) {
            match = matches[period - known_from];
            match = match < known_to - period ? match : known_to - period;
        }
        while (period + match < text.length && *(last - match) == *(last - period - match))
            match++;
        matches[period] = (uint16_t)match;
        if (period + match <= known_to)
            continue;
        known_from = period;
        known_to = period + match;
        if (is_runaway(text, period, known_to, is_whole))
            return true;
    }
    return false;
}

bool repetition_ends(struct span text)
{
    struct span end = last_bytes(text, REPETITION_WINDOW_BYTES);
    if (ends_in_loop(end, end.length == text.length))
        return true;
    return end.length > CLOSING_BYTES &&
           ends_in_loop((struct span){end.data, end.length - CLOSING_BYTES}, false);
}

void repetition_keep_end(struct buffer *end, struct span more)
{
    more = last_bytes(more, REPETITION_WINDOW_BYTES);
    if (end->length + more.length >= 2 * (size_t)REPETITION_WINDOW_BYTES)
        buffer_drop_front(end, end->length + more.length - REPETITION_WINDOW_BYTES);
    buffer_append(end, more.data, more.length);
}
