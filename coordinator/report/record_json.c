#include "coordinator/report/record_json.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/clock.h"
#include "coordinator/analysis/request_phases.h"
#include "coordinator/import/record_reader.h"

static int64_t origin_us_of(const struct record_run *run)
{
    return run->started_at >= 0 && run->started_at < 1e10 ? llround(run->started_at * 1e6) : 0;
}

static void write_number(struct json_mapper *mapper, const struct record_field *field,
                         int64_t value, const struct record_run *run)
{
    const char *key = field->exported;
    if (map_is_null(mapper, key, value == UNKNOWN))
        return;
    if (field->kind == FIELD_DURATION)
        map_number(mapper, key, &(double){(double)value / 1e3});
    else if (field->kind == FIELD_INSTANT)
        map_number(mapper, key, &(double){(double)(origin_us_of(run) + value) / 1e6});
    else if (field->kind == FIELD_FLAG)
        map_flag(mapper, key, &(bool){value != 0});
    else
        map_integer(mapper, key, &value);
}

static void write_fields(struct json_mapper *mapper, const struct record *record,
                         const struct record_run *run)
{
    for (size_t i = 0; i < RECORD_FIELD_COUNT; i++) {
        const struct record_field *field = &RECORD_FIELDS[i];
        if (field->kind == FIELD_TEXT) {
            const char *text = record_text(record, field);
            map_text_or_null(mapper, field->exported, &(const char *){text[0] ? text : NULL});
        } else if (field->kind != FIELD_HISTOGRAM) {
            write_number(mapper, field, record_number(record, field), run);
        }
    }
}

static void write_phases(struct json_mapper *mapper, const struct record *record)
{
    struct request_phases phases = request_phases_of(record);
    struct json_mapper list = map_array(mapper, RECORD_KEY_PHASES, &phases.count);
    for (struct phase *phase = phases.items; phase < phases.items + phases.count; phase++) {
        struct json_mapper members = map_object(&list, NULL);
        map_text(&members, "name", &phase->name);
        map_text(&members, "title", &phase->title);
        map_number(&members, "from_ms", &(double){(double)phase->from_us / 1e3});
        map_number(&members, "ms", &(double){(double)phase->length_us / 1e3});
    }
}

/* Printed JSON has its Unix times to 10 microseconds. Rounding all alike makes a report the same
 * whether or not its JSON came as text. A time may then lie just before the run's start. */
static int64_t since_start_us(int64_t unix_us, const struct record_run *run)
{
    char printed[32];
    snprintf(printed, sizeof printed, "%.15g", (double)unix_us / 1e6);
    return greatest(0, llround(strtod(printed, NULL) * 1e6) - origin_us_of(run));
}

static void read_fields(const struct json_mapper *mapper, struct record *record,
                        const struct record_run *run)
{
    record_init(record);
    record_read_json_leniently(record, mapper->json);
    record->due_us = since_start_us(record->due_us, run);
    record->start_us = since_start_us(record->start_us, run);
}

void map_record_members(struct json_mapper *mapper, struct record *record, struct record_run *run)
{
    if (json_mapper_is_reading(mapper))
        read_fields(mapper, record, run);
    else
        write_fields(mapper, record, run);
    map_integer(mapper, RECORD_KEY_RUN, &run->id);
    map_number(mapper, RECORD_KEY_STEP, &run->step_value);
    if (!json_mapper_is_reading(mapper))
        write_phases(mapper, record);
}
