/* agent/llm/tool_calls.h: puts together the function calls of one answer, from pieces that may be
 * interleaved.
 *
 * It holds at most MAX_TOOL_CALLS calls and MAX_TOOL_CALL_BYTES of their text. No I/O. */
#pragma once

#include "agent/stream/json_scan.h"

enum {
    MAX_TOOL_CALLS = 128,
    MAX_TOOL_CALL_BYTES = 1024 * 1024,
    MAX_CALL_REASONING_BYTES = 256 * 1024, /* later pieces are left out */
};

enum call_piece_kind {
    CALL_OPENS,     /* a new call, which may be whole */
    CALL_CONTINUES, /* more of the last call with that index; ignored if none was opened */
    CALL_EITHER,    /* the API does not say which */
};

/* What one event says about one call. Any node may be NULL. */
struct call_piece {
    enum call_piece_kind kind;
    const struct node *index; /* the number by which the API's events refer to the call */
    const struct node *id;
    const struct node *name;
    const struct node *arguments; /* a string is a further part of them, and an object is all */
    const struct node *signature; /* Gemini's thought signature */
};

struct tool_call {
    int64_t index;
    struct buffer id;
    struct buffer name;
    struct buffer arguments;
    struct buffer signature;
    bool has_whole_arguments; /* they came as an object */
};

/* A zeroed struct is empty. */
struct tool_calls {
    struct tool_call *items;
    size_t count;
    size_t capacity;
    size_t bytes;
    struct buffer reasoning;
    bool is_incomplete; /* a limit was reached, and all later pieces were left out */
};

void tool_calls_add(struct tool_calls *calls, struct scanner *scanner,
                    const struct call_piece *piece);
void tool_calls_fini(struct tool_calls *calls);

/* Keeps a piece of the chat API's `reasoning_content`, without which DeepSeek refuses a history
 * that has calls. It is written as a member of the first call, and belongs in their message. */
void tool_calls_add_reasoning(struct tool_calls *calls, struct span piece);

/* Whether each call's arguments are JSON. A call may have none. */
bool tool_calls_are_json(const struct tool_calls *calls, struct scanner *scanner);

/* Appends the calls as a JSON list in the chat API's form, fit for the history of a next request;
 * nothing if there are none. So a call with no id gets one made from `request_id`, a call with no
 * name is left out, and arguments that are not a JSON object become "{}". */
void tool_calls_write(const struct tool_calls *calls, struct scanner *scanner,
                      const char *request_id, struct buffer *out);
