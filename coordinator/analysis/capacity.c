#include "coordinator/analysis/capacity.h"

#include <math.h>

#include "common/label.h"
#include "common/text.h"

enum {
    HELD_BACK_LAG_MS = 50
};

/* A step in which a smaller share of the offered requests ended had not reached a steady state. */
static const double STEADY_SHARE = 0.95;

/* In the terms of the step's rate, which may be that of each region. */
static double delivered_per_s(const struct summary *step, const struct group_summary *all)
{
    return all->requests_per_s / (double)MAX(1, step->plan.copies);
}

static bool is_over_concurrency(const struct sweep_summary *search)
{
    return text_equals(search->parameter, "concurrency");
}

static bool offers_a_rate(const struct sweep_step *step)
{
    return step->summary->plan.open_loop;
}

/* The least that any target delivered, and never more than was offered. */
static double sustained_per_s(const struct sweep_step *step)
{
    double rate = offers_a_rate(step) ? step->value : NAN;
    for (size_t i = 0; i < step->summary->target_count; i++)
        rate = fmin(rate, delivered_per_s(step->summary, &step->summary->targets[i].all));
    return rate;
}

const struct sweep_step *capacity_best_step(const struct sweep_summary *search)
{
    const struct sweep_step *best = NULL;
    for (size_t i = 0; i < search->step_count; i++) {
        const struct sweep_step *step = &search->steps[i];
        if (step->met &&
            (!best || !offers_a_rate(step) || sustained_per_s(step) >= sustained_per_s(best)))
            best = step;
    }
    return best;
}

static bool was_held_back_by_cap(const struct sweep_step *step)
{
    const struct summary *summary = step->summary;
    for (size_t i = 0; plan_peak_concurrency(&summary->plan) > 0 && i < summary->target_count;
         i++) {
        const struct group_summary *all = &summary->targets[i].all;
        if (all->requests.unsent > 0 ||
            group_percentile(all, METRIC_LAG, PERCENTILE_99) > HELD_BACK_LAG_MS)
            return true;
    }
    return false;
}

/* Failed and cancelled requests are not delivered, but they did end. */
static bool was_too_short(const struct sweep_step *step)
{
    for (size_t i = 0; i < step->summary->target_count; i++) {
        const struct group_summary *all = &step->summary->targets[i].all;
        double ended_per_s = delivered_per_s(step->summary, all) * (double)all->requests.sent /
                             (double)all->requests.ok;
        if (ended_per_s < STEADY_SHARE * step->value)
            return true;
    }
    return false;
}

/* A step that was cut short, or that the agents could not keep up with, does not show that the
 * server fails at its rate. */
static bool shows_failure(const struct sweep_step *step)
{
    return !step->met && step->is_conclusive && !step->summary->agents_were_overloaded;
}

/* The steps are in order of rate, so those above the lowest that failed add nothing. */
struct capacity capacity_of(const struct sweep_summary *search)
{
    const struct sweep_step *best = capacity_best_step(search);
    struct capacity capacity = {
        .rate = best ? sustained_per_s(best) : NAN,
        .offered = best ? best->value : NAN,
        .fails_at = NAN,
    };
    for (size_t i = 0; i < search->step_count && isnan(capacity.fails_at); i++) {
        const struct sweep_step *step = &search->steps[i];
        bool is_capped = !is_over_concurrency(search) && was_held_back_by_cap(step);
        capacity.is_limited_by_cap |= is_capped;
        capacity.has_short_steps |= best && step >= best && step->met && !is_capped &&
                                    offers_a_rate(step) && was_too_short(step);
        if (shows_failure(step))
            capacity.fails_at = step->value;
    }
    return capacity;
}

/* Three digits, and never rounded up. */
static double rounded_down(double rate)
{
    double scale = rate > 0 ? pow(10, 2 - floor(log10(rate))) : 1;
    return floor(rate * scale * (1 + 1e-12)) / scale;
}

static void describe_rates(struct buffer *text, const struct capacity *capacity)
{
    bool has_failure = !isnan(capacity->fails_at);
    if (isnan(capacity->rate))
        buffer_append_text(text, "no rate that was tried meets the SLOs");
    else
        buffer_format(text, "%s%g requests/s meets the SLOs in every region",
                      has_failure ? "" : "at least ", rounded_down(capacity->rate));
    if (capacity->offered > capacity->rate)
        buffer_format(text, " (delivered, of %g offered)", capacity->offered);
    if (has_failure)
        buffer_format(text, "; %g does not", capacity->fails_at);
}

static void describe_concurrency(struct buffer *text, const struct capacity *capacity)
{
    bool has_failure = !isnan(capacity->fails_at);
    if (isnan(capacity->offered))
        buffer_append_text(text, "no concurrency that was tried meets the SLOs");
    else
        buffer_format(text,
                      "a concurrency of %s%s meets the SLOs in every region, at %g requests/s",
                      has_failure ? "" : "at least ", label_count(capacity->offered).text,
                      rounded_down(capacity->rate));
    if (has_failure)
        buffer_format(text, "; %s does not", label_count(capacity->fails_at).text);
}

void capacity_describe(struct buffer *text, const struct summary *search)
{
    const struct capacity *capacity = &search->sweep.capacity;
    if (is_over_concurrency(&search->sweep))
        describe_concurrency(text, capacity);
    else
        describe_rates(text, capacity);
    if (capacity->is_limited_by_cap)
        buffer_append_text(text, ". The cap on concurrency held requests back, so the server may "
                                 "take more; raise the cap or leave it out");
    if (capacity->has_short_steps)
        buffer_append_text(text, ". The steps were too short to reach a steady state, which limits "
                                 "this figure; give a longer --duration, and a --warmup");
}
