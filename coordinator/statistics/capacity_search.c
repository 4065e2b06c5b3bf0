#include "coordinator/statistics/capacity_search.h"

#include <math.h>

#include "common/plan/plan.h"

enum {
    MOST_HALVINGS = 5,
    MOST_STEPS = 24
};

static const double CLOSE_ENOUGH = 1.05;

static double to_three_digits(double value)
{
    double scale = pow(10, 2 - floor(log10(value)));
    return round(value * scale) / scale;
}

/* False if it was the last step that is allowed. */
static bool note_result(struct capacity_search *search, bool passed)
{
    if (passed)
        search->highest_passed = search->level;
    else
        search->lowest_failed = search->level;
    search->steps++;
    return search->steps < MOST_STEPS;
}

bool capacity_search_step_rate(struct capacity_search *search, bool passed)
{
    if (!note_result(search, passed))
        return false;
    if (search->lowest_failed == 0) {
        search->level *= 2;
        return search->level <= MAX_RATE;
    }
    if (search->highest_passed == 0) {
        search->level /= 2;
        return search->steps <= MOST_HALVINGS;
    }
    search->level = to_three_digits(sqrt(search->highest_passed * search->lowest_failed));
    return search->lowest_failed / search->highest_passed > CLOSE_ENOUGH;
}

bool capacity_search_step_concurrency(struct capacity_search *search, bool passed)
{
    if (!note_result(search, passed))
        return false;
    if (search->lowest_failed == 0) {
        search->level *= 2;
        return search->level <= MAX_CONCURRENCY;
    }
    if (search->highest_passed == 0) {
        search->level = floor(search->level / 2);
        return search->level >= 1;
    }
    search->level = round(sqrt(search->highest_passed * search->lowest_failed));
    return search->lowest_failed >
           fmax(search->highest_passed + 1, search->highest_passed * CLOSE_ENOUGH);
}
