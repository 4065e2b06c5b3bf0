/* coordinator/spec/check_placeholders.h: checks the {{placeholders}} in a target's headers and
 * body, and notes in the plan whether agents must fill any for each request. */
#pragma once

#include "coordinator/spec/compile_target.h"

bool target_check_placeholders(const struct target_draft *draft);
