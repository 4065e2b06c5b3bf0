/* coordinator/spec/input_files.h: what a spec says about how to read its files, and the plan's
 * account of how they were read. Private to this folder. */
#pragma once

#include "coordinator/import/prompt_file.h"
#include "coordinator/spec/keys.h"
#include "coordinator/spec/spec.h"

/* Reads the `fields` of a prompt file or a trace, which `key` tells apart. The columns borrow from
 * `storage`, an array. */
bool input_files_read_fields(const struct section *parent, enum spec_key key, json_t *storage,
                             struct named_columns *named);

/* Reads the open `file` of the section `prompt`, as its `fields` say. With `media_files`, which is
 * as in struct media_source, it only gathers those, and keeps no prompts. The rest is as in
 * prompt_file_read. */
struct attachment *input_files_read_prompts(const struct section *prompt, struct text_file *file,
                                            json_t *media_files, struct prompt_facts *facts);

/* Adds the file that the key names to the plan's "files". Without a reading, it is added only if it
 * was not plain UTF-8. */
void input_files_note(struct spec *spec, const struct section *parent, enum spec_key key,
                      const struct reading *reading);

/* The same for the spec's own file. */
void input_files_note_spec(struct spec *spec, const struct document *document);
