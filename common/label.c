#include "common/label.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "common/clock.h"

static const int64_t MINUTE_NS = 60 * SECOND_NS;

/* Rounds to the digits that are shown before it is split into units, so that no label reads
 * "1m60s". */
static int64_t round_for_label(int64_t duration_ns)
{
    int64_t step_ns = MILLISECOND_NS;
    if (duration_ns % MINUTE_NS >= 10 * SECOND_NS)
        step_ns = 10 * MILLISECOND_NS;
    return (duration_ns + step_ns / 2) / step_ns * step_ns;
}

struct label label_duration(int64_t duration_ns)
{
    struct label label = {""};
    if (duration_ns > 0 && duration_ns < SECOND_NS) {
        snprintf(label.text, sizeof label.text, "%.4gms", (double)duration_ns / MILLISECOND_NS);
        return label;
    }
    if (duration_ns > 0)
        duration_ns = round_for_label(duration_ns);
    long long hours = duration_ns / MINUTE_NS / 60;
    long long minutes = duration_ns / MINUTE_NS % 60;
    double seconds = (double)(duration_ns % MINUTE_NS) / SECOND_NS;
    int used = 0;
    if (hours > 0)
        used += snprintf(label.text, sizeof label.text, "%lldh", hours);
    if (minutes != 0)
        used += snprintf(label.text + used, sizeof label.text - used, "%lldm", minutes);
    if (seconds > 0 || used == 0)
        snprintf(label.text + used, sizeof label.text - used, "%.4gs", seconds);
    return label;
}

struct label label_count(double count)
{
    char digits[24];
    snprintf(digits, sizeof digits, "%.0f", fmin(fmax(count, 0), 1e20));
    struct label label = {""};
    size_t used = 0;
    size_t length = strlen(digits);
    for (size_t i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            label.text[used++] = ',';
        label.text[used++] = digits[i];
    }
    return label;
}

struct label label_value(double value)
{
    struct label label = {"-"};
    if (value >= 1e7)
        snprintf(label.text, sizeof label.text, "%.2e", value);
    else if (value >= 9999.95)
        label = label_count(value);
    else if (isfinite(value))
        snprintf(label.text, sizeof label.text, "%.*f", value < 9.995 ? 2 : 1, value);
    return label;
}

struct label label_seconds(double seconds)
{
    return label_duration(llround(seconds * 10) * (SECOND_NS / 10));
}

struct label label_age(double seconds)
{
    struct label label;
    long long whole_seconds = (long long)fmin(fmax(seconds, 0), INT32_MAX);
    long long minutes = whole_seconds / 60;
    long long hours = minutes / 60;
    if (minutes == 0)
        snprintf(label.text, sizeof label.text, "%llds", whole_seconds);
    else if (hours == 0)
        snprintf(label.text, sizeof label.text, "%lldm", minutes);
    else if (hours < 24)
        snprintf(label.text, sizeof label.text, "%lldh%02lldm", hours, minutes % 60);
    else
        snprintf(label.text, sizeof label.text, "%lldd%lldh", hours / 24, hours % 24);
    return label;
}

struct label label_time(double unix_seconds)
{
    struct label label = {"-"};
    time_t seconds = (time_t)unix_seconds;
    struct tm parts;
    if (gmtime_r(&seconds, &parts))
        strftime(label.text, sizeof label.text, "%Y-%m-%d %H:%M:%S UTC", &parts);
    return label;
}
