#include "coordinator/report/workload_text.h"

#include "agent/agent.h"
#include "common/json_fields.h"
#include "common/label.h"
#include "common/plan/distribution.h"
#include "common/plan/documents.h"
#include "coordinator/report/file_text.h"

enum {
    STAGES_SPELLED_OUT = 6,
    THINK_TIMES_SPELLED_OUT = 12
};

static const char *plural(double count)
{
    return count == 1 ? "" : "s";
}

static void describe_endpoint(struct buffer *text, const struct plan *plan,
                              const struct target *target)
{
    if (plan->target_count > 1)
        buffer_format(text, "%s: ", target->name);
    buffer_append_text(text, target->shown_url);
    if (target->model[0])
        buffer_format(text, ", model %s", target->model);
}

static void describe_hardware(struct buffer *text, const struct target *target)
{
    if (target->gpus > 0)
        buffer_format(text, "; %lld GPU%s", (long long)target->gpus, plural((double)target->gpus));
    if (target->price_per_hour > 0)
        buffer_format(text, "; %s an hour for the server",
                      label_money(target->price_per_hour, target->currency).text);
}

static void describe_target(struct buffer *text, const struct plan *plan,
                            const struct target *target)
{
    describe_endpoint(text, plan, target);
    buffer_format(
        text, ", %s API, %s, %s%s%s", target->api, target->stream ? "streaming" : "not streaming",
        target->http2 ? "HTTP/2, " : "", target->uses_proxy ? "through a proxy, " : "",
        target->fresh_connections ? "a fresh connection each time" : "reused connections");
    if (target->backend_header[0])
        buffer_format(text, "; the header %s names the backend", target->backend_header);
    describe_hardware(text, target);
}

/* Leaves out what is usual. */
static void describe_target_briefly(struct buffer *text, const struct plan *plan,
                                    const struct target *target)
{
    describe_endpoint(text, plan, target);
    buffer_format(text, "%s%s%s",
                  target->stream || plan_sends_documents(plan) ? "" : ", not streaming",
                  target->uses_proxy ? ", through a proxy" : "",
                  target->fresh_connections ? ", a fresh connection each time" : "");
    describe_hardware(text, target);
}

static void describe_length(struct buffer *text, const json_t *length);

static void describe_mix(struct buffer *text, const json_t *parts)
{
    size_t i = 0;
    const json_t *part = NULL;
    double total = 0;
    json_array_foreach (parts, i, part)
        total += field_number(part, "weight");
    buffer_append_text(text, "a mix of ");
    json_array_foreach (parts, i, part) {
        const char *name = field_text(part, "name");
        buffer_format(text, "%s%.3g%% %s%sat ", i ? ", " : "",
                      100 * field_number(part, "weight") / total, name, name[0] ? " " : "");
        describe_length(text, part);
    }
}

static void describe_length(struct buffer *text, const json_t *length)
{
    if (field_is(length, "dist", "mix")) {
        describe_mix(text, json_object_get(length, "parts"));
        return;
    }
    struct label lowest = label_count(field_number(length, "min"));
    struct label highest = label_count(field_number(length, "max"));
    if (field_is(length, "dist", "uniform")) {
        buffer_format(text, "%s to %s tokens", lowest.text, highest.text);
        return;
    }
    double mean = field_number(length, "mean");
    buffer_format(text, "%s token%s", label_count(mean).text, plural(mean));
    if (field_is(length, "dist", "constant"))
        return;
    buffer_format(text, " (%s, stddev %s", field_text(length, "dist"),
                  label_count(field_number(length, "stddev")).text);
    if (field_is_set(length, "min"))
        buffer_format(text, ", min %s", lowest.text);
    if (field_is_set(length, "max"))
        buffer_format(text, ", max %s", highest.text);
    buffer_append_text(text, ")");
}

static bool has_trace(const struct plan *plan)
{
    return plan->replays_trace || plan->script_count > 0;
}

