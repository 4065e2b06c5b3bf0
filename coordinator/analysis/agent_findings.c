#include "coordinator/analysis/agent_findings.h"
#include "common/plan/documents.h"

#include <math.h>

#include "common/label.h"
#include "coordinator/analysis/agent_overload.h"
#include "coordinator/analysis/name_list.h"

enum {
    UNCERTAIN_CLOCK_MS = 150
};

static const double BUSY_CPU = 0.5; /* of a core */

static const char SPOOL_NOTE[] =
    " Any spool that it left is added once an agent delivers it to this store.";

static bool ran_to_the_end(const struct agent_summary *agent)
{
    return agent->state == AGENT_DONE || agent->state == AGENT_STARTED_LATE;
}

static void describe_loss(struct buffer *text, const struct agent_summary *agent)
{
    buffer_format(text, "Agent %s in %s %s", agent->name, agent->region,
                  ran_to_the_end(agent) ? "fell short" : "was lost");
    if (!ran_to_the_end(agent) && !isnan(agent->ended_after_s))
        buffer_format(text, " %s into the run", label_seconds(agent->ended_after_s).text);
    if (agent->detail && agent->detail[0])
        buffer_format(text, ": %s", agent->detail);
    buffer_format(text, ". It started %s%s requests, and %s are recorded. ",
                  agent->state == AGENT_LOST ? "at least " : "",
                  label_count((double)agent->started).text,
                  label_count((double)agent->recorded).text);
}

/* The last that was given its share, directly or not; NULL if none was. */
static const struct agent_summary *last_successor(const struct summary *summary,
                                                  const struct agent_summary *agent)
{
    const struct agent_summary *last = agent;
    for (size_t i = 0; i < summary->agent_count; i++) {
        const struct agent_summary *each = &summary->agents[i];
        if (each->predecessor && text_equals(each->predecessor, last->name))
            last = each;
    }
    return last == agent ? NULL : last;
}

/* What became of a lost agent's share. */
enum takeover {
    TAKEOVER_DONE,
    TAKEOVER_COMING,
    TAKEOVER_FAILED,
    TAKEOVER_NONE,
    TAKEOVER_COUNT,
};

static enum takeover takeover_from(const struct summary *summary, const struct agent_summary *agent)
{
    const struct agent_summary *last = last_successor(summary, agent);
    if (agent->successor)
        return TAKEOVER_DONE;
    if (last && last->state == AGENT_WORKING)
        return TAKEOVER_COMING;
    return last && last->detail && last->detail[0] ? TAKEOVER_FAILED : TAKEOVER_NONE;
}

static void describe_takeover(struct buffer *text, const struct summary *summary,
                              const struct agent_summary *agent)
{
    const struct agent_summary *last = last_successor(summary, agent);
    enum takeover takeover = takeover_from(summary, agent);
    if (takeover == TAKEOVER_DONE)
        buffer_format(text,
                      "Agent %s took its share over after a gap of %s. "
                      "What was due in the gap was not sent, and rates count it as idle time.",
                      agent->successor, label_seconds(agent->gap_s).text);
    else if (last && takeover == TAKEOVER_COMING)
        buffer_format(text, "Agent %s is about to take its share over.", last->name);
    else if (last && takeover == TAKEOVER_FAILED)
        buffer_format(text, "Agent %s could not take its share over: %s.", last->name,
                      last->detail);
    else
        buffer_append_text(text, "Its load was not handed on.");
    if (agent->state == AGENT_LOST && takeover != TAKEOVER_DONE)
        buffer_append_text(text, SPOOL_NOTE);
}

/* Agents that were lost in the same way. */
struct losses {
    const struct agent_summary *first;
    struct name_list others;
    int64_t others_started;
    int64_t others_recorded;
    double others_longest_gap_s;
};

static void add_loss(struct losses *losses, const struct agent_summary *agent)
{
    if (!losses->first) {
        losses->first = agent;
        return;
    }
    name_list_add(&losses->others, agent->name);
    losses->others_started += agent->started;
    losses->others_recorded += agent->recorded;
    losses->others_longest_gap_s = fmax(losses->others_longest_gap_s, agent->gap_s);
}

