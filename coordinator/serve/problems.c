#include "coordinator/serve/problems.h"

#include "common/buffer.h"
#include "common/json_fields.h"
#include "common/memory.h"

enum {
    TEXT_BLOCK_BYTES = 4096
};

static const struct {
    const char *name;
    const char *label; /* for people */
    bool is_fault;
} KINDS[] = {
    [PROBLEM_STORE_LOCKED] = {"store_locked", "store locked", true},
    [PROBLEM_STORE_FAILING] = {"store_failing", "store failing", true},
    [PROBLEM_ALERTS_FAILING] = {"alerts_failing", "alerts failing", true},
    [PROBLEM_ALERTS_DROPPED] = {"alerts_dropped", "alerts dropped", true},
    [PROBLEM_DOWN] = {"down", "down", true},
    [PROBLEM_MISSED] = {"missed", "SLO missed", true},
    [PROBLEM_ERRORS] = {"errors", "errors", true},
    [PROBLEM_NO_DATA] = {"no_data", "no data", true},
    [PROBLEM_NO_AGENT] = {"no_agent", "no agent", true},
    [PROBLEM_BROKEN] = {"broken", "broken", true},
    [PROBLEM_SPENT] = {"spent", "budget spent", true},
    [PROBLEM_SKIPPING] = {"skipping", "skipping", true},
    [PROBLEM_RECOVERING] = {"recovering", "recovering", true},
    [PROBLEM_RELOAD_FAILED] = {"reload_failed", "reload failed", true},
    [PROBLEM_AGENT_LOST] = {"agent_lost", "agent lost", true},
    [PROBLEM_STALE] = {"stale", "stale", false},
    [PROBLEM_NO_RESULT] = {"no_result", "no result yet", false},
    [PROBLEM_NO_PAST] = {"no_past", "too little past", false},
    [PROBLEM_PAUSED] = {"paused", "paused", false},
    [PROBLEM_NO_SCHEDULE] = {"no_schedule", "no schedule", false},
};

static const char *const ALERT_NAMES[] = {
    [PROBLEM_RAISES_NO_ALERT] = "",
    [PROBLEM_ALERT_PENDING] = "pending",
    [PROBLEM_ALERT_FIRING] = "firing",
};

const char *problem_kind_name(enum problem_kind kind)
{
    return KINDS[kind].name;
}

const char *problem_kind_label(enum problem_kind kind)
{
    return KINDS[kind].label;
}

void problems_init(struct problems *problems)
{
    *problems = (struct problems){.list = g_array_new(false, false, sizeof(struct problem)),
                                  .texts = g_string_chunk_new(TEXT_BLOCK_BYTES)};
}

void problems_fini(struct problems *problems)
{
    g_array_unref(problems->list);
    g_string_chunk_free(problems->texts);
}

/* A file's path may hold any bytes, and JSON only UTF-8. */
static const char *keep_text(struct problems *problems, const char *text)
{
    if (!text)
        return NULL;
    char *valid = g_utf8_make_valid(text, -1);
    const char *kept = g_string_chunk_insert_const(problems->texts, valid);
    g_free(valid);
    return kept;
}

void problems_add(struct problems *problems, struct problem problem)
{
    problem.schedule = keep_text(problems, problem.schedule);
    problem.target = keep_text(problems, problem.target);
    problem.region = keep_text(problems, problem.region);
    problem.name = keep_text(problems, problem.name);
    problem.cause = keep_text(problems, problem.cause);
    g_array_append_val(problems->list, problem);
}

static int compare_problems(const void *left, const void *right)
{
    const struct problem *one = left;
    const struct problem *other = right;
    int order = (int)one->kind - (int)other->kind;
    if (order == 0)
        order = g_strcmp0(one->schedule, other->schedule);
    if (order == 0)
        order = g_strcmp0(one->target, other->target);
    return order ? order : g_strcmp0(one->region, other->region);
}

/* It ends with the region, if there is one. */
static void format_subject(struct buffer *subject, const struct problem *problem)
{
    if (problem->target)
        buffer_format(subject, "%s: %s from %s", problem->schedule, problem->target,
                      problem->region);
    else if (problem->schedule)
        buffer_append_text(subject, problem->schedule);
    else if (problem->name && problem->region)
        buffer_format(subject, "%s in %s", problem->name, problem->region);
    else if (problem->region)
        buffer_format(subject, "region %s", problem->region);
    else
        buffer_append_text(subject, problem->name ? problem->name : "serve");
}

static json_t *describe_problem(const struct problem *problem)
{
    struct buffer subject = {0};
    format_subject(&subject, problem);
    json_t *fields =
        json_pack("{ss ss sb ss ss? ss? ss? ss? ss}", "kind", KINDS[problem->kind].name, "label",
                  KINDS[problem->kind].label, "is_fault", KINDS[problem->kind].is_fault, "subject",
                  subject.data, "schedule", problem->schedule, "target", problem->target, "region",
                  problem->region, "name", problem->name, "cause", problem->cause);
    buffer_fini(&subject);
    json_object_set_new(fields, "since",
                        problem->since_us ? json_real((double)problem->since_us / 1e6)
                                          : json_null());
    json_object_set_new(fields, "run", problem->run ? json_integer(problem->run) : json_null());
    field_set_text_or_null(fields, "alert", ALERT_NAMES[problem->alert]);
    return fields;
}

static const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

/* Such as "down (2), no agent", of the faults or else of the gaps. */
static void format_counts(struct buffer *text, const struct problems *problems, bool of_faults)
{
    size_t counts[ARRAY_LENGTH(KINDS)] = {0};
    const char *separator = "";
    for (guint i = 0; i < problems->list->len; i++)
        counts[g_array_index(problems->list, struct problem, i).kind]++;
    for (size_t kind = 0; kind < ARRAY_LENGTH(KINDS); kind++) {
        if (counts[kind] == 0 || KINDS[kind].is_fault != of_faults)
            continue;
        buffer_format(text, "%s%s", separator, KINDS[kind].label);
        if (counts[kind] > 1)
            buffer_format(text, " (%zu)", counts[kind]);
        separator = ", ";
    }
}

/* The list must be sorted. */
static void add_summary(json_t *fields, const struct problems *problems)
{
    struct buffer text = {0};
    if (problems->list->len == 0) {
        field_set_text(fields, "status", "ok");
        buffer_format(&text, "All is well: %zu schedule%s, and %zu agent%s in %zu region%s",
                      problems->schedule_count, plural(problems->schedule_count),
                      problems->agent_count, plural(problems->agent_count), problems->region_count,
                      plural(problems->region_count));
    } else {
        bool has_fault = KINDS[g_array_index(problems->list, struct problem, 0).kind].is_fault;
        field_set_text(fields, "status", has_fault ? "failing" : "unknown");
        buffer_append_text(&text, has_fault ? "Something is wrong: " : "Not all is known: ");
        format_counts(&text, problems, has_fault);
    }
    buffer_append_byte(&text, '.');
    field_set_text(fields, "text", text.data);
    buffer_fini(&text);
}

json_t *problems_describe(struct problems *problems, int64_t now_us)
{
    json_t *fields = json_object();
    json_t *described = json_array();
    g_array_sort(problems->list, compare_problems);
    for (guint i = 0; i < problems->list->len; i++)
        json_array_append_new(described,
                              describe_problem(&g_array_index(problems->list, struct problem, i)));
    add_summary(fields, problems);
    field_set_number(fields, "at", (double)now_us / 1e6);
    json_object_set_new(fields, "problems", described);
    return fields;
}