static void describe_source(struct buffer *text, const struct plan *plan)
{
    const json_t *fields = json_object_get(plan->document, "prompt");
    double given = field_number(fields, "given");
    if (plan->prompt.tokens) {
        buffer_append_text(text, "random words, ");
        describe_length(text, plan->prompt.tokens);
    } else if (field_flag(json_object_get(plan->document, "load"), "has_content")) {
        buffer_append_text(text, "the trace's own messages");
    } else if (has_trace(plan)) {
        buffer_append_text(text, "random words, at the trace's lengths");
    } else if (field_is_set(fields, "file")) {
        buffer_format(text, "%s prompt%s from %s", label_count(given).text, plural(given),
                      field_text(fields, "file"));
        if (field_integer(fields, "skipped") > 0)
            buffer_format(text, " (and %s left out, where no user speaks)",
                          label_count(field_number(fields, "skipped")).text);
        if (plan->prompt.in_histories > 0)
            buffer_format(text, ", of which %s share a history with others",
                          label_count((double)plan->prompt.in_histories).text);
    } else {
        buffer_append_text(text, "the given text");
    }
}

static void describe_think_times(struct buffer *text, const json_t *times)
{
    size_t count = json_array_size(times);
    buffer_append_text(text, "; think times of ");
    for (size_t i = 0; i < count && i < THINK_TIMES_SPELLED_OUT; i++)
        buffer_format(text, "%s%s", i ? ", " : "",
                      label_duration(json_integer_value(json_array_get(times, i))).text);
    if (count > THINK_TIMES_SPELLED_OUT)
        buffer_format(text, " and %zu more", count - THINK_TIMES_SPELLED_OUT);
    buffer_append_text(text, ", in turn");
}

static void describe_think_distribution(struct buffer *text, const json_t *distribution)
{
    struct label shortest = label_duration(field_integer(distribution, "min"));
    struct label longest = label_duration(field_integer(distribution, "max"));
    if (field_is(distribution, "dist", "uniform")) {
        buffer_format(text, "; %s to %s of think time", shortest.text, longest.text);
        return;
    }
    buffer_format(text, "; %s of think time (%s, stddev %s",
                  label_duration(field_integer(distribution, "mean")).text,
                  field_text(distribution, "dist"),
                  label_duration(field_integer(distribution, "stddev")).text);
    if (field_is_set(distribution, "min"))
        buffer_format(text, ", min %s", shortest.text);
    if (field_is_set(distribution, "max"))
        buffer_format(text, ", max %s", longest.text);
    buffer_append_text(text, ")");
}

static void describe_think_time(struct buffer *text, const struct prompt_plan *prompt)
{
    if (prompt->think_times)
        describe_think_times(text, prompt->think_times);
    else if (prompt->think_distribution)
        describe_think_distribution(text, prompt->think_distribution);
    else if (prompt->think_ns > 0)
        buffer_format(text, "; %s of think time", label_duration(prompt->think_ns).text);
}

static void describe_documents(struct buffer *text, const struct plan *plan)
{
    double count = (double)plan->prompt.documents;
    buffer_format(
        text, "%s%s%s text%s in each request: ", plan_sends_queries(plan) ? "a query and " : "",
        plan_has_whole_requests(plan) ? "about " : "", label_count(count).text, plural(count));
}

static void describe_prompt(struct buffer *text, const struct plan *plan)
{
    static const char *const meanings[] = {
        [CACHE_PREFIX] = "only a shared prefix may hit",
        [CACHE_NONE] = "nothing is shared",
        [CACHE_FULL] = "whole prompts may hit",
    };
    const struct prompt_plan *prompt = &plan->prompt;
    if (plan_sends_documents(plan))
        describe_documents(text, plan);
    describe_source(text, plan);
    if (prompt->prefix_tokens > 0)
        buffer_format(text, ", after a prefix of %s tokens in %lld group%s",
                      label_count((double)prompt->prefix_tokens).text,
                      (long long)prompt->prefix_groups, plural((double)prompt->prefix_groups));
    if (prompt->system[0])
        buffer_append_text(text, ", after a system prompt");
    if (prompt->images.count > 0)
        buffer_format(text, ", with %lld made-up image%s of %lldx%lld",
                      (long long)prompt->images.count, plural((double)prompt->images.count),
                      (long long)prompt->images.width, (long long)prompt->images.height);
    if (prompt->turns > 1)
        buffer_format(text, "; %lld turns", (long long)prompt->turns);
    describe_think_time(text, prompt);
    if (plan_sends_documents(plan) && prompt->cache == CACHE_PREFIX)
        return; /* such texts have no prefix */
    buffer_format(text, "; cache: %s (%s)", CACHE_MODE_NAMES[prompt->cache],
                  meanings[prompt->cache]);
}

