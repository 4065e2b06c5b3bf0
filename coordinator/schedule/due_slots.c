#include "coordinator/schedule/due_slots.h"

enum {
    MAX_SKIPS_LISTED = 1000 /* at a time; one more row then stands for all the rest */
};

static void skip(json_t *skips, int64_t slot_us, const char *reason)
{
    json_t *overflow = json_array_get(skips, MAX_SKIPS_LISTED);
    if (!overflow) {
        json_array_append_new(skips, json_pack("[Iis]", (json_int_t)slot_us, 1, reason));
        return;
    }
    json_integer_set(json_array_get(overflow, 0), slot_us);
    json_integer_set(json_array_get(overflow, 1),
                     json_integer_value(json_array_get(overflow, 1)) + 1);
}

static const char *why_passed(int64_t start_us, struct circumstances circumstances)
{
    if (start_us < circumstances.serving_since_us)
        return "serve was not running";
    return circumstances.obstacle ? circumstances.obstacle
                                  : "serve stood still, or its clock jumped";
}

static const char *why_not_now(const struct schedule *schedule, int64_t start_us,
                               struct circumstances circumstances)
{
    if (circumstances.now_us - start_us > timetable_rules(schedule->timetable)->deadline_us)
        return why_passed(start_us, circumstances);
    return schedule->problem.text[0] ? schedule->problem.text : circumstances.obstacle;
}

static int64_t start_of(const struct schedule *schedule, int64_t slot_us)
{
    return timetable_start_of(schedule->timetable, schedule->name, slot_us);
}

struct turn slots_take_due(struct schedule *schedule, struct circumstances circumstances)
{
    struct turn turn = {.skips = json_array(), .slot_us = NO_SLOT};
    int64_t start_us = 0;
    for (int64_t slot_us = schedule_next_slot(schedule);
         slot_us != NO_SLOT && start_of(schedule, slot_us) <= circumstances.now_us;
         slot_us = schedule_next_slot(schedule)) {
        if (turn.slot_us != NO_SLOT)
            skip(turn.skips, turn.slot_us, why_passed(start_us, circumstances));
        schedule->standing.reached_us = slot_us;
        turn.slot_us = slot_us;
        start_us = start_of(schedule, slot_us);
    }
    if (turn.slot_us == NO_SLOT)
        return turn;
    const char *reason = why_not_now(schedule, start_us, circumstances);
    if (!reason && schedule_lacks_budget(schedule)) {
        schedule->standing.is_spent = true;
        reason = "what is left of the budget is less than a run takes";
    }
    if (reason) {
        skip(turn.skips, turn.slot_us, reason);
        turn.slot_us = NO_SLOT;
    }
    turn.latest_start_us = start_us + timetable_rules(schedule->timetable)->deadline_us;
    return turn;
}
