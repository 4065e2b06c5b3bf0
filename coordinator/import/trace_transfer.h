/* coordinator/import/trace_transfer.h: a trace that has been read, as a text file to send to
 * `serve` in place of the trace itself.
 *
 * It holds only what is replayed, and the account of the reading. Its first line has the facts.
 * Rows follow as CSV with Mooncake's columns, so that release 0.1.0 reads them too and takes that
 * line for a title. Scripts, and rows too many for that, follow compressed and in base64. */
#pragma once

#include "coordinator/import/trace_file.h"

/* The trace was read at a speed of 1. */
void trace_transfer_write(struct span packed, const struct trace_facts *facts, struct buffer *text);

/* Whether a file that starts with this text is one. */
bool trace_transfer_opens(struct span start);

/* As trace_file_read. Of the options, only the speed is left to apply. It trusts nothing in the
 * file: it checks every request, and counts the facts again. */
bool trace_transfer_read(struct text_file *file, const struct trace_options *options,
                         struct buffer *packed, struct trace_facts *facts, struct error *error);
