/* agent/load/scripted_words.h: the random words of a script's request.
 *
 * A block's words follow from its id and those before it, so two requests share just the start that
 * their ids share, and no text need be kept between them. No I/O. */
#pragma once

#include "agent/load/prompt.h"

/* Appends that many words to `encoded`: those of the request's blocks, and then its own. Gives the
 * content of a message that refers to them. It is one text, unless the turn needs cache marks: then
 * it is cut into parts wherever another request of the script leaves it. */
json_t *scripted_words_write(struct buffer *encoded, const struct turn *turn, int64_t words,
                             struct random *own_words);
