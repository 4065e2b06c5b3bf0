/* coordinator/spec/call_kind.h: which kind of call a spec's targets make.
 *
 * That decides how the workload is read, which comes before the targets are compiled. So this only
 * looks ahead: it changes nothing, and leaves any fault in a target for its compiler to report. */
#pragma once

#include "common/api.h"
#include "coordinator/spec/section.h"

/* That of the first target; NULL if it cannot be told. */
const struct api *spec_first_api(const struct document *document);

/* The same target's kind; CALL_GENERATION if it cannot be told. */
enum call_kind spec_call_kind(const struct document *document);
