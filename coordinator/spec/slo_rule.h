/* coordinator/spec/slo_rule.h: parses an SLO rule such as "ttft p95 < 800ms". No I/O. */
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
    SLO_THROUGHPUT, /* a rate of the summary's group */
};

struct slo_rule {
    char text[128];
    enum slo_subject subject;
    const struct metric *metric;
    const char *throughput_key;
    double percent;
    bool wants_less;
    bool allows_equal;
    double bound;
    int64_t every_us; /* 0: over the whole run */
};

bool slo_parse(struct slo_rule *rule, const char *text, struct error *error);

/* Reads just "ttft p95" or "errors", and may change the words. */
bool slo_parse_subject(struct slo_rule *rule, char *words, struct error *error);