static void describe_raised_limit(struct buffer *text, const struct plan *plan)
{
    const json_t *tokens = plan->output.tokens;
    double shortest = field_is(tokens, "dist", "constant") ? distribution_mean(tokens) : 1;
    for (size_t i = 0; i < plan->target_count; i++) {
        const struct api *api = agent_api_named(plan->targets[i].api);
        if (api && api->least_output_limit > shortest) {
            buffer_format(text, "; for the %s API, a limit under %d is raised to that", api->name,
                          api->least_output_limit);
            return;
        }
    }
}

static void describe_output(struct buffer *text, const struct plan *plan)
{
    const struct output_plan *output = &plan->output;
    bool is_drawn = output->tokens && !field_is(output->tokens, "dist", "constant");
    buffer_append_text(text, is_drawn ? "a limit of " : "at most ");
    if (output->tokens)
        describe_length(text, output->tokens);
    else
        buffer_format(text, "the %s's lengths", has_trace(plan) ? "trace" : "file");
    if (!output->tokens && output->default_tokens > 0)
        buffer_format(text, ", or %s tokens where it has none",
                      label_count((double)output->default_tokens).text);
    describe_raised_limit(text, plan);
    if (output->exact)
        buffer_append_text(text, "; chat and completions servers are asked not to stop sooner");
    if (output->hang_up_share > 0) {
        buffer_format(text, "; %.3g%% hang up after ", 100 * output->hang_up_share);
        describe_length(text, output->hang_up_after);
    }
}

static void describe_pass(struct buffer *text, const json_t *load)
{
    double conversations = field_number(load, "conversations");
    double requests = field_number(load, "trace_rows");
    buffer_format(text, "one pass over its %s conversation%s (%s request%s",
                  label_count(conversations).text, plural(conversations),
                  label_count(requests).text, plural(requests));
    if (field_is(load, "arrival", "trace"))
        buffer_format(text, " in %s", label_duration(field_integer(load, "trace_span_ns")).text);
    buffer_append_text(text, ")");
}

static void describe_extent(struct buffer *text, const json_t *load, const struct stage *stage)
{
    if (stage->duration_ns > 0)
        buffer_append_text(text, label_duration(stage->duration_ns).text);
    else if (stage->requests > 0)
        buffer_format(text, "%s request%s", label_count((double)stage->requests).text,
                      plural((double)stage->requests));
    else if (field_is_set(load, "conversations"))
        describe_pass(text, load);
    else
        buffer_format(text, "all its %s rows (%s)",
                      label_count(field_number(load, "trace_rows")).text,
                      label_duration(field_integer(load, "trace_span_ns")).text);
}

static void describe_trace(struct buffer *text, const json_t *load)
{
    buffer_format(text, "the trace %s at %gx", field_text(load, "trace"),
                  field_number(load, "speed"));
}

/* In one pass, no more of them can be under way than the trace has. */
static bool has_too_few_conversations(const struct plan *plan, const struct stage *stage)
{
    return stage->duration_ns == 0 && stage->requests == 0 &&
           stage->concurrency > plan->script_count * plan->copies;
}

static void describe_stage(struct buffer *text, const struct plan *plan, const struct stage *stage)
{
    const json_t *load = json_object_get(plan->document, "load");
    double first = plan->open_loop ? stage->first_rate : (double)stage->first_concurrency;
    double last = plan->open_loop ? stage->rate : (double)stage->concurrency;
    if (first != last)
        buffer_format(text, "%.10g to ", first);
    if (plan->replays_trace)
        describe_trace(text, load);
    else if (plan->script_count > 0 && !plan->open_loop)
        buffer_format(text, "%s%.10g conversation%s at once",
                      has_too_few_conversations(plan, stage) ? "room for " : "", last,
                      plural(last));
    else
        buffer_format(text, "%.10g %s%s%s", last, plan->open_loop ? "request" : "user",
                      plural(last), plan->open_loop ? "/s" : "");
    if (plan->open_loop && stage->concurrency > 0)
        buffer_format(text, " (at most %s at once)", label_count((double)stage->concurrency).text);
    buffer_append_text(text, " for ");
    describe_extent(text, load, stage);
}

