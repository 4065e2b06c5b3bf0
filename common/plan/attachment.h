/* common/plan/attachment.h: what is too big for a plan's document: a trace, or given prompts.
 *
 * On the wire a trace is as in packed_trace.h. Prompts are JSON Lines of {"turns": [[each turn's
 * new messages]], "system": text, "fields": {more body}, "output_tokens": [each turn's limit, or
 * 0], "expect": [[the texts that each turn's answer must hold]], "history": number}. All but
 * "turns" may be absent. Messages and tools are in the form of OpenAI's chat API. Prompts with the
 * same "history" repeat and extend each other's messages.
 *
 * In memory a short prompt takes little more than its text, and is parsed when it is asked for.
 * An attachment never changes once it is shared, so any thread may read it. No I/O. */
#pragma once

#include <jansson.h>

#include "common/buffer.h"
#include "common/error.h"

enum attachment_kind {
    ATTACHMENT_PROMPTS,
    ATTACHMENT_TRACE,
};

/* Wherever it is const, NULL stands for an empty one. */
struct attachment;

struct attachment *attachment_new(enum attachment_kind kind);
struct attachment *attachment_of_trace(struct buffer *packed); /* takes over the bytes */

/* Each user releases it, and the last one frees it. Both accept NULL. */
struct attachment *attachment_share(struct attachment *attachment);
void attachment_release(struct attachment *attachment);

void attachment_add_prompt(struct attachment *attachment, const json_t *prompt);

/* Adds a prompt of another attachment, which was not received, without parsing it. */
void attachment_copy_prompt(struct attachment *attachment, const struct attachment *source,
                            size_t index);

size_t attachment_prompt_count(const struct attachment *attachment);
size_t attachment_turn_count(const struct attachment *attachment, size_t index); /* cheap */

/* The caller owns a reference. It may change the prompt unless the attachment was received. */
json_t *attachment_prompt(const struct attachment *attachment, size_t index);

struct span attachment_trace(const struct attachment *attachment);

/* Its length on the wire, and the CRC-32 of those bytes. */
size_t attachment_wire_bytes(const struct attachment *attachment);
uint32_t attachment_checksum(const struct attachment *attachment);

/* How much of an attachment has been sent. A zeroed struct is at its start. */
struct attachment_cursor {
    size_t prompt;
    size_t bytes; /* of that prompt, or of the trace */
};

/* Appends at most `most_bytes` of what is left to send; nothing at the end. Not for an attachment
 * that was received. */
void attachment_next_chunk(const struct attachment *attachment, struct attachment_cursor *cursor,
                           size_t most_bytes, struct buffer *chunk);

/* Takes the next bytes from the wire, which may end anywhere, and checks each prompt that they
 * complete. Long prompts are kept parsed, so that none holds a measuring loop up. */
bool attachment_receive(struct attachment *attachment, struct span chunk, struct error *error);

/* Whether the bytes received so far end inside a prompt. */
bool attachment_is_cut_short(const struct attachment *attachment);
