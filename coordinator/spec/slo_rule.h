/* coordinator/spec/slo_rule.h: parses an SLO rule such as "ttft p95 < 800ms". No I/O.
 *
 * A rule is SUBJECT [STATISTIC] COMPARISON BOUND [every PERIOD]. */
#pragma once

#include "common/error.h"
#include "coordinator/statistics/metric.h"

enum {
    MAX_SLO_RULES = 64
};

enum slo_subject {
    SLO_PERCENTILE,
    SLO_MEAN,
    SLO_ERRORS,     /* in percent */
    SLO_THROUGHPUT, /* requests or output tokens a second */
};

enum throughput {
    THROUGHPUT_REQUESTS,
    THROUGHPUT_OUTPUT_TOKENS,
};

struct slo_rule {
    char text[128];
    enum slo_subject subject;
    const struct metric *metric; /* for a percentile or a mean */
    enum throughput throughput;  /* for a throughput */
    double percent;              /* which percentile */
    bool wants_less;             /* the comparison is < or <= */
    bool allows_equal;
    double bound;     /* in the subject's unit; a time is in milliseconds */
    int64_t every_us; /* it must hold in each such period; 0 for the whole run */
};

bool slo_parse(struct slo_rule *rule, const char *text, struct error *error);

/* Reads just "ttft p95" or "errors", and may overwrite `words`. */
bool slo_parse_subject(struct slo_rule *rule, char *words, struct error *error);
