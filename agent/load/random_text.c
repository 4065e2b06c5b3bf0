#include "agent/load/random_text.h"

#include <math.h>

#include "common/memory.h"

/* Plain, harmless words. Each is one token in GPT-2's vocabulary, with or without a space before
 * it, and larger vocabularies keep such words whole. */
/* clang-format off */
static const char *const WORDS[] = {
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

void random_text_append(struct buffer *out, struct random *random, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        if (out->length > 0)
            buffer_append_byte(out, ' ');
        buffer_append_text(out, WORDS[random_below(random, ARRAY_LENGTH(WORDS))]);
    }
}

int64_t words_for_tokens(const struct word_fit *fit, double tokens)
{
    return llround(fmax(1, tokens / fit->tokens_per_word));
}
