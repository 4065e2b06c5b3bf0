#include "coordinator/schedule/timetable.h"

#include <stdlib.h>

#include "common/clock.h"
#include "common/label.h"
#include "common/memory.h"
#include "common/random.h"
#include "coordinator/schedule/cron.h"
#include "coordinator/spec/keys.h"
#include "coordinator/time/time_input.h"

struct timetable {
    struct zone *zone;
    struct schedule_rules rules;
    struct buffer text;
    int64_t jitter_us;
    int64_t until_us;

    /* One of these gives the slots: the cron line, if the other two are 0. */
    int64_t period_us;
    int64_t one_off_slot_us;
    struct cron cron;
};

static bool read_zone(struct timetable *timetable, const struct section *section)
{
    const char *name = "";
    struct error error;
    if (!key_read_text(section, KEY_SCHEDULE_TIMEZONE, &name))
        return false;
    timetable->zone = zone_new(name, &error);
    return timetable->zone || REFUSE_KEY(section, KEY_SCHEDULE_TIMEZONE, "%s", error.text);
}

static bool read_time(const struct section *section, enum spec_key key,
                      struct time_input_context context, int64_t *unix_us)
{
    const char *text = NULL;
    struct error error;
    if (!key_read_text(section, key, &text))
        return false;
    if (text && !time_input_parse(text, context, unix_us, &error))
        return REFUSE_KEY(section, key, "%s", error.text);
    return *unix_us > 0 || REFUSE_KEY(section, key, "that time has passed");
}

static bool read_cron(struct timetable *timetable, const struct section *section)
{
    const char *line = "";
    struct error error;
    if (!key_read_text(section, KEY_SCHEDULE_CRON, &line))
        return false;
    if (!cron_parse(&timetable->cron, line, &error))
        return REFUSE_KEY(section, KEY_SCHEDULE_CRON, "%s", error.text);
    buffer_format(&timetable->text, "%s in %s", line, zone_name(timetable->zone));
    return true;
}

static bool read_period(struct timetable *timetable, const struct section *section)
{
    int64_t period_ns = 0;
    if (!key_read_duration(section, KEY_SCHEDULE_EVERY, &period_ns))
        return false;
    timetable->period_us = period_ns / MICROSECOND_NS;
    buffer_format(&timetable->text, "every %s", label_duration(period_ns).text);
    return true;
}

static bool read_recurrence(struct timetable *timetable, const struct section *section,
                            int64_t now_us)
{
    if (!key_check_alternatives(section, KEY_SCHEDULE_CRON))
        return false;
    if (key_is_set(section, KEY_SCHEDULE_CRON))
        return read_cron(timetable, section);
    if (key_is_set(section, KEY_SCHEDULE_EVERY))
        return read_period(timetable, section);
    if (!key_is_set(section, KEY_SCHEDULE_AT))
        return REFUSE(section, NULL,
                      "when should it run? Give `cron`, `every` or `at` under `schedule` "
                      "(--cron, --every or --at)");
    struct time_input_context context = {.zone = timetable->zone, .now_us = now_us};
    if (!read_time(section, KEY_SCHEDULE_AT, context, &timetable->one_off_slot_us))
        return false;
    buffer_format(&timetable->text, "once, at %s",
                  zone_describe(timetable->zone, timetable->one_off_slot_us / SECOND_US).text);
    return true;
}

static bool read_jitter_deadline_and_until(struct timetable *timetable,
                                           const struct section *section, int64_t now_us)
{
    struct time_input_context context = {
        .zone = timetable->zone, .now_us = now_us, .is_an_end = true};
    int64_t jitter_ns = 0;
    int64_t deadline_ns = 0;
    timetable->until_us = NO_SLOT;
    if (!key_read_duration(section, KEY_SCHEDULE_JITTER, &jitter_ns) ||
        !key_read_duration(section, KEY_SCHEDULE_DEADLINE, &deadline_ns) ||
        !read_time(section, KEY_SCHEDULE_UNTIL, context, &timetable->until_us))
        return false;
    timetable->jitter_us = jitter_ns / MICROSECOND_NS;
    timetable->rules.deadline_us = deadline_ns / MICROSECOND_NS;
    if (jitter_ns > 0)
        buffer_format(&timetable->text, ", up to %s later", label_duration(jitter_ns).text);
    if (timetable->until_us != NO_SLOT)
        buffer_format(&timetable->text, ", until %s",
                      zone_describe(timetable->zone, timetable->until_us / SECOND_US).text);
    return true;
}

static bool read_budget(struct schedule_rules *rules, const struct section *schedule)
{
    struct section budget = key_section(schedule, KEY_SCHEDULE_BUDGET);
    return key_check_mapping(&budget, KEY_SCHEDULE_BUDGET) &&
           key_read_number(&budget, KEY_BUDGET_TOKENS, &rules->token_budget) &&
           key_read_number(&budget, KEY_BUDGET_COST, &rules->cost_budget);
}

struct timetable *timetable_new(struct document *document, int64_t added_at_us, struct error *error)
{
    struct section root = section_root(document, error);
    struct section section = key_section(&root, KEY_SCHEDULE);
    struct timetable *timetable = memory_new(1, sizeof *timetable);
    if (key_check_mapping(&section, KEY_SCHEDULE) && read_zone(timetable, &section) &&
        read_recurrence(timetable, &section, added_at_us) &&
        read_jitter_deadline_and_until(timetable, &section, added_at_us) &&
        read_budget(&timetable->rules, &section))
        return timetable;
    timetable_free(timetable);
    return NULL;
}

void timetable_free(struct timetable *timetable)
{
    if (!timetable)
        return;
    zone_free(timetable->zone);
    buffer_fini(&timetable->text);
    free(timetable);
}

const struct schedule_rules *timetable_rules(const struct timetable *timetable)
{
    return &timetable->rules;
}

const struct zone *timetable_zone(const struct timetable *timetable)
{
    return timetable->zone;
}

const char *timetable_text(const struct timetable *timetable)
{
    return buffer_text(&timetable->text);
}

static int64_t next_slot_ignoring_until(const struct timetable *timetable, int64_t after_us)
{
    if (timetable->one_off_slot_us)
        return timetable->one_off_slot_us > after_us ? timetable->one_off_slot_us : NO_SLOT;
    if (timetable->period_us)
        return (after_us / timetable->period_us + 1) * timetable->period_us;
    return cron_next_s(&timetable->cron, timetable->zone, after_us / SECOND_US) * SECOND_US;
}

int64_t timetable_next(const struct timetable *timetable, int64_t after_us)
{
    int64_t slot_us = next_slot_ignoring_until(timetable, after_us);
    return slot_us < timetable->until_us ? slot_us : NO_SLOT;
}

int64_t timetable_start_of(const struct timetable *timetable, const char *name, int64_t slot_us)
{
    if (timetable->jitter_us == 0 || slot_us == NO_SLOT)
        return slot_us;
    int64_t room_us =
        least(timetable->jitter_us, next_slot_ignoring_until(timetable, slot_us) - slot_us);
    struct random random = random_for(random_seed_from(name), RANDOM_OTHER, (uint64_t)slot_us);
    return slot_us + (int64_t)random_below(&random, (uint64_t)room_us);
}

double timetable_slots_per_day(const struct timetable *timetable)
{
    if (timetable->period_us)
        return (double)(DAY_S * SECOND_US) / (double)timetable->period_us;
    return timetable->one_off_slot_us ? 0 : cron_mean_per_day(&timetable->cron);
}
