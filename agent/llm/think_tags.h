/* agent/llm/think_tags.h: finds where the answer starts in text that may open with reasoning.
 *
 * Reasoning runs up to the first </think>. Some models leave out the opening tag. So text with no
 * tag before it is taken as the answer, and becomes reasoning after all if a </think> follows.
 * Either tag may be split anywhere. */
#pragma once

#include "common/buffer.h"

enum thinking_state {
    THINKING_UNDECIDED,    /* nothing yet but space and part of an opening tag */
    THINKING_PRESUMED_NOT, /* taken as the answer, unless a closing tag comes */
    THINKING_INSIDE,
    THINKING_JUST_CLOSED, /* the answer starts at the next visible character */
    THINKING_OVER,
};

/* A zeroed struct is ready. */
struct thinking {
    enum thinking_state state;
    size_t matched; /* bytes of the tag that is looked for */
};

struct thinking_step {
    bool was_reasoning; /* all the text before `answer` turned out to be reasoning */
    struct span answer; /* the end of this piece that counts as answer; may be empty */
};

struct thinking_step thinking_read(struct thinking *thinking, struct span piece);
