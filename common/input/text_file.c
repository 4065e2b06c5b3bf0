#include "common/input/text_file.h"

#include <errno.h>
#include <iconv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "common/memory.h"
#include "common/text.h"

enum {
    BLOCK_BYTES = 64 * 1024
};

enum encoding {
    ENCODING_UNDECIDED,
    ENCODING_BYTES,
    ENCODING_UTF16_LITTLE,
    ENCODING_UTF16_BIG,
};

struct text_file {
    char *name;
    FILE *stream;
    size_t limit_bytes;
    size_t read_bytes;
    unsigned char block[BLOCK_BYTES];
    size_t block_length;
    size_t position;

    enum encoding encoding;
    bool saw_utf8; /* a BOM or a multi-byte character rules out Windows-1252 */
    bool after_carriage_return;
    bool repeat_line;
    size_t line_number;
    struct buffer raw;
    struct buffer line;
};

static struct text_file *text_file_new(const char *name, FILE *stream, size_t limit_bytes)
{
    struct text_file *file = memory_new(1, sizeof *file);
    file->name = memory_copy_text(name);
    file->stream = stream;
    file->limit_bytes = limit_bytes;
    return file;
}

static void refuse_size(const char *path, size_t limit_bytes, struct error *error)
{
    error_set(error, "%s is larger than the limit of %zu MiB", path, limit_bytes >> 20);
}

struct text_file *text_file_open(const char *path, size_t limit_bytes, struct error *error)
{
    struct stat status;
    if (stat(path, &status) == 0 && (size_t)status.st_size > limit_bytes) {
        refuse_size(path, limit_bytes, error);
        return NULL;
    }
    FILE *stream = fopen(path, "rbe");
    if (!stream) {
        error_set(error, "cannot read %s: %s", path, strerror(errno));
        return NULL;
    }
    return text_file_new(path, stream, limit_bytes);
}

struct text_file *text_file_open_bytes(const char *name, struct span bytes)
{
    FILE *stream = memory_checked(fmemopen((void *)bytes.data, bytes.length, "rb"));
    return text_file_new(name, stream, bytes.length);
}

static bool block_starts_with(const struct text_file *file, const char *mark)
{
    return file->block_length >= strlen(mark) && memcmp(file->block, mark, strlen(mark)) == 0;
}

/* Without a byte-order mark, UTF-16 is recognized by the zero byte in its first character. */
static void decide_encoding(struct text_file *file)
{
    bool two_bytes = file->block_length >= 2;
    file->encoding = ENCODING_BYTES;
    if (block_starts_with(file, "\xef\xbb\xbf")) {
        file->position = 3;
        file->saw_utf8 = true;
    } else if (block_starts_with(file, "\xff\xfe") || block_starts_with(file, "\xfe\xff")) {
        file->position = 2;
        file->encoding = file->block[0] == 0xff ? ENCODING_UTF16_LITTLE : ENCODING_UTF16_BIG;
    } else if (two_bytes && (file->block[0] == 0) != (file->block[1] == 0)) {
        file->encoding = file->block[0] ? ENCODING_UTF16_LITTLE : ENCODING_UTF16_BIG;
    }
}

static bool has_bytes(struct text_file *file)
{
    while (file->position == file->block_length) {
        file->position = 0;
        file->block_length = 0;
        if (file->read_bytes <= file->limit_bytes)
            file->block_length = fread(file->block, 1, sizeof file->block, file->stream);
        file->read_bytes += file->block_length;
        if (file->block_length == 0)
            return false;
        if (file->encoding == ENCODING_UNDECIDED)
            decide_encoding(file);
    }
    return true;
}

/* Blocks have an even length, so a UTF-16 unit never straddles two. */
static size_t unit_bytes(const struct text_file *file)
{
    return file->encoding == ENCODING_BYTES || file->position + 1 == file->block_length ? 1 : 2;
}

