#include "common/input/quantity.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "common/memory.h"
#include "common/text.h"

struct unit {
    const char *name;
    double size;
};

static const struct unit MULTIPLES[] = {{"", 1}, {"k", 1e3}, {"K", 1e3}, {"M", 1e6}, {"B", 1e9}};

static const struct unit TIME_UNITS[] = {
    {"us", 1e3}, {"ms", 1e6},   {"s", 1e9},    {"sec", 1e9},
    {"m", 60e9}, {"min", 60e9}, {"h", 3600e9}, {"d", 86400e9},
};

/* Reads a plain decimal and any spaces after it; strtod alone would take "0x10", "inf" and "-1". */
static bool take_decimal(const char **text, double *number)
{
    const char *start = *text;
    if (!isdigit((unsigned char)start[start[0] == '.']))
        return false;
    char *end = NULL;
    *number = strtod(start, &end);
    if (strcspn(start, "xX") < (size_t)(end - start))
        return false;
    *text = end + strspn(end, " ");
    return isfinite(*number);
}

static bool take_unit(const char **text, const struct unit *units, size_t count, double *size)
{
    struct span name = {*text, 0};
    while (isalpha((unsigned char)name.data[name.length]))
        name.length++;
    for (size_t i = 0; i < count; i++) {
        if (span_equals(name, units[i].name)) {
            *size = units[i].size;
            *text += name.length + strspn(*text + name.length, " ");
            return true;
        }
    }
    return false;
}

/* Removes the rounding error of scaling by a power of ten: 4.1 times a million is
 * 4099999.9999999995. */
static double as_typed(double scaled)
{
    char digits[32];
    snprintf(digits, sizeof digits, "%.*g", DBL_DIG, scaled);
    return strtod(digits, NULL);
}

bool quantity_number(const char *text, double *number, struct error *error)
{
    const char *rest = text;
    double multiple = 1;
    if (text[0] == '-')
        return FAIL(error, "'%s' is negative", text);
    if (!take_decimal(&rest, number) ||
        !take_unit(&rest, MULTIPLES, ARRAY_LENGTH(MULTIPLES), &multiple) || *rest)
        return FAIL(error, "'%s' is not a number%s", text,
                    strchr(text, ',') ? "; write it with no comma, such as 1500 or 1.5" : "");
    if (multiple != 1)
        *number = as_typed(*number * multiple);
    return isfinite(*number) || FAIL(error, "'%s' is too large", text);
}

static bool add_up_duration(const char *text, double *total_ns)
{
    const char *rest = text;
    if (take_decimal(&rest, total_ns) && !*rest) {
        *total_ns *= SECOND_NS;
        return true;
    }
    *total_ns = 0;
    rest = text;
    do {
        double amount = 0;
        double unit_ns = 0;
        if (!take_decimal(&rest, &amount) ||
            !take_unit(&rest, TIME_UNITS, ARRAY_LENGTH(TIME_UNITS), &unit_ns))
            return false;
        *total_ns += amount * unit_ns;
    } while (*rest);
    return true;
}

bool quantity_duration(const char *text, int64_t *duration_ns, struct error *error)
{
    double total_ns = 0;
    if (!add_up_duration(text, &total_ns))
        return FAIL(error, "'%s' is not a duration such as 800ms, 30s or 1h30m", text);
    if (total_ns > (double)MAX_DURATION_NS)
        return FAIL(error, "'%s' is longer than the limit of 366 days", text);
    *duration_ns = llround(total_ns);
    return true;
}

bool quantity_share(const char *text, double *share, struct error *error)
{
    const char *rest = text;
    bool is_number = take_decimal(&rest, share);
    if (is_number && text_equals(rest, "%"))
        *share = as_typed(*share / 100);
    else if (*rest)
        is_number = false;
    if (is_number && *share == 1 && !*rest)
        return FAIL(error, "a bare 1 is all of them; write 1%% or 100%%");
    if (!is_number || *share > 1)
        return FAIL(error, "'%s' is not a share from 0%% to 100%%, such as 5%% or 0.05", text);
    return true;
}