static void report_losses(struct summary *summary, const struct losses *losses)
{
    if (!losses->first)
        return;
    struct buffer text = {0};
    describe_loss(&text, losses->first);
    describe_takeover(&text, summary, losses->first);
    if (losses->others.count > 0) {
        name_list_describe_likewise(&text, "for", &losses->others);
        buffer_format(&text, " Of at least %s requests started there, %s are recorded",
                      label_count((double)losses->others_started).text,
                      label_count((double)losses->others_recorded).text);
        if (losses->first->successor)
            buffer_format(&text, ", and the longest gap was %s",
                          label_seconds(losses->others_longest_gap_s).text);
        buffer_append_text(&text, ".");
    }
    summary_add_finding(summary, "agent_lost", NULL, "%s", text.data);
    buffer_fini(&text);
}

void find_lost_agents(struct summary *summary)
{
    struct losses ended_early[TAKEOVER_COUNT] = {0};
    struct losses fell_short[TAKEOVER_COUNT] = {0};
    for (size_t i = 0; i < summary->agent_count; i++) {
        const struct agent_summary *agent = &summary->agents[i];
        struct losses *losses = ran_to_the_end(agent) ? fell_short : ended_early;
        if (summary_agent_was_lost(agent))
            add_loss(&losses[takeover_from(summary, agent)], agent);
    }
    for (enum takeover takeover = 0; takeover < TAKEOVER_COUNT; takeover++) {
        report_losses(summary, &ended_early[takeover]);
        report_losses(summary, &fell_short[takeover]);
    }
}

void find_absent_regions(struct summary *summary)
{
    struct name_list regions = {0};
    for (size_t i = 0; i < summary->agent_count; i++) {
        if (summary->agents[i].state == AGENT_ABSENT)
            name_list_add(&regions, summary->agents[i].region);
    }
    if (regions.count == 0)
        return;
    bool is_one = regions.count == 1;
    struct buffer names = {0};
    name_list_describe(&names, &regions);
    summary_add_finding(
        summary, "region_missing", NULL,
        "%s %s had no agent, so the run went ahead without %s load was not handed on.",
        is_one ? "Region" : "Regions", names.data, is_one ? "it. Its" : "them. Their");
    buffer_fini(&names);
}

/* How badly an agent has some trouble; 0 if it does not have it. */
typedef double severity_function(const struct summary *summary, const struct agent_summary *agent);

/* Gives the agent that has it worst, or NULL. Appends a sentence that names any others. */
static const struct agent_summary *find_worst_agent(const struct summary *summary,
                                                    severity_function *severity_of,
                                                    struct buffer *likewise)
{
    const struct agent_summary *worst = NULL;
    double worst_severity = 0;
    for (size_t i = 0; i < summary->agent_count; i++) {
        double severity = severity_of(summary, &summary->agents[i]);
        if (severity > worst_severity) {
            worst = &summary->agents[i];
            worst_severity = severity;
        }
    }
    struct name_list others = {0};
    for (size_t i = 0; worst && i < summary->agent_count; i++) {
        if (&summary->agents[i] != worst && severity_of(summary, &summary->agents[i]) > 0)
            name_list_add(&others, summary->agents[i].name);
    }
    name_list_describe_likewise(likewise, "for", &others);
    return worst;
}

/* An agent that is too old to report its timing has no --workers either. */
static const char *advice_for(const struct agent_summary *agent)
{
    if (agent->loop.timing.state == TIMING_NOT_REPORTED)
        return "Add agents, or give it a core of its own.";
    if (agent->loop.workers > 1)
        return "Add agents, or give each of its workers a core of its own.";
    if (agent->loop.peak_cpu < BUSY_CPU)
        return "Give it a core of its own; --workers auto helps only once it fills one.";
    return "Use more cores with --workers auto, add agents, or give it a core of its own.";
}

static double standstill_ms(const struct summary *summary, const struct agent_summary *agent)
{
    return overload_of_agent(summary, agent) == LOOP_STOOD_STILL ? agent->loop.delay_max_ms : 0;
}

