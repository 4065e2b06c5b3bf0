#include "coordinator/report/timing_text.h"

#include <math.h>

#include "common/label.h"
#include "common/plan/documents.h"

/* Keeps a figure that is already round from moving by a whole step. */
static const double ROUNDING_SLACK = 1e-6;

/* The p99 is given too if the worst error is over this, and over twice the p99. */
static const double SMALL_ERROR_MS = 1;

/* Rounded up to the digits that label_value shows. */
static struct label label_bound(double bound_ms)
{
    double steps_per_ms = 1;
    if (bound_ms < 10000)
        steps_per_ms = bound_ms <= 9.99 ? 100 : 10;
    return label_value(ceil(bound_ms * steps_per_ms - ROUNDING_SLACK) / steps_per_ms);
}

/* `event` is what is timed, such as "token". */
static void describe_bounds(struct buffer *text, const struct timing_summary *timing,
                            const char *event)
{
    if (timing->stamped_share >= 1) {
        buffer_format(text, "every %s has the kernel's stamp of its arrival", event);
        return;
    }
    double percent = floor(1000 * timing->stamped_share + ROUNDING_SLACK) / 10;
    bool is_tail_far = timing->error_max_ms > fmax(SMALL_ERROR_MS, 2 * timing->error_p99_ms);
    buffer_format(text, "%g%% of %ss have a kernel stamp; ", percent, event);
    if (timing->error_p99_ms > 0 && is_tail_far)
        buffer_format(text, "99%% are at most %s ms late, and all at most %s ms",
                      label_bound(timing->error_p99_ms).text,
                      label_bound(timing->error_max_ms).text);
    else
        buffer_format(text, "the rest are at most %s ms late",
                      label_bound(timing->error_max_ms).text);
}

static const char *why_unknown(const struct summary *summary)
{
    if (summary->timing.state == TIMING_NO_TOKENS)
        return plan_sends_documents(&summary->plan) ? "no answer came" : "no token came";
    if (summary->timing.state == TIMING_UNFINISHED)
        return "an agent has not reported its end";
    return summary->is_from_file ? "records do not hold one" : "an agent did not report one";
}

void timing_describe(struct buffer *text, const struct summary *summary)
{
    if (summary->timing.state != TIMING_KNOWN) {
        buffer_format(text, "no error bound, since %s", why_unknown(summary));
        return;
    }
    if (summary_is_sweep(summary))
        buffer_append_text(text, "over all steps, ");
    else if (!isnan(summary->run.from_s) || !isnan(summary->run.to_s))
        buffer_append_text(text, "over the whole run, ");
    describe_bounds(text, &summary->timing,
                    plan_sends_documents(&summary->plan) ? "answer" : "token");
}
