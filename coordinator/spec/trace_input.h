/* coordinator/spec/trace_input.h: reads the trace that a spec names, whatever its kind. */
#pragma once

#include "common/plan/attachment.h"
#include "coordinator/import/trace_file.h"
#include "coordinator/spec/keys.h"

/* The key that names the trace's file: `load.trace`, or the `file` in it. */
struct trace_place {
    struct section parent;
    enum spec_key key;
};

struct trace_place trace_input_place(const struct section *root);

/* Call reading_fini on the facts' reading whether or not it succeeds. */
bool trace_input_read(const struct section *root, double speed, struct buffer *packed,
                      struct trace_facts *facts);

/* A trace that is read once for several runs. A zeroed struct has read nothing. */
struct kept_trace {
    struct attachment *attachment;
    struct trace_facts facts; /* without their reading */
    json_t *account;          /* its entry in the plan's "files" */
};

void kept_trace_fini(struct kept_trace *trace);
