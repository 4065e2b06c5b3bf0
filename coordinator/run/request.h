/* coordinator/run/request.h: a compiled spec and the terms of its run, ready for dispatch. */
#pragma once

#include "common/text.h"
#include "coordinator/run/sweep_steps.h"

struct brief {
    char key[RANDOM_ID_BYTES]; /* of its run */
    struct spec spec;          /* of the step at hand */
    struct submission *submission;
    struct series series;
    int64_t wait_ns;
    size_t agents;             /* to wait for; 0 for all that there are */
    bool is_served;            /* by `ttfleet serve`, which takes it up again after a restart */
    char schedule[NAME_BYTES]; /* empty unless a schedule made it */
    json_t *stored;            /* a run to take up again, or NULL */
};

/* Takes over the submission. It may read large files, so keep it off a loop that has runs. */
struct brief *brief_compile(struct submission *submission, struct error *error);

struct brief *brief_for_slot(const char *schedule, const struct spec *spec, int64_t wait_ns);

/* `run` is from runs_left_by_serve. */
struct brief *brief_for_stored(json_t *run);

/* What the store must hold for brief_for_stored; NULL unless it is served. The caller owns it. */
json_t *brief_keepsake(const struct brief *brief);

void brief_free(struct brief *brief); /* accepts NULL */
