/* agent/load/random_text.h: random text of a known length in tokens, with no tokenizer. */
#pragma once

#include "common/buffer.h"
#include "common/random.h"

/* A prompt of n words counts as overhead + n * tokens_per_word tokens on this server. */
struct word_fit {
    double overhead_tokens; /* what the chat template adds */
    double tokens_per_word;
};

#define WORD_FIT_UNMEASURED ((struct word_fit){.overhead_tokens = 0, .tokens_per_word = 1})

/* Appends words, each after a space unless it opens the buffer. They need no escapes in JSON. */
void random_text_append(struct buffer *out, struct random *random, int64_t count);

/* Where the next word will start. */
size_t random_text_next_start(const struct buffer *out);

/* Makes room for that many, so that appending them in several calls moves nothing. */
void random_text_reserve(struct buffer *out, int64_t count);

/* At least one. The overhead is not taken off. */
int64_t words_for_tokens(const struct word_fit *fit, double tokens);