static void describe_standstill(struct buffer *text, const struct summary *summary,
                                const struct agent_summary *agent)
{
    const struct loop_summary *loop = &agent->loop;
    enum stall_harm harm = overload_harm_of_stall(summary, agent);
    buffer_format(text, "Agent %s stood still for %s, so ", agent->name,
                  label_seconds(loop->delay_max_ms / 1000).text);
    if (harm == STALL_HELD_USERS_UP)
        buffer_append_text(text, "its users could send nothing for that long.");
    else
        buffer_append_text(text, "the longest waits here may be its own.");
    if (harm == STALL_DELAYED_TOKENS)
        buffer_format(text, " A token's time can be up to %s ms late.",
                      label_value(loop->timing.error_max_ms).text);
    if (harm == STALL_DELAYED_STARTS)
        buffer_format(text, " A request took %s ms to start or to be sent.",
                      label_value(overload_times_in(summary, agent->region).longest_start_ms).text);
}

static void find_standstills(struct summary *summary)
{
    struct buffer likewise = {0};
    struct buffer text = {0};
    const struct agent_summary *agent = find_worst_agent(summary, standstill_ms, &likewise);
    if (agent) {
        describe_standstill(&text, summary, agent);
        summary_add_finding(summary, "generator_overloaded", NULL,
                            "%s%s Look for a pause, swapping or a busy machine.", text.data,
                            buffer_text(&likewise));
    }
    buffer_fini(&text);
    buffer_fini(&likewise);
}

static const char *timed_event(const struct summary *summary)
{
    return plan_sends_documents(&summary->plan) ? "answer" : "token";
}

/* Appends "known only within 30 ms at p99, beside a median TTFT of ...". */
static void describe_error(struct buffer *text, const struct summary *summary,
                           const struct agent_summary *agent)
{
    struct region_times times = overload_times_in(summary, agent->region);
    buffer_format(text, "known only within %s ms at p99, beside a median %s of %s ms",
                  label_value(agent->loop.timing.error_p99_ms).text,
                  METRICS[metric_of_wait(plan_sends_documents(&summary->plan), false)].title,
                  label_value(times.median_ttft_ms).text);
    if (!isnan(times.mean_gap_ms))
        buffer_format(text, " and %s ms between tokens", label_value(times.mean_gap_ms).text);
}

static double own_error_ms(const struct summary *summary, const struct agent_summary *agent)
{
    bool has_it = overload_of_agent(summary, agent) == LOOP_TIMED_LATE;
    return has_it ? agent->loop.timing.error_p99_ms : 0;
}

static void find_late_tokens(struct summary *summary)
{
    struct buffer likewise = {0};
    struct buffer error = {0};
    const struct agent_summary *agent = find_worst_agent(summary, own_error_ms, &likewise);
    if (agent) {
        describe_error(&error, summary, agent);
        summary_add_finding(summary, "generator_overloaded", NULL,
                            "Agent %s could not keep up: its loop ran up to %s ms late, and used "
                            "up to %.0f%% of a core. So its %s times are %s.%s %s",
                            agent->name, label_value(agent->loop.delay_max_ms).text,
                            100 * agent->loop.peak_cpu, timed_event(summary), error.data,
                            buffer_text(&likewise), advice_for(agent));
    }
    buffer_fini(&error);
    buffer_fini(&likewise);
}

static double late_end_ms(const struct summary *summary, const struct agent_summary *agent)
{
    return overload_of_agent(summary, agent) == LOOP_READ_ENDS_LATE ? agent->loop.delay_p99_ms : 0;
}

static void find_late_ends(struct summary *summary)
{
    struct buffer likewise = {0};
    const struct agent_summary *agent = find_worst_agent(summary, late_end_ms, &likewise);
    if (agent)
        summary_add_finding(
            summary, "generator_overloaded", NULL,
            "Agent %s could not keep up for %s of %s: its loop ran %s ms late at p99, beside a "
            "median request of %s ms. Each user's next request waited for it, so the server got "
            "less load than planned.%s %s",
            agent->name, label_seconds(agent->loop.strained_s).text,
            label_seconds(agent->loop.watched_s).text, label_value(agent->loop.delay_p99_ms).text,
            label_value(overload_times_in(summary, agent->region).median_e2e_ms).text,
            buffer_text(&likewise), advice_for(agent));
    buffer_fini(&likewise);
}

static double behind_s(const struct summary *summary, const struct agent_summary *agent)
{
    return overload_of_agent(summary, agent) == LOOP_FELL_BEHIND ? agent->loop.strained_s : 0;
}

