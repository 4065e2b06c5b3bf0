#include "coordinator/time/zone.h"

#include <ctype.h>
#include <glib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "common/memory.h"
#include "common/text.h"

struct zone {
    char name[NAME_BYTES];
    GTimeZone *rules;
};

/* GLib also takes paths, offsets and POSIX rules, in which "UTC+3" lies west of Greenwich. */
static bool is_in_zone_database(const char *name)
{
    const char *folder = getenv("TZDIR");
    if (!isupper((unsigned char)name[0]) || strchr(name, '.') || strlen(name) >= NAME_BYTES)
        return false;
    struct buffer path = {0};
    buffer_format(&path, "%s/%s", folder ? folder : "/usr/share/zoneinfo", name);
    bool exists = access(path.data, R_OK) == 0;
    buffer_fini(&path);
    return exists;
}

struct zone *zone_new(const char *name, struct error *error)
{
    GTimeZone *rules = NULL;
    if (text_equals(name, "UTC"))
        rules = g_time_zone_new_utc();
    else if (is_in_zone_database(name))
        rules = g_time_zone_new_identifier(name);
    if (!rules) {
        error_set(error, "'%.64s' is not an IANA time zone, such as UTC or America/Sao_Paulo",
                  name);
        return NULL;
    }
    struct zone *zone = memory_new(1, sizeof *zone);
    text_clean(zone->name, sizeof zone->name, name);
    zone->rules = rules;
    return zone;
}

void zone_free(struct zone *zone)
{
    if (zone)
        g_time_zone_unref(zone->rules);
    free(zone);
}

const char *zone_name(const struct zone *zone)
{
    return zone->name;
}

static int interval_at(const struct zone *zone, int64_t unix_s)
{
    return g_time_zone_find_interval(zone->rules, G_TIME_TYPE_UNIVERSAL, unix_s);
}

int64_t zone_offset_s(const struct zone *zone, int64_t unix_s)
{
    return g_time_zone_get_offset(zone->rules, interval_at(zone, unix_s));
}

int64_t zone_first_moment_s(const struct zone *zone, int64_t local_s)
{
    int64_t by_old_offset_s = local_s - zone_offset_s(zone, local_s - DAY_S);
    int64_t by_new_offset_s = local_s - zone_offset_s(zone, local_s + DAY_S);
    if (by_old_offset_s + zone_offset_s(zone, by_old_offset_s) == local_s)
        return by_old_offset_s;
    if (by_new_offset_s + zone_offset_s(zone, by_new_offset_s) == local_s)
        return by_new_offset_s;
    /* The clocks jumped over that time. The jump lies between the two, so search for it. */
    int64_t too_early_s = by_new_offset_s;
    int64_t late_enough_s = by_old_offset_s;
    while (late_enough_s - too_early_s > 1) {
        int64_t middle_s = too_early_s + (late_enough_s - too_early_s) / 2;
        if (middle_s + zone_offset_s(zone, middle_s) < local_s)
            too_early_s = middle_s;
        else
            late_enough_s = middle_s;
    }
    return late_enough_s;
}

struct local_time zone_describe(const struct zone *zone, int64_t unix_s)
{
    struct local_time described = {""};
    time_t local_s = unix_s + zone_offset_s(zone, unix_s);
    struct tm parts;
    gmtime_r(&local_s, &parts);
    size_t length = strftime(described.text, sizeof described.text, "%Y-%m-%d %H:%M:%S", &parts);
    snprintf(described.text + length, sizeof described.text - length, " %s",
             g_time_zone_get_abbreviation(zone->rules, interval_at(zone, unix_s)));
    return described;
}
