#include "agent/load/least_tokens.h"

#include <string.h>

#include "common/byte_block.h"
#include "common/clock.h"
#include "common/json_fields.h"

enum {
    /* Chinese, Japanese and Thai have no spaces, and average one to four characters a token. */
    MOST_CHARACTERS_A_TOKEN = 6,

    /* First bytes of UTF-8 characters. */
    FIRST_ACCENTED_LETTER = 0xc3,
    FIRST_OF_THREE_BYTES = 0xe0,
    SYMBOLS = 0xe2, /* punctuation and box drawing, of which a long run may be one token */
    LAST_SCRIPT = 0xed,
};

struct word {
    bool has_letter; /* marks alone can share a token with those on the next line */
    int64_t unspaced_characters;
};

static int64_t least_tokens_of_word(struct word word)
{
    return greatest(word.has_letter, word.unspaced_characters / MOST_CHARACTERS_A_TOKEN);
}

/* The count so far, and the word that it has reached. */
struct count {
    int64_t tokens;
    struct word word;
};

static void add_byte(struct count *count, unsigned char byte)
{
    struct word *word = &count->word;
    if (byte <= ' ') {
        count->tokens += least_tokens_of_word(*word);
        *word = (struct word){0};
        return;
    }
    bool is_ascii_letter = (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z');
    bool is_digit = byte >= '0' && byte <= '9';
    bool is_other_letter = byte >= FIRST_ACCENTED_LETTER && byte <= LAST_SCRIPT && byte != SYMBOLS;
    word->has_letter |= is_ascii_letter || is_digit || is_other_letter;
    word->unspaced_characters += is_other_letter && byte >= FIRST_OF_THREE_BYTES;
}

static void add_bytes(struct count *count, struct span bytes)
{
    for (size_t i = 0; i < bytes.length; i++)
        add_byte(count, (unsigned char)bytes.data[i]);
}

/* Takes the masks of eight bytes. A word is a run of ones in `in_word`, so adding its letters to it
 * carries a one into the space after it exactly if it has any. */
static void add_masks(struct count *count, uint64_t in_word, uint64_t letters)
{
    const uint64_t lowest_bits = UINT64_C(0x0101010101010101);
    uint64_t sum = 0;
    bool carries = __builtin_add_overflow(in_word, letters, &sum);
    carries |= __builtin_add_overflow(sum, count->word.has_letter, &sum);
    uint64_t word_ends = sum & ~in_word;
    count->tokens += (int64_t)(word_ends * lowest_bits >> 56); /* the sum of its bytes */
    count->word.has_letter = carries;
}

/* As add_bytes, but without a branch for each byte. False if it meets a script without spaces. */
static bool add_spaced_block(struct count *count, byte_block block)
{
    byte_mask other_letters =
        (block >= FIRST_ACCENTED_LETTER) & (block <= LAST_SCRIPT) & (block != SYMBOLS);
    if (count->word.unspaced_characters > 0 ||
        byte_mask_has_any(other_letters & (block >= FIRST_OF_THREE_BYTES)))
        return false;
    byte_block lower_case = block | ('a' - 'A');
    byte_mask letters = other_letters | ((lower_case >= 'a') & (lower_case <= 'z')) |
                        ((block >= '0') & (block <= '9'));
    byte_mask in_word = block > ' ';
    add_masks(count, byte_mask_half(in_word, 0), byte_mask_half(letters, 0));
    add_masks(count, byte_mask_half(in_word, 1), byte_mask_half(letters, 1));
    return true;
}

int64_t least_tokens_of_text(struct span text)
{
    struct count count = {0};
    for (; text.length >= sizeof(byte_block); text = span_after(text, sizeof(byte_block))) {
        if (!add_spaced_block(&count, byte_block_at(text.data)))
            add_bytes(&count, (struct span){text.data, sizeof(byte_block)});
    }
    add_bytes(&count, text);
    return count.tokens + least_tokens_of_word(count.word);
}

/* Chat templates drop the reasoning of earlier answers. */
static struct span without_reasoning(struct span text)
{
    static const char tag[] = "</think>";
    const char *found = NULL;
    while ((found = memmem(text.data, text.length, tag, strlen(tag))))
        text = span_after(text, (size_t)(found - text.data) + strlen(tag));
    return text;
}

static int64_t least_tokens_of_string(const json_t *string, bool is_answer)
{
    if (!json_is_string(string))
        return 0;
    struct span text = {json_string_value(string), json_string_length(string)};
    return least_tokens_of_text(is_answer ? without_reasoning(text) : text);
}

static int64_t least_tokens_of_message(const json_t *message)
{
    const json_t *content = json_object_get(message, "content");
    bool is_answer = field_is(message, "role", "assistant");
    int64_t tokens = least_tokens_of_string(content, is_answer);
    size_t i = 0;
    const json_t *part = NULL;
    json_array_foreach (content, i, part) {
        int64_t part_tokens = least_tokens_of_string(json_object_get(part, "text"), is_answer);
        /* Parts may be joined with nothing between them, which makes one word of two. */
        tokens += i > 0 ? greatest(0, part_tokens - 1) : part_tokens;
    }
    return tokens;
}

int64_t least_tokens_of_messages(const json_t *messages, size_t first)
{
    int64_t tokens = 0;
    for (size_t i = first; i < json_array_size(messages); i++)
        tokens += least_tokens_of_message(json_array_get(messages, i));
    return tokens;
}
