#include "common/input/text_file.h"

#include <errno.h>
#include <iconv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

#include "common/input/encoding.h"
#include "common/memory.h"
#include "common/text.h"

enum {
    BLOCK_BYTES = 128 * 1024,
    LONGEST_CHARACTER_BYTES = 4,
    MAX_LINE_BYTES = 1024 * 1024 * 1024
};

struct text_file {
    char *name;
    gzFile stream;      /* NULL for text in memory */
    struct span memory; /* what is left of that */
    size_t limit_bytes;
    size_t read_bytes;
    bool has_ended;

    struct buffer raw;             /* read, and not yet decoded */
    struct encoding_name encoding; /* empty while all has been ASCII */
    iconv_t converter;             /* NULL for ASCII and UTF-8 */
    bool is_damaged;               /* what follows `text` cannot be decoded */

    struct buffer text; /* decoded, with LF line ends */
    bool after_carriage_return;
    size_t position; /* in `text`, of the next line */
    size_t line_number;
    struct buffer mended_line;
    size_t bad_bytes;
    size_t first_bad_line;
    char block[BLOCK_BYTES];
};

static struct text_file *text_file_new(const char *name, size_t limit_bytes)
{
    struct text_file *file = memory_new(1, sizeof *file);
    file->name = memory_copy_text(name);
    file->limit_bytes = limit_bytes;
    return file;
}

static bool refuse_size(const char *path, size_t limit_bytes, struct error *error)
{
    return FAIL(error, "%s is larger than the limit of %zu MiB", path, limit_bytes >> 20);
}

struct text_file *text_file_open(const char *path, size_t limit_bytes, struct error *error)
{
    struct stat status;
    if (stat(path, &status) == 0 && (size_t)status.st_size > limit_bytes) {
        refuse_size(path, limit_bytes, error);
        return NULL;
    }
    gzFile stream = gzopen(path, "rbe");
    if (!stream) {
        error_set(error, "cannot read %s: %s", path, strerror(errno));
        return NULL;
    }
    struct text_file *file = text_file_new(path, limit_bytes);
    file->stream = stream;
    return file;
}

struct text_file *text_file_open_bytes(const char *name, struct span bytes)
{
    struct text_file *file = text_file_new(name, bytes.length);
    file->memory = bytes;
    return file;
}

static bool read_from_stream(struct text_file *file, struct span *block, struct error *error)
{
    int length = gzread(file->stream, file->block, sizeof file->block);
    int status = Z_OK;
    gzerror(file->stream, &status);
    if (status == Z_ERRNO)
        return FAIL(error, "cannot read %s: %s", file->name, strerror(errno));
    if (status != Z_OK)
        return FAIL(error, "cannot read %s: its gzip data is damaged or cut short", file->name);
    *block = (struct span){file->block, (size_t)length};
    return true;
}

static bool read_block(struct text_file *file, struct error *error)
{
    struct span block = file->memory;
    if (block.length > BLOCK_BYTES)
        block.length = BLOCK_BYTES;
    if (!file->stream)
        file->memory = span_after(file->memory, block.length);
    else if (!read_from_stream(file, &block, error))
        return false;
    buffer_append(&file->raw, block.data, block.length);
    file->read_bytes += block.length;
    file->has_ended = block.length < BLOCK_BYTES;
    return file->read_bytes <= file->limit_bytes ||
           refuse_size(file->name, file->limit_bytes, error);
}

static bool is_utf8(const struct text_file *file)
{
    return !file->encoding.text[0] || text_equals(file->encoding.text, ENCODING_UTF8);
}

static bool choose_encoding(struct text_file *file, struct error *error)
{
    if (!encoding_detect(buffer_span(&file->raw)).text[0])
        return true;
    /* What is not ASCII may have only just begun, so the sample takes in the next block. */
    if (!file->has_ended && !read_block(file, error))
        return false;
    file->encoding = encoding_detect(buffer_span(&file->raw));
    if (is_utf8(file))
        return true;
    iconv_t converter = iconv_open(ENCODING_UTF8, file->encoding.text);
    if ((intptr_t)converter == -1)
        return FAIL(error, "%s seems to be in %s; save it as UTF-8", file->name,
                    file->encoding.text);
    file->converter = converter;
    return true;
}

/* Turns each line end into LF. No text holds a NUL, so it stops at one. */
static void append_decoded(struct text_file *file, struct span decoded)
{
    size_t length = strnlen(decoded.data, decoded.length);
    file->is_damaged |= length < decoded.length;
    for (struct span rest = {decoded.data, length}; rest.length > 0;) {
        if (file->after_carriage_return && rest.data[0] == '\n')
            rest = span_after(rest, 1);
        const char *carriage_return = memchr(rest.data, '\r', rest.length);
        size_t taken = carriage_return ? (size_t)(carriage_return - rest.data) : rest.length;
        buffer_append(&file->text, rest.data, taken);
        file->after_carriage_return = carriage_return != NULL;
        if (carriage_return)
            buffer_append_byte(&file->text, '\n');
        rest = span_after(rest, taken + file->after_carriage_return);
    }
}

