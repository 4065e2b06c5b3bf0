/* coordinator/spec/compile.h: the compilers of a spec's sections. Private to this folder.
 *
 * Each takes the spec's root, and writes its part of spec->plan. */
#pragma once

#include "coordinator/spec/section.h"
#include "coordinator/spec/spec.h"

bool compile_targets(struct spec *spec, const struct section *root);
bool compile_load(struct spec *spec, const struct section *root);

/* After the load, since a trace supplies the lengths. */
bool compile_prompt(struct spec *spec, const struct section *root);
bool compile_output(struct spec *spec, const struct section *root);

/* Reads a number or a distribution into the object's key; an absent one is `fallback` tokens. */
bool compile_distribution(const struct section *section, int64_t fallback, json_t *object,
                          const char *key);