static void describe_load(struct buffer *text, const struct plan *plan)
{
    const json_t *load = json_object_get(plan->document, "load");
    bool has_rate = plan->open_loop && !plan->replays_trace;
    buffer_append_text(text, plan->open_loop ? "open loop, " : "closed loop, ");
    if (field_is(load, "arrival", "gamma"))
        buffer_format(text, "gamma arrivals (burstiness %g), ", plan->gap_shape);
    else if (has_rate)
        buffer_format(text, "%s arrivals, ", plan->gap_shape > 0 ? "Poisson" : "constant");
    if (plan->script_count > 0 && !plan->replays_trace) {
        describe_trace(text, load);
        buffer_append_text(text, ", ");
    }
    for (size_t i = 0; i < plan->stage_count && i < STAGES_SPELLED_OUT; i++) {
        buffer_append_text(text, i ? ", then " : "");
        describe_stage(text, plan, &plan->stages[i]);
    }
    if (plan->stage_count > STAGES_SPELLED_OUT)
        buffer_format(text, ", and %zu more stages", plan->stage_count - STAGES_SPELLED_OUT);
    if (plan->starts_in_middle)
        buffer_append_text(text, ", with the first conversations joined in the middle");
    if (has_rate && (plan->prompt.turns > 1 || plan->script_count > 0))
        buffer_append_text(text, ", a rate reached only once the first conversations have ended");
    if (plan->copies > 1)
        buffer_format(text, ", over %lld regions together", (long long)plan->copies);
    if (plan->target_count > 1)
        buffer_append_text(text, ", on each target");
    buffer_append_text(text, plan_has_warmup(plan) ? "; a warm-up of " : "; no warm-up");
    if (plan_has_warmup(plan))
        describe_extent(text, load, &plan->warmup);
    if (!plan->preflight)
        buffer_append_text(text, "; no preflight");
}

static void add_checks(struct entry_list *entries, const struct plan *plan)
{
    if (!checks_any(plan->checks))
        return;
    struct buffer *text = entry_list_add(entries, "Answers");
    const char *before = "checked for ";
    for (size_t check = 0; check < CHECK_COUNT; check++) {
        if (!plan->checks[check])
            continue;
        buffer_format(text, "%s%s", before, CHECK_NAMES[check]);
        if (check == CHECK_REPETITION && plan->output.exact)
            buffer_append_text(text, " (off under output.exact)");
        before = ", ";
    }
}

static void add_capture(struct entry_list *entries, const struct plan *plan)
{
    if (plan->capture != CAPTURE_NONE)
        buffer_format(
            entry_list_add(entries, "Capture"), "the prompt, answer and response headers of %s",
            plan->capture == CAPTURE_ALL ? "every request" : "the slowest and the failed requests");
}

void workload_describe_briefly(struct entry_list *entries, const struct plan *plan)
{
    for (size_t i = 0; i < plan->target_count; i++)
        describe_target_briefly(entry_list_add(entries, "Target"), plan, &plan->targets[i]);
    /* Repeated prompts flatter TTFT, and not every server counts its cached tokens. */
    if (plan->prompt.cache == CACHE_FULL || plan_sends_documents(plan))
        describe_prompt(entry_list_add(entries, "Prompt"), plan);
    describe_load(entry_list_add(entries, "Load"), plan);
    file_text_describe(entries, plan);
    add_checks(entries, plan);
    add_capture(entries, plan);
}

void workload_describe(struct entry_list *entries, const struct plan *plan)
{
    for (size_t i = 0; i < plan->target_count; i++)
        describe_target(entry_list_add(entries, "Target"), plan, &plan->targets[i]);
    describe_prompt(entry_list_add(entries, "Prompt"), plan);
    if (!plan_sends_documents(plan))
        describe_output(entry_list_add(entries, "Output"), plan);
    describe_load(entry_list_add(entries, "Load"), plan);
    file_text_describe(entries, plan);
    add_checks(entries, plan);
    add_capture(entries, plan);
}

void workload_print(FILE *out, const struct plan *plan)
{
    struct entry_list entries = {0};
    workload_describe(&entries, plan);
    entry_list_print(out, &entries);
    entry_list_fini(&entries);
}
