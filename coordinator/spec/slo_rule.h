/* coordinator/spec/slo_rule.h: parses an SLO rule such as "ttft p95 < 800ms". No I/O.
 *
 * A rule is SUBJECT [STATISTIC] COMPARISON BOUND [every PERIOD]. A bound such as "1.5x usual" is a
 * multiple of what earlier runs measured; see analysis/usual.h. */
#pragma once

#include "common/error.h"
#include "coordinator/statistics/metric.h"

enum {
    MAX_SLO_RULES = 64
};

enum slo_subject {
    SLO_PERCENTILE,
    SLO_MEAN,
    SLO_ERRORS,      /* in percent */
    SLO_BAD_ANSWERS, /* in percent of those that were checked */
    SLO_THROUGHPUT,  /* requests or output tokens a second */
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
    double bound;        /* in the subject's unit; a time is in milliseconds */
    double usual_factor; /* 0 unless the bound is a multiple of the usual, and so NAN here */
    int64_t every_us;    /* it must hold in each such period; 0 for the whole run */
};

bool slo_parse(struct slo_rule *rule, const char *text, struct error *error);

static inline bool slo_is_on_share(const struct slo_rule *rule)
{
    return rule->subject == SLO_ERRORS || rule->subject == SLO_BAD_ANSWERS;
}

static inline bool slo_is_against_usual(const struct slo_rule *rule)
{
    return rule->usual_factor > 0;
}

/* How much of the rule's text comes before its `every`. */
size_t slo_length_without_period(const struct slo_rule *rule);

/* Reads just "ttft p95" or "errors", and may overwrite `words`. */
bool slo_parse_subject(struct slo_rule *rule, char *words, struct error *error);
