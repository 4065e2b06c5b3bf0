#include "coordinator/analysis/availability.h"

#include <math.h>

#include "common/clock.h"
#include "coordinator/statistics/samples.h"

enum {
    MOST_OUTAGES_LISTED = 10
};

const char *const AVAILABILITY_COLUMNS[] = {"retry_after_us", NULL};

void availability_fini(struct availability *availability)
{
    outage_log_fini(&availability->log);
    g_clear_pointer(&availability->lockouts, g_array_unref);
    g_clear_pointer(&availability->sending, g_array_unref);
    g_clear_pointer(&availability->outages, g_array_unref);
}

/* After any other end, a silence may be the agent's own. */
static bool lasted_to_the_end(enum agent_state state)
{
    return state == AGENT_DONE || state == AGENT_STARTED_LATE || state == AGENT_STOPPED ||
           state == AGENT_REACHED_LIMIT;
}

void availability_add_agent(struct availability *availability, const struct stored_agent *agent)
{
    availability->has_agent_to_the_end |= lasted_to_the_end(agent->state);
    if (agent->started == 0)
        return;
    struct window sending = {
        .from_us = greatest(0, agent->took_over_us),
        .to_us = agent->ended_us == NO_TIME ? INT64_MAX : agent->ended_us,
    };
    windows_append(&availability->sending, sending);
}

/* The part of a Retry-After that the user would not have paused anyway. */
static struct window lockout_after(const struct record *record, const struct plan *plan)
{
    int64_t own_pause_us = greatest(PAUSE_AFTER_FAILURE_NS, plan->prompt.think_ns) / MICROSECOND_NS;
    int64_t end_us = record_end_us(record);
    return (struct window){end_us + own_pause_us, end_us + record->retry_after_us};
}

/* Its idle time also holds its lag, which is the agent's and not the user's. */
static int64_t pause_before_us(const struct record *record)
{
    return greatest(0, greatest(0, record->idle_us) - greatest(0, record->lag_us));
}

void availability_add_request(struct availability *availability, const struct record *record,
                              const struct plan *plan, struct measured_time time)
{
    struct measured_time *all = &availability->time;
    outage_log_add(&availability->log, record);
    availability->request_count++;
    availability->paused_s += (double)pause_before_us(record) / 1e6;
    struct window lockout = window_overlap(lockout_after(record, plan), time.window);
    if (!plan->open_loop && window_length_us(lockout) > 0)
        windows_append(&availability->lockouts, lockout);
    if (window_length_us(time.asked_for) == 0)
        return;
    if (!availability->has_requests)
        *all = time;
    availability->has_requests = true;
    all->origin_us = least(all->origin_us, time.origin_us);
    all->window.from_us = least(all->window.from_us, time.window.from_us);
    all->window.to_us = greatest(all->window.to_us, time.window.to_us);
}

/* Users are dealt out to the regions, so with too few of them a region may have none. */
static bool may_send_nothing(const struct plan *plan, const struct stage *stage)
{
    if (plan->open_loop)
        return !plan->replays_trace && stage->first_rate == 0 && stage->rate == 0;
    return greatest(stage->first_concurrency, stage->concurrency) < greatest(1, plan->region_count);
}

static void leave_out_pauses(struct availability *availability, const struct plan *plan)
{
    GArray *pauses = NULL;
    struct window stage = {.to_us = availability->time.origin_us};
    for (size_t i = 0; plan->stage_count > 1 && i < plan->stage_count; i++) {
        stage.from_us = stage.to_us;
        stage.to_us += plan->stages[i].duration_ns / MICROSECOND_NS;
        if (!may_send_nothing(plan, &plan->stages[i]))
            continue;
        outage_log_add_pause(&availability->log, stage);
        windows_append(&pauses, stage);
    }
    windows_subtract(&availability->lockouts, pauses);
    g_clear_pointer(&pauses, g_array_unref);
}

static int compare_starts(const void *left, const void *right)
{
    int64_t left_us = ((const struct window *)left)->from_us;
    int64_t right_us = ((const struct window *)right)->from_us;
    return (left_us > right_us) - (left_us < right_us);
}

/* While no agent sent, as before a takeover, nothing is known of the server. */
static void leave_out_gaps(struct availability *availability)
{
    int64_t sent_until_us = 0;
    if (availability->sending)
        g_array_sort(availability->sending, compare_starts);
    for (guint i = 0; i < windows_count(availability->sending); i++) {
        const struct window *sending = windows_at(availability->sending, i);
        if (sending->from_us > sent_until_us)
            outage_log_add_pause(&availability->log,
                                 (struct window){sent_until_us, sending->from_us});
        sent_until_us = greatest(sent_until_us, sending->to_us);
    }
}

