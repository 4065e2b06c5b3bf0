/* coordinator/analysis/sample_summary.h: the figures that reports give of a set of values. */
#pragma once

#include "coordinator/analysis/group_summary.h"
#include "coordinator/statistics/samples.h"

/* Without confidence intervals. */
struct metric_summary sample_summary_of(struct samples *samples);
