/* common/input/text_file.h: a text file as people save it, read as clean UTF-8 lines.
 *
 * It takes UTF-8 and UTF-16, with or without a byte-order mark, Windows-1252, and LF, CRLF or CR
 * line ends. It reads a line at a time, so a file may be larger than memory, or a pipe. */
#pragma once

#include "common/buffer.h"
#include "common/error.h"

struct text_file;

/* A file past the limit is refused: at once, if its size is known. */
struct text_file *text_file_open(const char *path, size_t limit_bytes, struct error *error);

/* The same for bytes in memory, which must outlive it; `name` stands in messages. */
struct text_file *text_file_open_bytes(const char *name, struct span bytes);

enum line_result {
    LINE_READ,
    LINE_END,
    LINE_FAILED,
};

/* The line has no line end, is followed by a NUL, and is valid until the next call. */
enum line_result text_file_next(struct text_file *file, struct span *line, struct error *error);

/* Makes the next call give the same line again. */
void text_file_put_back(struct text_file *file);

/* Appends the remaining lines, each ended by LF. */
bool text_file_read_rest(struct text_file *file, struct buffer *text, struct error *error);

const char *text_file_name(const struct text_file *file);
size_t text_file_line_number(const struct text_file *file); /* of the last line read, from 1 */
void text_file_close(struct text_file *file);               /* accepts NULL */

/* Opens, appends every line, and closes. */
bool text_file_read(const char *path, size_t limit_bytes, struct buffer *text, struct error *error);
