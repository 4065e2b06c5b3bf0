#include "coordinator/analysis/spend_estimate.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "agent/agent.h"
#include "common/clock.h"
#include "common/label.h"
#include "common/memory.h"
#include "common/plan/distribution.h"
#include "common/plan/documents.h"
#include "common/plan/given_prompt.h"
#include "common/plan/sequence.h"
#include "common/plan/unpacked_script.h"
#include "coordinator/spec/prices.h"
#include "coordinator/time/zone.h"

enum {
    OPEN_ENDED_REQUESTS = 1000,
    ARRIVALS_WALKED = 2 * 1000 * 1000,
    GIVEN_PROMPTS_WALKED = 20 * 1000,
    BYTES_PER_TOKEN = 4
};

struct means {
    double prompt;
    double output;
    double prefix;
    double least_output;
};

static double given_tokens(const json_t *value)
{
    return given_prompt_estimate_tokens(value, BYTES_PER_TOKEN);
}

static double new_tokens(const struct plan *plan, const struct means *means,
                         const struct arrival *arrival, const struct given_turn *given)
{
    if (plan->replays_trace && !plan->prompt.tokens)
        return (double)arrival->row.input_tokens;
    return plan->prompts ? given_tokens(given->messages) : means->prompt;
}

static void add_conversation(struct usage_estimate *total, const struct plan *plan,
                             const struct means *means, const struct arrival *arrival)
{
    double context = means->prefix;
    for (int64_t turn = 0; turn < arrival->turns; turn++) {
        struct given_turn given;
        given_turn_init(&given, plan, arrival, turn);
        if (turn == 0)
            context += given_tokens(given.system) + given_tokens(given.fields);
        double output = plan->output.tokens ? means->output : (double)given.output_tokens;
        output = fmax(output, means->least_output);
        context += new_tokens(plan, means, arrival, &given);
        context += (double)(plan->prompt.images.count * MEDIA_TOKENS);
        given_turn_fini(&given);
        if (plan_sends_documents(plan)) {
            context = plan_request_tokens(plan, context);
            output = 0;
        }
        total->requests++;
        total->input_tokens += context;
        total->output_tokens += output;
        context += output;
    }
}

/* Where only the content says, the history is taken to be kept whole. */
static double scripted_tokens(const struct scripted_request *request, const double *earlier_tokens)
{
    if (request->input_tokens > 0)
        return (double)request->input_tokens;
    double history = request->continues == CONTINUES_NONE ? 0 : earlier_tokens[request->continues];
    return history + (double)request->content.length / BYTES_PER_TOKEN;
}

static double scripted_output(const struct plan *plan, const struct means *means,
                              const struct scripted_request *request)
{
    if (plan->output.tokens)
        return means->output;
    return (double)(request->output_tokens > 0 ? request->output_tokens
                                               : plan->output.default_tokens);
}

static void add_script(struct usage_estimate *total, const struct plan *plan,
                       const struct means *means, const struct arrival *arrival)
{
    struct unpacked_script *script = script_unpack(&arrival->script);
    double *tokens = memory_new((size_t)arrival->turns, sizeof *tokens);
    double added_tokens = means->prefix + (double)(plan->prompt.images.count * MEDIA_TOKENS);
    for (int64_t turn = 0; turn < arrival->turns; turn++) {
        const struct scripted_request *request = &script->requests[turn];
        tokens[turn] = plan->prompt.tokens ? means->prompt : scripted_tokens(request, tokens);
        if (turn < arrival->first_turn)
            continue;
        double output =
            arrival_primes_cache(arrival, turn) ? 1 : scripted_output(plan, means, request);
        total->requests++;
        total->input_tokens += added_tokens + tokens[turn];
        total->output_tokens += fmax(output, means->least_output);
    }
    free(tokens);
    script_release(script);
}

static double planned_requests(const struct stage *stages, size_t count)
{
    double requests = 0;
    for (size_t i = 0; i < count; i++) {
        double mean_rate = (stages[i].first_rate + stages[i].rate) / 2;
        requests +=
            (double)stages[i].requests + mean_rate * (double)stages[i].duration_ns / SECOND_NS;
    }
    return requests;
}

/* Prompts differ in length, so a fair sample takes each of them equally often. */
static double requests_in_whole_passes(const struct plan *plan)
{
    double pass = 0;
    for (size_t i = 0; i < attachment_prompt_count(plan->prompts); i++)
        pass += (double)attachment_turn_count(plan->prompts, i);
    return pass * ceil(GIVEN_PROMPTS_WALKED / fmax(1, pass));
}

/* The highest of the limits below which the targets' APIs do not go. */
static double least_output_limit(const struct plan *plan)
{
    double limit = 0;
    for (size_t i = 0; i < plan->target_count; i++) {
        const struct api *api = agent_api_named(plan->targets[i].api);
        limit = fmax(limit, api ? api->least_output_limit : 0);
    }
    return limit;
}

