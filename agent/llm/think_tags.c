#include "agent/llm/think_tags.h"

#include <ctype.h>

static const char OPENING_TAG[] = "<think>";
static const char CLOSING_TAG[] = "</think>";

static void look_for_closing_tag(struct thinking *thinking, char byte)
{
    if (byte != CLOSING_TAG[thinking->matched])
        thinking->matched = 0;
    if (byte == CLOSING_TAG[thinking->matched])
        thinking->matched++;
    if (CLOSING_TAG[thinking->matched] == '\0')
        thinking->state = THINKING_JUST_CLOSED;
}

static void look_for_opening_tag(struct thinking *thinking, char byte)
{
    if (thinking->matched == 0 && isspace((unsigned char)byte))
        return;
    if (byte != OPENING_TAG[thinking->matched]) {
        /* Both tags begin with '<', so a match of that one byte carries over. */
        thinking->state = THINKING_PRESUMED_NOT;
        if (thinking->matched > 1)
            thinking->matched = 0;
        look_for_closing_tag(thinking, byte);
        return;
    }
    thinking->matched++;
    if (OPENING_TAG[thinking->matched] == '\0') {
        thinking->state = THINKING_INSIDE;
        thinking->matched = 0;
    }
}

struct thinking_step thinking_read(struct thinking *thinking, struct span piece)
{
    struct thinking_step step = {.answer = piece};
    for (size_t i = 0; i < piece.length && thinking->state != THINKING_OVER; i++) {
        char byte = piece.data[i];
        if (thinking->state == THINKING_UNDECIDED)
            look_for_opening_tag(thinking, byte);
        else if (thinking->state != THINKING_JUST_CLOSED)
            look_for_closing_tag(thinking, byte);
        else if (!isspace((unsigned char)byte))
            thinking->state = THINKING_OVER;
        if (thinking->state == THINKING_INSIDE || thinking->state == THINKING_JUST_CLOSED)
            step = (struct thinking_step){true, span_after(piece, i + 1)};
    }
    return step;
}
