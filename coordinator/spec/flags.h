/* coordinator/spec/flags.h: the flags that stand for keys of the spec, and win over them. */
#pragma once

#include "common/input/options.h"
#include "coordinator/spec/document.h"

extern const struct option_rule SPEC_FLAGS[];
extern const struct option_rule ONCE_FLAGS[]; /* --at and --timezone */
extern const struct option_rule RECURRING_FLAGS[];

bool spec_flags_apply(struct document *document, const struct options *options,
                      struct error *error);
