/* coordinator/analysis/timing_summary.h: how far the times of token events can be from the truth.
 *
 * No event is timed early, so an error is how late its time can be. The figures are for the whole
 * run, its warm-up included, whatever window a summary has. A zeroed struct is unknown. */
#pragma once

enum timing_state {
    TIMING_NOT_REPORTED, /* an agent of an older version, or records from a file */
    TIMING_UNFINISHED,   /* an agent is lost or at work, so its latest tokens are not covered */
    TIMING_NO_TOKENS,
    TIMING_KNOWN,
};

struct timing_summary {
    enum timing_state state; /* the rest is set only if it is TIMING_KNOWN */
    double stamped_share;    /* of the events, timed by the kernel's stamp of their own arrival */
    double error_p99_ms;     /* over all events; a stamped one has no error */
    double error_max_ms;
};
