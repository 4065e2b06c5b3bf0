/* coordinator/import/prompt_file.h: the user's own prompts, in the form that plan_attach reads.
 *
 * It reads plain lines, CSV, and JSON with `prompt`, `text`, `turns` or `messages`, OpenAI's batch
 * files and ShareGPT's conversations. */
#pragma once

#include <stdint.h>

#include "common/input/text_file.h"

#define MAX_PROMPT_FILE_BYTES ((size_t)1 << 30)

struct prompt_facts {
    int64_t prompts;
    int64_t skipped; /* conversations in which no user says anything */
    bool has_fields; /* some prompt brings request fields of its own, such as tools */
};

/* Appends the file's prompts to the attachment. */
bool prompt_file_read(struct text_file *file, struct buffer *attachment, struct prompt_facts *facts,
                      struct error *error);

/* Appends one prompt, of one turn. */
void prompt_file_append_text(struct buffer *attachment, const char *text);
