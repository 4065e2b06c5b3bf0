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

bool capacity_search_step(struct capacity_search *search, bool passed)
{
    if (passed)
        search->highest_passed = search->rate;
    else
        search->lowest_failed = search->rate;
    search->steps++;
    if (search->steps == MOST_STEPS)
        return false;
    if (search->lowest_failed == 0) {
        search->rate *= 2;
        return search->rate <= MAX_RATE;
    }
    if (search->highest_passed == 0) {
        search->rate /= 2;
        return search->steps <= MOST_HALVINGS;
    }
    search->rate = to_three_digits(sqrt(search->highest_passed * search->lowest_failed));
    return search->lowest_failed / search->highest_passed > CLOSE_ENOUGH;
}