/* An outage with failures already counts for every user. */
static void take_outages_out_of_lockouts(struct availability *availability)
{
    GArray *spans = NULL;
    for (guint i = 0; i < availability->outages->len; i++) {
        const struct outage *outage = &g_array_index(availability->outages, struct outage, i);
        if (outage->failed > 0)
            windows_append(&spans, outage->span);
    }
    windows_subtract(&availability->lockouts, spans);
    g_clear_pointer(&spans, g_array_unref);
}

static int64_t median_us(const struct group_summary *group, enum metric_id metric)
{
    return llround(1000 * fmax(0, group_percentile(group, metric, PERCENTILE_50)));
}

/* Where pauses vary, any silence after a lone failure may be one of them. */
static int64_t longest_pause_ns(const struct plan *plan)
{
    const struct prompt_plan *prompt = &plan->prompt;
    bool varies = plan->script_count > 0 || prompt->think_times || prompt->think_distribution;
    return varies ? MAX_DURATION_NS : prompt->think_ns;
}

/* A report is made without the scripts, so their pauses are taken from the records. */
double availability_mean_pause_s(const struct availability *availability, const struct plan *plan)
{
    if (plan->script_count > 0)
        return availability->paused_s / (double)greatest(1, availability->request_count);
    return (double)plan->prompt.think_ns / SECOND_NS;
}

void availability_find_outages(struct availability *availability, const struct plan *plan,
                               const struct group_summary *group)
{
    const struct measured_time *time = &availability->time;
    bool is_timed = plan_duration_ns(plan) > 0;
    struct outage_settings settings = {
        .measured = is_timed ? time->window : time->asked_for,
        .open_loop = plan->open_loop,
        .lasted_to_the_end = is_timed && availability->has_agent_to_the_end,
        .think_us = longest_pause_ns(plan) / MICROSECOND_NS,
        .usual_ttft_us = median_us(group, metric_of_wait(group->sends_documents, false)),
        .usual_e2e_us = median_us(group, METRIC_E2E),
    };
    leave_out_pauses(availability, plan);
    leave_out_gaps(availability);
    availability->outages = outage_log_find(&availability->log, &settings);
    outage_log_fini(&availability->log);
    take_outages_out_of_lockouts(availability);
    availability->usual_cycle_s =
        group->metrics[METRIC_E2E].mean / 1000 + availability_mean_pause_s(availability, plan);
}

static double total_seconds(const GArray *outages)
{
    int64_t total_us = 0;
    for (guint i = 0; i < outages->len; i++)
        total_us += window_length_us(g_array_index(outages, struct outage, i).span);
    return (double)total_us / 1e6;
}

static int compare_longest_first(const void *left, const void *right)
{
    int64_t left_us = window_length_us(((const struct outage *)left)->span);
    int64_t right_us = window_length_us(((const struct outage *)right)->span);
    return (left_us < right_us) - (left_us > right_us);
}

struct outage_list availability_summarize(const struct availability *availability,
                                          double duration_s, struct arena *arena)
{
    GArray *outages = g_array_new(false, false, sizeof(struct outage));
    for (guint i = 0; i < availability->outages->len; i++) {
        struct outage outage = g_array_index(availability->outages, struct outage, i);
        if (outage_is_convincing(&outage, llround(duration_s * 1e6)))
            g_array_append_val(outages, outage);
    }
    g_array_sort(outages, compare_longest_first);
    struct outage_list list = {
        .count = outages->len,
        .total_s = reported_figure(total_seconds(outages)),
        .longest_count = MIN(outages->len, (guint)MOST_OUTAGES_LISTED),
    };
    list.longest = arena_allocate(arena, list.longest_count, sizeof *list.longest);
    for (size_t i = 0; i < list.longest_count; i++) {
        const struct outage *outage = &g_array_index(outages, struct outage, i);
        list.longest[i] = (struct outage_summary){
            .from_s = reported_figure((double)outage->span.from_us / 1e6),
            .duration_s = reported_figure(window_length_s(outage->span)),
            .failed = outage->failed,
            .waiting = outage->waiting,
        };
    }
    g_array_unref(outages);
    return list;
}

double availability_served_s(const struct availability *availability)
{
    double measured_s = window_length_s(availability->time.window);
    return measured_s - total_seconds(availability->outages);
}

double availability_locked_out_users(const struct availability *availability)
{
    int64_t total_us = 0;
    for (guint i = 0; i < windows_count(availability->lockouts); i++)
        total_us += window_length_us(*windows_at(availability->lockouts, i));
    if (total_us == 0)
        return 0;
    return reported_figure((double)total_us / (double)window_length_us(availability->time.window));
}
