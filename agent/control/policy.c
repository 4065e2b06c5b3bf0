#include "agent/control/policy.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "agent/http/curl_pool.h"
#include "agent/load/pacer_users.h"
#include "common/clock.h"

enum {
    RESERVED_FILES = 64, /* for the store or spool, the link, the loops and name lookups */
    FILES_PER_SHARD = 2,
    FILES_PER_WORKER = 11,       /* beyond the first: its loop, its timer and its poller */
    FILES_PER_WORKER_TARGET = 4, /* a shard that is not full, a lookup and a keep-alive test */
};

struct host_pattern {
    char host[256];
    const char *port; /* NULL for any */
};

/* An IPv6 address has colons of its own, and needs brackets before a port. */
static struct host_pattern read_pattern(const char *text)
{
    struct host_pattern pattern = {.port = NULL};
    struct span host = span_of(text);
    const char *last_colon = strrchr(text, ':');
    const char *bracket = text[0] == '[' ? strchr(text, ']') : NULL;
    if (bracket) {
        host = (struct span){text + 1, (size_t)(bracket - text - 1)};
        if (bracket[1] == ':')
            pattern.port = last_colon + 1;
    } else if (last_colon && last_colon == strchr(text, ':')) {
        host.length = (size_t)(last_colon - text);
        pattern.port = last_colon + 1;
    }
    snprintf(pattern.host, sizeof pattern.host, "%.*s", (int)host.length, host.data);
    return pattern;
}

/* A pattern such as "10.0.*" must match only IP addresses, since anyone can register the name
 * 10.0.example.com. */
static bool is_for_addresses(const char *host)
{
    return strchr(host, '.') && strspn(host, "0123456789.*?") == strlen(host);
}

static bool matches(const char *text, const struct url_origin *origin)
{
    struct host_pattern pattern = read_pattern(text);
    if (is_for_addresses(pattern.host) && !origin->is_literal)
        return false;
    if (pattern.port && fnmatch(pattern.port, origin->port, 0) != 0)
        return false;
    return fnmatch(pattern.host, origin->host, FNM_CASEFOLD) == 0;
}

bool policy_allows_host(const struct agent_policy *policy, const struct url_origin *origin)
{
    size_t i = 0;
    const json_t *pattern = NULL;
    json_array_foreach (policy->allowed_hosts, i, pattern) {
        if (matches(json_string_value(pattern), origin))
            return true;
    }
    return json_array_size(policy->allowed_hosts) == 0;
}

static bool check_url(const struct agent_policy *policy, const char *url, struct error *error)
{
    struct url_origin origin;
    if (!url_origin_parse(&origin, url, error))
        return false;
    if (!policy_allows_host(policy, &origin))
        return FAIL(error, "its owner does not allow the host %s on port %s (--allow-target)",
                    origin.host, origin.port);
    return true;
}

static bool check_target(const struct agent_policy *policy, const struct target *target,
                         struct error *error)
{
    struct url_origin server;
    struct url_origin models_server;
    if (!check_url(policy, target->url, error) || !url_origin_parse(&server, target->url, error) ||
        !url_origin_parse(&models_server, target->models_url, error))
        return false;
    if (memcmp(&server, &models_server, sizeof server) != 0 || strstr(server.host, MODEL_IN_URL))
        return FAIL(error, "a target's URLs name different hosts");
    /* The coordinator reads these pages, and only once every agent has taken the run. */
    for (size_t i = 0; i < target->metrics_url_count; i++) {
        if (!check_url(policy, target->metrics_urls[i], error))
            return FAIL(error, "metrics_url: %s", error->text);
    }
    return !target->proxy[0] || check_url(policy, target->proxy, error);
}

static int64_t streams_that_fit(int64_t open_file_limit, int64_t workers, int64_t targets)
{
    int64_t worker_files = (workers - 1) * (FILES_PER_WORKER + targets * FILES_PER_WORKER_TARGET);
    int64_t files = open_file_limit - RESERVED_FILES - worker_files;
    return files * POOL_SHARD_TRANSFERS / (POOL_SHARD_TRANSFERS + FILES_PER_SHARD);
}

/* Whether an open loop has a stage with no cap on concurrency. */
static bool has_no_cap(const struct plan *plan)
{
    for (size_t i = 0; plan->open_loop && i < plan->stage_count; i++) {
        if (plan->stages[i].concurrency == 0)
            return true;
    }
    return false;
}

/* A loop is used only when each of those before it has a request to the same target. */
static int64_t useful_workers(const struct assignment *assignment, int64_t own_users)
{
    const struct plan *plan = &assignment->plan;
    int64_t workers = assignment->workers;
    if (!has_no_cap(plan))
        workers = least(workers, own_users);
    if (plan->stage_count == 1 && plan->stages[0].requests > 0)
        workers = least(workers, plan->stages[0].requests);
    return greatest(1, workers);
}

static bool check_streams(const struct agent_policy *policy, int64_t open_file_limit, int64_t taken,
                          struct assignment *assignment, struct error *error)
{
    int64_t targets = greatest(1, (int64_t)assignment->plan.target_count);
    int64_t each = pacer_own_users(&assignment->share, plan_peak_concurrency(&assignment->plan));
    long long needed = targets * greatest(1, each);
    assignment->workers = useful_workers(assignment, each);
    int64_t room = streams_that_fit(open_file_limit, assignment->workers, targets) - taken;
    if (policy->max_streams > 0 && needed + taken > policy->max_streams)
        return FAIL(error, "its share is %lld streams, and its owner allows %lld (--max-streams)%s",
                    needed, (long long)policy->max_streams,
                    taken ? " for all its runs together" : "");
    if (needed > room)
        return FAIL(error,
                    "its share of %lld streams does not fit in its limit of %lld open files; "
                    "raise that (ulimit -n), %sor add agents",
                    needed, (long long)open_file_limit,
                    assignment->workers > 1 ? "lower --workers, " : "");
    if (policy->max_streams > 0)
        room = least(room, policy->max_streams - taken);
    assignment->stream_limit = room / targets;
    assignment->reserved_streams =
        policy->max_streams > 0 && has_no_cap(&assignment->plan) ? room : needed;
    return true;
}

/* A closed loop or a trace states no rate and so passes here. The engine's rate limiter holds every
 * run to the limit as well. */
static bool check_rate(const struct agent_policy *policy, const struct assignment *assignment,
                       struct error *error)
{
    double rate = plan_peak_rate(&assignment->plan) * share_fraction(&assignment->share) *
                  (double)assignment->plan.target_count;
    if (policy->max_rate > 0 && rate > policy->max_rate * (1 + 1e-9))
        return FAIL(error,
                    "its share is %g requests a second, and its owner allows %g (--max-rate)", rate,
                    policy->max_rate);
    return true;
}

bool policy_admit(const struct agent_policy *policy, int64_t open_file_limit, int64_t streams_taken,
                  struct assignment *assignment, struct error *error)
{
    if (policy->refuses_capture && assignment->plan.capture != CAPTURE_NONE)
        return FAIL(error, "the run has `capture`, which its owner forbids (--no-capture)");
    for (size_t i = 0; i < assignment->plan.target_count; i++) {
        if (!check_target(policy, &assignment->plan.targets[i], error))
            return false;
    }
    return check_streams(policy, open_file_limit, streams_taken, assignment, error) &&
           check_rate(policy, assignment, error);
}
