#include "agent/load/random_text.h"

#include <math.h>
#include <pthread.h>
#include <string.h>

#include "common/memory.h"

enum {
    WORD_BYTES = 16 /* each word is padded to this, so that one instruction copies it */
};

/* Plain, harmless words. Each is one token in GPT-2's vocabulary, with or without a space before
 * it, and larger vocabularies keep such words whole. */
/* clang-format off */
static const char WORDS[][WORD_BYTES] = {
    "time", "year", "day", "week", "month", "night", "morning", "water", "air", "fire", "earth",
    "light", "sound", "color", "paper", "book", "page", "word", "letter", "story", "song",
    "music", "picture", "house", "home", "room", "door", "window", "wall", "floor", "table",
    "chair", "bed", "street", "road", "bridge", "town", "city", "country", "world", "river",
    "lake", "sea", "hill", "field", "forest", "tree", "leaf", "flower", "grass", "seed",
    "fruit", "apple", "bread", "rice", "egg", "fish", "bird", "horse", "dog", "cat", "bear",
    "sun", "moon", "star", "sky", "cloud", "rain", "wind", "storm", "weather", "winter",
    "spring", "north", "south", "east", "west", "left", "right", "front", "back", "top", "side",
    "center", "line", "point", "circle", "square", "box", "bag", "glass", "cup", "plate", "key",
    "lock", "clock", "watch", "phone", "screen", "board", "card", "map", "plan", "list", "note",
    "number", "order", "price", "market", "shop", "store", "office", "school", "class",
    "student", "friend", "family", "people", "group", "team", "game", "ball", "play", "work",
    "job", "trade", "money", "bank", "ship", "boat", "train", "car", "wheel", "engine",
    "machine", "tool", "stone", "rock", "sand", "wood", "metal", "iron", "gold", "silver",
    "green", "blue", "red", "yellow", "brown", "orange", "small", "large", "long", "short",
    "high", "low", "wide", "deep", "fast", "slow", "early", "late", "new", "old", "warm",
    "cold", "dry", "clean", "clear", "bright", "dark", "soft", "hard", "heavy", "simple",
    "open", "close", "near", "far", "good", "great", "happy", "quiet", "strong", "true", "real",
    "full", "half", "first", "last", "next", "other", "same", "walk", "run", "move", "turn",
    "stand", "sit", "read", "write", "speak", "learn", "think", "know", "find", "keep", "make",
    "build", "bring", "carry", "send", "give", "take", "hold", "start", "stop", "wait", "help",
    "show", "look", "see", "feel", "grow", "change", "follow", "answer", "question", "reason",
    "example", "problem", "method", "system", "model", "pattern", "shape", "size", "level",
    "space", "place", "area", "edge", "path", "track", "step", "form", "part", "piece", "kind",
    "type", "value", "power", "energy", "nature", "science", "history",
};
/* clang-format on */

static unsigned char word_lengths[ARRAY_LENGTH(WORDS)];
static size_t longest_word_length;

static void measure_words(void)
{
    for (size_t i = 0; i < ARRAY_LENGTH(WORDS); i++) {
        word_lengths[i] = (unsigned char)strlen(WORDS[i]);
        if (word_lengths[i] > longest_word_length)
            longest_word_length = word_lengths[i];
    }
}

/* Gives the word's end, which a NUL follows. */
static inline char *write_word(char *at, struct random *random)
{
    size_t index = random_bits(random) % ARRAY_LENGTH(WORDS);
    memcpy(at, WORDS[index], WORD_BYTES);
    return at + word_lengths[index];
}

void random_text_reserve(struct buffer *out, int64_t count)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, measure_words);
    buffer_reserve(out, (size_t)count * (1 + longest_word_length) + WORD_BYTES);
}

size_t random_text_next_start(const struct buffer *out)
{
    return out->length + (out->length > 0);
}

void random_text_append(struct buffer *out, struct random *random, int64_t count)
{
    if (count <= 0)
        return;
    random_text_reserve(out, count);
    /* A copy stays in a register, since no write to the text can change it. */
    struct random generator = *random;
    char *end = out->data + out->length;
    if (out->length == 0) {
        end = write_word(end, &generator);
        count--;
    }
    for (; count > 0; count--) {
        *end = ' ';
        end = write_word(end + 1, &generator);
    }
    out->length = (size_t)(end - out->data);
    *random = generator;
}

int64_t words_for_tokens(const struct word_fit *fit, double tokens)
{
    return llround(fmax(1, tokens / fit->tokens_per_word));
}
