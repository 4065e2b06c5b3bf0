/* coordinator/run/outcome.h: how a run ended, by its coordinator and by the store. */
#pragma once

#include "common/random.h"
#include "common/system.h"

struct spending {
    double tokens;
    double cost;
};

struct outcome {
    char run_key[RANDOM_ID_BYTES]; /* empty if it ended before there was a run */
    enum exit_status status;       /* for that case */
    bool has_started;
    struct error stop_reason; /* empty if nothing stopped it */
    struct spending spent;
};

struct assessment {
    int64_t run;
    bool went_to_its_end;
    bool lacked_tokens; /* that limit was too small for the preflight */
    bool lacked_money;
    bool has_verdict;    /* it has SLOs, and says something about the server */
    bool passed;         /* it is complete, and meets its SLOs */
    struct error reason; /* why it is not complete, or empty */
    struct error misses; /* how it missed its SLOs, or empty */
    struct spending spent;
};

#define STOPPED_BY_HAND "it was stopped by hand"

/* Reads all its records, so keep it off the loop. */
bool assessment_make(struct assessment *assessment, const char *store_path, const char *run_key,
                     struct error *error);