/* Gives the number of raw bytes that it decoded. */
static size_t decode_with_iconv(struct text_file *file)
{
    char *rest = file->raw.data;
    size_t rest_length = file->raw.length;
    bool goes_on = rest_length > 0;
    while (goes_on && !file->is_damaged) {
        char *end = file->block;
        size_t room = sizeof file->block;
        size_t result = iconv(file->converter, &rest, &rest_length, &end, &room);
        goes_on = result == (size_t)-1 && errno == E2BIG;
        append_decoded(file, (struct span){file->block, sizeof file->block - room});
    }
    return file->raw.length - rest_length;
}

static bool decode_block(struct text_file *file, struct error *error)
{
    if (!read_block(file, error) || (!file->encoding.text[0] && !choose_encoding(file, error)))
        return false;
    if (!file->converter)
        append_decoded(file, buffer_span(&file->raw));
    size_t decoded = file->converter ? decode_with_iconv(file) : file->raw.length;
    if (decoded > 0)
        buffer_drop_front(&file->raw, decoded);
    /* A block may end inside a character. */
    file->is_damaged |= file->raw.length >= (file->has_ended ? 1 : LONGEST_CHARACTER_BYTES);
    return true;
}

/* Decodes until `text` holds the next line whole, and gives its length. */
static bool find_line_end(struct text_file *file, size_t *length, struct error *error)
{
    for (*length = 0;;) {
        *length += strcspn(buffer_text(&file->text) + file->position + *length, "\n");
        if (*length > MAX_LINE_BYTES)
            return FAIL(error, "%s:%zu: a line over the limit of 1 GiB", file->name,
                        file->line_number + 1);
        if (file->position + *length < file->text.length)
            return true;
        if (file->is_damaged)
            return FAIL(error, "%s:%zu: this is not text%s; save the file as UTF-8 text",
                        file->name, file->line_number + 1,
                        file->line_number > 0 ? " in the encoding of the lines above" : "");
        if (file->has_ended)
            return true;
        if (file->position > 0)
            buffer_drop_front(&file->text, file->position);
        file->position = 0;
        if (!decode_block(file, error))
            return false;
    }
}

static struct span replace_bad_bytes(struct text_file *file, struct span line)
{
    size_t count = file->encoding.text[0] ? encoding_count_utf8(line).bad_bytes : 0;
    if (count == 0)
        return line;
    if (file->bad_bytes == 0)
        file->first_bad_line = file->line_number;
    file->bad_bytes += count;
    buffer_clear(&file->mended_line);
    text_append_valid(&file->mended_line, line);
    return buffer_span(&file->mended_line);
}

enum line_result text_file_next(struct text_file *file, struct span *line, struct error *error)
{
    size_t length = 0;
    *line = span_of("");
    if (!find_line_end(file, &length, error))
        return LINE_FAILED;
    if (file->position == file->text.length)
        return LINE_END;
    char *start = file->text.data + file->position;
    file->position += length + (start[length] == '\n');
    file->line_number++;
    start[length] = '\0';
    *line = replace_bad_bytes(file, (struct span){start, length});
    /* Files that were joined have a mark where each began. */
    while (text_starts_with(line->data, BYTE_ORDER_MARK))
        *line = span_after(*line, strlen(BYTE_ORDER_MARK));
    return LINE_READ;
}

bool text_file_peek(struct text_file *file, struct span *start, struct error *error)
{
    size_t length = 0;
    if (!find_line_end(file, &length, error))
        return false;
    *start = buffer_span(&file->text);
    return true;
}

bool text_file_read_rest(struct text_file *file, struct buffer *text, struct error *error)
{
    for (;;) {
        struct span line;
        enum line_result result = text_file_next(file, &line, error);
        if (result != LINE_READ)
            return result == LINE_END;
        buffer_append(text, line.data, line.length);
        buffer_append_byte(text, '\n');
    }
}

struct saved_as text_file_saved_as(const struct text_file *file)
{
    struct saved_as encoding = {""};
    if (file->bad_bytes > 0)
        snprintf(encoding.text, sizeof encoding.text,
                 "UTF-8 with %zu bad byte%s read as U+FFFD, the first in line %zu", file->bad_bytes,
                 file->bad_bytes > 1 ? "s" : "", file->first_bad_line);
    else if (!is_utf8(file))
        snprintf(encoding.text, sizeof encoding.text, "%s", file->encoding.text);
    if (!file->stream || gzdirect(file->stream))
        return encoding;
    struct saved_as gzipped;
    snprintf(gzipped.text, sizeof gzipped.text, "gzip%s%.100s", encoding.text[0] ? ", " : "",
             encoding.text);
    return gzipped;
}

const char *text_file_name(const struct text_file *file)
{
    return file->name;
}

size_t text_file_line_number(const struct text_file *file)
{
    return file->line_number;
}

void text_file_close(struct text_file *file)
{
    if (!file)
        return;
    if (file->stream)
        gzclose(file->stream);
    if (file->converter)
        iconv_close(file->converter);
    buffer_fini(&file->raw);
    buffer_fini(&file->text);
    buffer_fini(&file->mended_line);
    free(file->name);
    free(file);
}

bool text_file_read(const char *path, size_t limit_bytes, struct buffer *text, struct error *error)
{
    struct text_file *file = text_file_open(path, limit_bytes, error);
    if (!file)
        return false;
    bool whole = text_file_read_rest(file, text, error);
    text_file_close(file);
    return whole;
}
