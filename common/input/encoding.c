#include "common/input/encoding.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <uchardet.h>

#include "common/memory.h"
#include "common/text.h"

enum {
    /* uchardet goes by the frequencies of letters. Given fewer different ones outside ASCII, it
     * takes "¿" for Vietnamese and "naïve" for Czech. */
    FEWEST_LETTERS_TO_TELL = 6
};

static const char COMMONEST_ENCODING[] = "WINDOWS-1252";

static bool is_ascii(char byte)
{
    return byte != '\0' && (unsigned char)byte < 0x80;
}

struct utf8_counts encoding_count_utf8(struct span bytes)
{
    struct utf8_counts counts = {0};
    for (size_t i = 0; i < bytes.length;) {
        uint32_t character = 0;
        size_t length =
            is_ascii(bytes.data[i]) ? 1 : text_decode_character(span_after(bytes, i), &character);
        counts.characters += length > 1;
        counts.bad_bytes += length == 0;
        i += length ? length : 1;
    }
    return counts;
}

static bool has_enough_letters(struct span sample)
{
    bool was_seen[UCHAR_MAX + 1] = {0};
    size_t count = 0;
    for (size_t i = 0; i < sample.length; i++) {
        unsigned char byte = (unsigned char)sample.data[i];
        count += byte >= 0x80 && !was_seen[byte];
        was_seen[byte] = true;
    }
    return count >= FEWEST_LETTERS_TO_TELL;
}

static struct encoding_name name_of(const char *text)
{
    struct encoding_name name;
    snprintf(name.text, sizeof name.text, "%s", text);
    return name;
}

static struct encoding_name ask_uchardet(struct span sample)
{
    uchardet_t detector = memory_checked(uchardet_new());
    uchardet_handle_data(detector, sample.data, sample.length);
    uchardet_data_end(detector);
    const char *answer = uchardet_get_charset(detector);
    bool is_sure = text_starts_with(answer, "UTF-") || (answer[0] && has_enough_letters(sample));
    /* Windows-1252 is Latin-1 plus the quotes and dashes that may come after the sample. */
    bool is_latin1 = text_equals(answer, "ISO-8859-1");
    struct encoding_name name = name_of(is_sure && !is_latin1 ? answer : COMMONEST_ENCODING);
    uchardet_delete(detector);
    return name;
}

/* It tests eight bytes at a time, since all of a large ASCII file passes through here. Taking 1
 * from a NUL sets its high bit. */
static size_t count_leading_ascii(struct span bytes)
{
    const uint64_t ones = UINT64_C(0x0101010101010101);
    size_t length = 0;
    for (uint64_t word = 0; length + sizeof word <= bytes.length; length += sizeof word) {
        memcpy(&word, bytes.data + length, sizeof word);
        if ((word | (word - ones)) & (ones << 7))
            break;
    }
    while (length < bytes.length && is_ascii(bytes.data[length]))
        length++;
    return length;
}

struct encoding_name encoding_detect(struct span sample)
{
    size_t ascii_length = count_leading_ascii(sample);
    if (ascii_length == sample.length)
        return name_of("");
    /* uchardet knows UTF-16 only by its byte-order mark. */
    if (ascii_length < 2 && sample.data[ascii_length] == '\0')
        return name_of(ascii_length == 0 ? "UTF-16BE" : "UTF-16LE");
    /* uchardet rules UTF-8 out at the first bad byte, however much valid text follows. */
    struct utf8_counts counts = encoding_count_utf8(sample);
    return counts.characters >= counts.bad_bytes ? name_of(ENCODING_UTF8) : ask_uchardet(sample);
}
