#include "coordinator/statistics/figure.h"

#include <math.h>

#include "coordinator/statistics/samples.h"

json_t *figure_to_json(double value)
{
    double rounded = rounded_to_thousandths(value);
    return isfinite(rounded) ? json_real(rounded) : json_null();
}

void figure_set(json_t *object, const char *key, double value)
{
    json_object_set_new(object, key, figure_to_json(value));
}
