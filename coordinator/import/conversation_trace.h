/* coordinator/import/conversation_trace.h: a trace of recorded conversations, packed as
 * common/plan/conversation_script.h says. docs/conversations.md lists the formats. */
#pragma once

#include "coordinator/import/trace_file.h"

struct conversation_format;

/* Tells the format by the keys in the file's first lines, and leaves those to be read. It gives
 * NULL for any other kind of file, and fails only if the file cannot be read. */
bool conversation_trace_detect(struct text_file *file, const struct conversation_format **format,
                               struct error *error);

/* Call reading_fini on the facts' reading whether or not these succeed. They refuse an option that
 * means nothing for the format. */
bool conversation_trace_read(const struct conversation_format *format, struct text_file *file,
                             const struct trace_options *options, struct buffer *packed,
                             struct trace_facts *facts, struct error *error);

/* Reads the WEKA files in a folder, in the order of their names, and remarks on the others. */
bool conversation_trace_read_folder(const char *path, const struct trace_options *options,
                                    struct buffer *packed, struct trace_facts *facts,
                                    struct error *error);