/* Walks the sequence; where that is too long or endless, its start is scaled to `requests`. */
static void add_phase(struct usage_estimate *total, const struct plan *plan, bool warmup,
                      double requests)
{
    struct means means = {
        .prompt = plan->prompt.tokens ? distribution_mean(plan->prompt.tokens) : 0,
        .output = plan->output.tokens ? distribution_mean(plan->output.tokens) : 0,
        .prefix = (double)plan->prompt.prefix_tokens +
                  (double)strlen(plan->prompt.system) / BYTES_PER_TOKEN,
        .least_output = least_output_limit(plan),
    };
    struct usage_estimate walked = {0};
    struct sequence sequence;
    struct arrival arrival;
    double most = plan->prompts ? requests_in_whole_passes(plan) : ARRIVALS_WALKED;
    bool is_walked_whole = plan->replays_trace || (plan->script_count > 0 && requests == 0);
    sequence_init(&sequence, plan, warmup);
    while ((is_walked_whole || walked.requests < most) && sequence_next(&sequence, &arrival)) {
        if (plan->script_count > 0)
            add_script(&walked, plan, &means, &arrival);
        else
            add_conversation(&walked, plan, &means, &arrival);
    }
    double scale = is_walked_whole || walked.requests < most ? 1 : requests / walked.requests;
    total->requests += scale * walked.requests;
    total->input_tokens += scale * walked.input_tokens;
    total->output_tokens += scale * walked.output_tokens;
}

struct usage_estimate estimate_usage(const struct plan *plan)
{
    struct usage_estimate total = {
        .is_open_ended =
            !plan->open_loop && (plan_duration_ns(plan) > 0 || plan->warmup.duration_ns > 0)};
    add_phase(&total, plan, false,
              total.is_open_ended ? OPEN_ENDED_REQUESTS
                                  : planned_requests(plan->stages, plan->stage_count));
    if (plan_has_warmup(plan) && !total.is_open_ended)
        add_phase(&total, plan, true, planned_requests(&plan->warmup, 1));
    return total;
}

static double most_cost_of(const struct target *target, struct usage_estimate usage)
{
    struct priced_tokens tokens = {.input = usage.input_tokens, .output = usage.output_tokens};
    return price_cost(&target->price, tokens);
}

static double measured_hours(const struct plan *plan)
{
    int64_t duration_ns = plan_duration_ns(plan);
    return duration_ns > 0 ? (double)duration_ns / SECOND_NS / HOUR_S : NAN;
}

static void describe_hourly_cost(struct buffer *text, const struct plan *plan,
                                 const struct target *target)
{
    int64_t duration_ns = plan_duration_ns(plan);
    double hours = measured_hours(plan);
    buffer_format(text, "%s an hour, ", label_money(target->price_per_hour, target->currency).text);
    if (duration_ns > 0)
        buffer_format(text, "so %s for the %s measured",
                      label_money(hours * target->price_per_hour, target->currency).text,
                      label_duration(duration_ns).text);
    else
        buffer_append_text(text, "for as long as the requests take");
}

void estimate_describe_cost(struct buffer *text, const struct plan *plan,
                            const struct target *target, struct usage_estimate usage)
{
    if (target->price_per_hour > 0)
        describe_hourly_cost(text, plan, target);
    else if (target->priced)
        buffer_format(text, "up to %s for those, with nothing cached",
                      label_money(most_cost_of(target, usage), target->currency).text);
    else
        buffer_append_text(text, "unknown; give the target a `price`");
}

double estimate_cost(const struct plan *plan, struct usage_estimate usage)
{
    double cost = prices_lack_for_a_sum(plan->document) ? NAN : 0;
    for (size_t i = 0; i < plan->target_count; i++)
        cost += most_cost_of(&plan->targets[i], usage);
    return cost;
}

double estimate_cost_by_the_hour(const struct plan *plan)
{
    double price_per_hour = 0;
    for (size_t i = 0; i < plan->target_count; i++) {
        const struct target *target = &plan->targets[i];
        if (target->price_per_hour == 0 ||
            !currencies_match(target->currency, plan->targets[0].currency))
            return NAN;
        price_per_hour += target->price_per_hour;
    }
    return price_per_hour * measured_hours(plan);
}

struct plan_estimate estimate_plan(const struct plan *plan)
{
    struct usage_estimate each = estimate_usage(plan);
    double targets = (double)plan->target_count;
    return (struct plan_estimate){
        .regions = plan->region_count,
        .requests = llround(targets * each.requests),
        .tokens = llround(targets * (each.input_tokens + each.output_tokens)),
        .cost = estimate_cost(plan, each),
        .is_open_ended = each.is_open_ended,
    };
}