static unsigned peek_unit(const struct text_file *file)
{
    const unsigned char *bytes = file->block + file->position;
    if (unit_bytes(file) == 1)
        return bytes[0];
    return file->encoding == ENCODING_UTF16_BIG ? bytes[0] << 8 | bytes[1]
                                                : bytes[1] << 8 | bytes[0];
}

/* Collects the bytes up to a line end; false if the file held no more lines. */
static bool collect_line(struct text_file *file, bool *has_nul)
{
    buffer_clear(&file->raw);
    if (has_bytes(file) && file->after_carriage_return && peek_unit(file) == '\n')
        file->position += unit_bytes(file);
    file->after_carriage_return = false;
    while (has_bytes(file)) {
        size_t start = file->position;
        unsigned unit = 0;
        for (; file->position < file->block_length; file->position += unit_bytes(file)) {
            unit = peek_unit(file);
            if (unit == '\n' || unit == '\r' || unit == 0)
                break;
        }
        buffer_append(&file->raw, file->block + start, file->position - start);
        if (file->position < file->block_length) {
            file->position += unit_bytes(file);
            file->after_carriage_return = unit == '\r';
            *has_nul = unit == 0;
            return true;
        }
    }
    return file->raw.length > 0;
}

static bool convert(const char *encoding, const struct buffer *raw, struct buffer *out)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return false;
    char *rest = raw->data;
    size_t rest_length = raw->length;
    bool valid = true;
    while (valid && rest_length > 0) {
        char piece[4096];
        char *end = piece;
        size_t room = sizeof piece;
        valid = iconv(converter, &rest, &rest_length, &end, &room) != (size_t)-1 || errno == E2BIG;
        buffer_append(out, piece, (size_t)(end - piece));
    }
    iconv_close(converter);
    return valid;
}

static bool is_utf8(struct text_file *file)
{
    for (struct span rest = buffer_span(&file->raw); rest.length > 0;) {
        uint32_t character = 0;
        size_t length =
            (unsigned char)rest.data[0] < 0x80 ? 1 : text_decode_character(rest, &character);
        if (length == 0)
            return false;
        file->saw_utf8 |= length > 1;
        rest = span_after(rest, length);
    }
    return true;
}

static bool decode_line(struct text_file *file)
{
    buffer_clear(&file->line);
    if (file->encoding == ENCODING_UTF16_BIG)
        return convert("UTF-16BE", &file->raw, &file->line);
    if (file->encoding == ENCODING_UTF16_LITTLE)
        return convert("UTF-16LE", &file->raw, &file->line);
    if (!is_utf8(file))
        return !file->saw_utf8 && convert("WINDOWS-1252", &file->raw, &file->line);
    buffer_append(&file->line, file->raw.data, file->raw.length);
    return true;
}

static enum line_result read_line(struct text_file *file, struct error *error)
{
    bool has_nul = false;
    bool collected = collect_line(file, &has_nul);
    file->line_number += collected;
    if (ferror(file->stream))
        error_set(error, "cannot read %s: %s", file->name, strerror(errno));
    else if (file->read_bytes > file->limit_bytes)
        refuse_size(file->name, file->limit_bytes, error);
    else if (!collected)
        return LINE_END;
    else if (has_nul || !decode_line(file))
        error_set(error, "%s:%zu: this is not text; save the file as UTF-8 text", file->name,
                  file->line_number);
    else
        return LINE_READ;
    return LINE_FAILED;
}

enum line_result text_file_next(struct text_file *file, struct span *line, struct error *error)
{
    enum line_result result = file->repeat_line ? LINE_READ : read_line(file, error);
    file->repeat_line = false;
    *line = buffer_span(&file->line);
    return result;
}

void text_file_put_back(struct text_file *file)
{
    file->repeat_line = true;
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
    fclose(file->stream);
    buffer_fini(&file->raw);
    buffer_fini(&file->line);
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
