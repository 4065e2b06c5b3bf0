/* coordinator/analysis/request_phases.h: one request's time, from when it was due until it ended,
 * as phases that follow one another and add up exactly. No I/O. */
#pragma once

#include "common/record.h"

/* In order of time. */
enum phase_kind {
    PHASE_LAG,
    PHASE_DNS,
    PHASE_CONNECT,
    PHASE_TLS,
    PHASE_UPLOAD,
    PHASE_HEADERS,
    PHASE_BODY,        /* the rest of an answer that comes whole, in place of the next two */
    PHASE_FIRST_TOKEN, /* all of the TTFT that no earlier phase accounts for */
    PHASE_GENERATION,
    PHASE_UNTIL_END, /* from the last thing that went well until it failed or was cancelled */
    PHASE_COUNT,
};

struct phase {
    enum phase_kind kind;
    const char *name;  /* in JSON */
    const char *title; /* for people */
    int64_t from_us;   /* since the request was due */
    int64_t length_us;
};

/* Only those that the request went through. */
struct request_phases {
    struct phase items[PHASE_COUNT];
    size_t count;
    int64_t total_us;
};

struct request_phases request_phases_of(const struct record *record);

/* How much of its connect and TLS phases was ttfleet's own time; UNKNOWN if it does not say. */
int64_t request_own_setup_us(const struct record *record);
