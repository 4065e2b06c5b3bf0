/* coordinator/analysis/comparison_measurement.h: reads a run's records, and keeps for each target
 * only the figures that a comparison needs, each with its 95% interval. */
#pragma once

#include <math.h>

#include "coordinator/analysis/comparison.h"
#include "coordinator/statistics/confidence_interval.h"

struct region_measurement {
    const struct group_summary *group;
    struct interval latencies[FIGURE_COUNT]; /* set for the figures that are latencies */
    struct interval *gates;                  /* one for each gate; set for those on a percentile */
};

/* One target in a plain run, or in one step of a sweep. It borrows from the summary. */
struct measurement {
    const struct summary *summary;
    const struct target *planned;
    const struct group_summary *all;
    double step; /* the value of the swept parameter, or NAN */
    bool is_conclusive;
    bool lost_much_time; /* to outages or lockouts */
    enum verdict_status status;
    struct interval figures[FIGURE_COUNT];
    struct region_measurement *regions;
    size_t region_count;
};

struct measurement_settings {
    const struct gate_rules *gates;
    bool counts_from_due;
    struct arena *arena; /* owns the measurements */
};

/* One for each of the summary's targets, in their order; NULL on failure. `step` holds the summary,
 * and for a plain run has the value NAN. */
struct measurement *measurements_read(sqlite3 *database, const struct sweep_step *step,
                                      const struct measurement_settings *settings,
                                      struct error *error);

/* NULL if it lacks that region. */
const struct region_measurement *measurement_region(const struct measurement *measurement,
                                                    const char *name);

/* Whether it went to its end, and met its SLO if it has one. */
bool measurement_passed(const struct measurement *measurement);

/* Whether the two have the same SLO rules, in any order. */
bool measurements_share_slo(const struct measurement *one, const struct measurement *other);

/* Whether both servers counted their answers' tokens. */
bool measurements_have_token_counts(const struct measurement *one, const struct measurement *other);

/* NULL, or why the two values of that figure cannot be compared. */
const char *measurements_mismatch(const struct measurement *before, const struct measurement *after,
                                  enum figure_id figure);

/* Whether its share of failed or unsent requests is over a point higher. */
bool measurement_fails_more(const struct measurement *one, const struct measurement *other);

/* Whether it fails more, or it alone lost much time. Its latencies leave out the users whom it did
 * not serve, so they do not count for it, and it cannot win. */
bool measurement_serves_fewer(const struct measurement *one, const struct measurement *other);

/* Whether its share of bad answers is over a point higher. A run with no checked answer has none
 * that is known to be bad. */
bool measurement_has_more_bad_answers(const struct measurement *one,
                                      const struct measurement *other);

/* after / before - 1; for errors, the difference of the shares. Unknown if there is a mismatch. */
struct interval measurements_change(const struct measurement *before,
                                    const struct measurement *after, enum figure_id figure);

static inline struct interval interval_without_bounds(double value)
{
    return (struct interval){INTERVAL_TOO_FEW, value, NAN, NAN};
}

static inline bool interval_has_bounds(struct interval interval)
{
    return isfinite(interval.low + interval.high);
}
