#include "coordinator/report/heading.h"

#include <math.h>

#include "common/clock.h"
#include "common/json_fields.h"
#include "common/label.h"
#include "coordinator/analysis/summary.h"
#include "coordinator/report/terminal.h"
#include "coordinator/report/workload_text.h"

static void describe_run(struct buffer *text, const json_t *run)
{
    if (field_is_set(json_object_get(run, "plan"), "from_file")) {
        buffer_format(text, "the records in %s, started %s; any unsent requests are not among them",
                      field_text(run, "name"), label_time(field_number(run, "started_at")).text);
        return;
    }
    buffer_format(text, "%lld (%s), started %s", (long long)field_integer(run, "id"),
                  field_text(run, "name"), label_time(field_number(run, "started_at")).text);
    if (field_is_set(run, "ended_at")) {
        double seconds = fmax(0, field_number(run, "ended_at") - field_number(run, "started_at"));
        buffer_format(text, ", lasted %s", label_seconds(seconds).text);
    }
    buffer_format(text, ", %s", field_text(run, "state"));
    if (field_is_set(run, "reason"))
        buffer_format(text, ": %s", field_text(run, "reason"));
}

static void describe_origin(struct buffer *text, const json_t *agents)
{
    json_t *counts = json_object();
    double clock_error_ms = 0;
    size_t i = 0;
    const json_t *agent = NULL;
    json_array_foreach (agents, i, agent) {
        const char *region = field_text(agent, "region");
        if (field_is(agent, "state", "absent"))
            continue;
        field_set_integer(counts, region, field_integer(counts, region) + 1);
        clock_error_ms = fmax(clock_error_ms, field_number(agent, "clock_error_ms"));
    }
    const char *region = NULL;
    json_t *count = NULL;
    json_object_foreach (counts, region, count) {
        buffer_format(text, "%s%s", text->length ? ", " : "", region);
        if (json_integer_value(count) > 1)
            buffer_format(text, " (%lld agents)", json_integer_value(count));
    }
    if (json_array_size(agents) > 1 && clock_error_ms > 0)
        buffer_format(text, "; clocks in step within %s ms",
                      label_value(fmax(0.01, clock_error_ms)).text);
    json_decref(counts);
}

static void describe_samples(struct buffer *text, const json_t *all)
{
    const json_t *input = json_object_get(all, "input_tokens");
    const json_t *output = json_object_get(all, "output_tokens");
    buffer_format(text, "%s of %s requests succeeded", label_count(field_number(all, "ok")).text,
                  label_count(field_number(all, "requests")).text);
    if (field_integer(all, "new_connections") > 0)
        buffer_format(text, " (%s on a new connection)",
                      label_count(field_number(all, "new_connections")).text);
    if (field_is_set(input, "mean"))
        buffer_format(text, ", with on average %s tokens in and %s out",
                      label_count(field_number(input, "mean")).text,
                      label_count(field_number(output, "mean")).text);
    if (field_is_set(all, "cost"))
        buffer_format(text, ", at a cost of %.4g", field_number(all, "cost"));
}

static void print_cut(FILE *out, const json_t *run)
{
    if (!field_is_set(run, "from_s") && !field_is_set(run, "to_s"))
        return;
    struct label from = label_duration(llround(field_number(run, "from_s") * SECOND_NS));
    struct label to = {"the end"};
    if (field_is_set(run, "to_s"))
        to = label_duration(llround(field_number(run, "to_s") * SECOND_NS));
    struct buffer text = {0};
    buffer_format(&text,
                  "only the requests due from %s after the start to %s; "
                  "rates count what was delivered then",
                  from.text, to.text);
    terminal_entry(out, "Window", &text);
}

static void print_plan(FILE *out, json_t *document)
{
    struct plan plan;
    struct error error;
    if (plan_init(&plan, document, &error) && !field_is_set(document, "from_file"))
        workload_print(out, &plan);
    plan_fini(&plan);
}

void heading_print(FILE *out, const json_t *summary)
{
    const json_t *run = json_object_get(summary, "run");
    const json_t *sweep = json_object_get(summary, "sweep");
    const json_t *first_step = json_array_get(json_object_get(sweep, "steps"), 0);
    struct buffer text = {0};
    if (field_flag(json_object_get(run, "plan"), "simulated"))
        fputs("SIMULATED: the server and the regions' delays are made up.\n\n", out);
    describe_run(&text, run);
    terminal_entry(out, "Run", &text);
    print_cut(out, run);
    if (first_step) {
        buffer_format(&text, "%s, in %zu steps; what follows is the lowest",
                      field_text(sweep, "parameter"),
                      json_array_size(json_object_get(sweep, "steps")));
        terminal_entry(out, "Sweep", &text);
        summary = first_step;
    }
    print_plan(out, summary_plan(summary));
    describe_origin(&text, json_object_get(summary, "agents"));
    terminal_entry(out, "Origin", &text);
    buffer_append_text(&text,
                       "from the start of a request, with DNS, TCP and TLS on a new connection, to "
                       "its first token (TTFT) or last (end-to-end); reasoning counts as tokens");
    terminal_entry(out, "Clock", &text);
    for (size_t i = 0; i < summary_target_count(summary); i++) {
        if (summary_target_count(summary) > 1)
            buffer_format(&text, "%s: ", summary_target_name(summary, i));
        describe_samples(&text, json_object_get(summary_target(summary, i), "all"));
        terminal_entry(out, "Samples", &text);
    }
}
