/* coordinator/spec/compile.h: the compilers of a spec's sections. Private to this folder.
 *
 * Each takes the spec's root, and writes its part of spec->plan. A failure blames its key. */
#pragma once

#include "coordinator/spec/keys.h"
#include "coordinator/spec/spec.h"

/* This comes first, since it adds keys to the spec for the others to read. Its second half comes
 * just before the output, since the lengths of a trace or a file win over the preset's. */
bool compile_preset(struct spec *spec, const struct section *root);
bool compile_preset_output(struct spec *spec, const struct section *root);

bool compile_labels(struct spec *spec, const struct section *root);
bool compile_load(struct spec *spec, const struct section *root);
bool compile_trace(struct spec *spec, const struct section *root); /* a part of the load */

/* These come after the load, and in this order, since a trace or a file may supply the lengths. */
bool compile_prompt(struct spec *spec, const struct section *root);
bool compile_output(struct spec *spec, const struct section *root);
bool compile_images(struct spec *spec, const struct section *prompt); /* a part of the prompt */

/* A part of the prompt too. It writes into the plan's `prompt`. */
bool compile_think_time(const struct section *parent, json_t *prompt);

/* This comes after those, since a target's `extra_body` may set the output limit. */
bool compile_targets(struct spec *spec, const struct section *root);

/* Its last step: keeps those of the prompts' optional fields that every target can carry. */
void compile_optional_fields(struct spec *spec);

/* This comes after the prompt, the SLO and the targets, which say what can be checked. */
bool compile_checks(struct spec *spec, const struct section *root);

/* Each writes a distribution, as common/plan/distribution.h reads it, into the given object. */
bool compile_length(const struct section *parent, enum spec_key key, json_t *distribution);
void compile_constant_length(int64_t tokens, json_t *distribution);
