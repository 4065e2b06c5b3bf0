#include "tests/bench/referee/request.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"

enum {
    KEPT_BYTES = 512,
    BLOCK_BYTES = 128,
    TEMPLATE_TOKENS = 11
};

void request_begin(struct request *request, const struct transport *transport)
{
    *request = (struct request){
        .offset = transport->piece_offset,
        .first_byte_ns = transport->arrived_ns,
        .opening = request->opening,
        .ending = request->ending,
    };
    buffer_clear(&request->opening);
    buffer_clear(&request->ending);
}

void request_fini(struct request *request)
{
    buffer_fini(&request->opening);
    buffer_fini(&request->ending);
}

void request_set_id(struct request *request, struct span id)
{
    snprintf(request->id, sizeof request->id, "%.*s", (int)id.length, id.data);
}

/* In blocks of a fixed size, which the compiler vectorizes. */
static int64_t count_spaces(struct span text)
{
    int64_t count = 0;
    size_t at = 0;
    for (; at + BLOCK_BYTES <= text.length; at += BLOCK_BYTES) {
        uint8_t in_block = 0;
        for (size_t i = 0; i < BLOCK_BYTES; i++)
            in_block = (uint8_t)(in_block + (text.data[at + i] == ' '));
        count += in_block;
    }
    for (; at < text.length; at++)
        count += text.data[at] == ' ';
    return count;
}

void request_add_body(struct request *request, struct span piece)
{
    int64_t length = (int64_t)piece.length;
    request->spaces += count_spaces(piece);
    buffer_append(&request->opening, piece.data,
                  least(length, KEPT_BYTES - (int64_t)request->opening.length));
    struct span end = span_after(piece, greatest(0, length - KEPT_BYTES));
    buffer_append(&request->ending, end.data, end.length);
    if (request->ending.length > KEPT_BYTES)
        buffer_drop_front(&request->ending, request->ending.length - KEPT_BYTES);
}

int64_t request_prompt_tokens(const struct request *request)
{
    return TEMPLATE_TOKENS + request->spaces;
}

static int64_t limit_in(const struct buffer *text)
{
    static const char key[] = "\"max_tokens\":";
    const char *found = strstr(buffer_text(text), key);
    return found ? strtol(found + strlen(key), NULL, 10) : 0;
}

int64_t request_output_tokens(const struct request *request)
{
    return greatest(1, greatest(limit_in(&request->opening), limit_in(&request->ending)));
}