static void find_agents_behind(struct summary *summary)
{
    struct buffer likewise = {0};
    const struct agent_summary *agent = find_worst_agent(summary, behind_s, &likewise);
    if (agent)
        summary_add_finding(
            summary, "generator_overloaded", NULL,
            "Agent %s could not keep up for %s of %s: it used up to %.0f%% of a core, "
            "and its loop ran %s ms late at p99. Its times may be that much too high.%s %s",
            agent->name, label_seconds(agent->loop.strained_s).text,
            label_seconds(agent->loop.watched_s).text, 100 * agent->loop.peak_cpu,
            label_value(agent->loop.delay_p99_ms).text, buffer_text(&likewise), advice_for(agent));
    buffer_fini(&likewise);
}

void find_overloaded_agents(struct summary *summary)
{
    find_standstills(summary);
    find_late_tokens(summary);
    find_late_ends(summary);
    find_agents_behind(summary);
}

static void report_held_back_load(struct summary *summary, const struct run_events *events,
                                  size_t first)
{
    const struct held_back_event *event = &events->held_back[first];
    struct name_list others = {0};
    for (size_t i = first + 1; i < events->held_back_count; i++) {
        const struct held_back_event *later = &events->held_back[i];
        if (text_equals(later->limit, event->limit) && !text_equals(later->agent, event->agent))
            name_list_add(&others, later->agent);
    }
    struct buffer likewise = {0};
    name_list_describe_likewise(&likewise, "for", &others);
    summary_add_finding(summary, "generator_overloaded", NULL,
                        "Agent %s held requests back, first %s into the run, because of %.64s.%s "
                        "The server got less load than planned; raise that limit or add agents.",
                        event->agent, label_seconds((double)event->at_us / 1e6).text, event->limit,
                        buffer_text(&likewise));
    buffer_fini(&likewise);
}

void find_held_back_load(struct summary *summary, const struct run_events *events)
{
    GHashTable *limits = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < events->held_back_count; i++) {
        if (g_hash_table_add(limits, (void *)events->held_back[i].limit))
            report_held_back_load(summary, events, i);
    }
    g_hash_table_unref(limits);
}

static double unexplained_error_ms(const struct summary *summary, const struct agent_summary *agent)
{
    return overload_leaves_timing_unexplained(summary, agent) ? agent->loop.timing.error_p99_ms : 0;
}

void find_uncertain_timing(struct summary *summary)
{
    struct buffer likewise = {0};
    struct buffer error = {0};
    const struct agent_summary *agent = find_worst_agent(summary, unexplained_error_ms, &likewise);
    if (agent) {
        describe_error(&error, summary, agent);
        summary_add_finding(
            summary, "timing_uncertain", NULL,
            "The %s times of agent %s are %s. Its loop ran at most %s ms late.%s Look for %s"
            "lost packets between it and the server.%s",
            timed_event(summary), agent->name, error.data,
            label_value(agent->loop.delay_max_ms).text, buffer_text(&likewise),
            overload_could_explain_error(&agent->loop) ? "other work on its machine, or for " : "",
            plan_sends_documents(&summary->plan)
                ? " Large answers can also come faster than it reads them; add --workers, or ask "
                  "for `encoding_format: base64`."
                : "");
    }
    buffer_fini(&error);
    buffer_fini(&likewise);
}

static double clock_uncertainty_ms(const struct summary *summary, const struct agent_summary *agent)
{
    (void)summary;
    return agent->clock_error_ms > UNCERTAIN_CLOCK_MS ? agent->clock_error_ms : 0;
}

void find_uncertain_clocks(struct summary *summary)
{
    struct buffer likewise = {0};
    const struct agent_summary *agent = find_worst_agent(summary, clock_uncertainty_ms, &likewise);
    if (agent)
        summary_add_finding(
            summary, "clock_uncertain", NULL,
            "The clock of agent %s is known only within %.0f ms. "
            "Its latencies are exact, but its start and its place on the timeline are "
            "that uncertain.%s Put the coordinator nearer to it.",
            agent->name, agent->clock_error_ms, buffer_text(&likewise));
    buffer_fini(&likewise);
}
