#include "coordinator/spec/flags.h"

#include <stdlib.h>
#include <string.h>

#include "common/json_fields.h"
#include "common/memory.h"
#include "common/text.h"

const struct option_rule SPEC_FLAGS[] = {
    {"--url", "URL", "the server: a host, a base URL or a full endpoint", "target.url", false},
    {"--api", "API", "chat, completions, responses, anthropic, gemini, ollama or raw", "target.api",
     false},
    {"--model", "NAME", "the model (default: the one that the server lists)", "target.model",
     false},
    {"--api-key-env", "VAR", "the environment variable that holds the key", "target.api_key_env",
     false},
    {"--header", "'NAME: VALUE'", "an extra header; ${VAR} is read as a key", "target.headers",
     true},
    {"--extra-body", "JSON", "merged into each request; null removes a field", "target.extra_body",
     false},
    {"--body", "JSON", "for the raw API: the request, with \"{{prompt}}\" in it", "target.body",
     false},
    {"--timeout", "TIME", "for a whole request (default 120s)", "target.timeout", false},
    {"--connection", "MODE", "reuse (default) or fresh", "target.connection", false},
    {"--prompt", "TEXT", "send this text", "prompt.text", false},
    {"--prompt-file", "FILE", "send the prompts of a text, CSV or JSON file", "prompt.file", false},
    {"--prompt-tokens", "N", "send random words of this length (default 512)", "prompt.tokens",
     false},
    {"--cache", "MODE", "what may hit the cache: prefix (default), none or full", "prompt.cache",
     false},
    {"--turns", "N", "requests in each conversation", "prompt.turns", false},
    {"--output-tokens", "N", "the longest answer (default 256)", "output.tokens", false},
    {"--concurrency", "N", "users in a closed loop; with --rate, a cap", "load.concurrency", false},
    {"--rate", "N", "requests a second, in an open loop", "load.rate", false},
    {"--arrival", "PATTERN", "poisson (default), constant or gamma", "load.arrival", false},
    {"--trace", "FILE", "replay the arrivals and lengths of a trace", "load.trace", false},
    {"--speed", "N", "replay it this many times as fast", "load.speed", false},
    {"--duration", "TIME", "how long to measure", "load.duration", false},
    {"--requests", "N", "how many requests to measure", "load.requests", false},
    {"--warmup", "TIME|N", "unmeasured load first: a time with a unit, or a count", "load.warmup",
     false},
    {"--per", "SCOPE", "the load is that of the fleet (default) or of each region", "load.per",
     false},
    {"--slo", "RULE", "such as 'ttft p95 < 800ms'; exit status 3 if missed", "slo", true},
    {"--name", "NAME", "the run's name", "name", false},
    {"--seed", "N", "fixes arrival times and lengths (default 1)", "seed", false},
    {"--shared", NULL, "do not wait for other runs on the same agents", "shared", false},
    {0},
};

const struct option_rule ONCE_FLAGS[] = {
    {"--at", "TIME", "run once, at '2026-03-01 21:00', at 21:00 or in 2h", "schedule.at", false},
    {"--timezone", "ZONE", "of the times given, such as Europe/Madrid (default UTC)",
     "schedule.timezone", false},
    {0},
};

const struct option_rule RECURRING_FLAGS[] = {
    {"--cron", "LINE", "such as '0 9-17 * * mon-fri' or @hourly", "schedule.cron", false},
    {"--every", "TIME", "such as 15m", "schedule.every", false},
    {"--jitter", "TIME", "start each run up to this much later", "schedule.jitter", false},
    {"--until", "TIME", "a last date, or a distance such as 7d", "schedule.until", false},
    {"--deadline", "TIME", "how late a run may still start (default 10m)", "schedule.deadline",
     false},
    {0},
};

/* A flag for one key of a group replaces whichever of them the file has. */
static const struct {
    const char *section;
    const char *keys[4];
} RIVALS[] = {
    {"prompt", {"tokens", "text", "file", NULL}},
    {"load", {"duration", "requests", NULL}},
    {"schedule", {"cron", "every", "at", NULL}},
};

/* A mapping that a flag writes into. */
struct destination {
    struct document *document;
    json_t *object;
    const char *path;
};

static void put(const struct destination *destination, const char *key, json_t *value,
                const char *flag, const char *text)
{
    char path[PATH_BYTES];
    document_key_path(path, destination->path, key);
    json_object_set_new(destination->object, key, value);
    document_forget_origins_within(destination->document, path);
    document_note_origin(destination->document, path, flag, text);
}

static void remove_rivals(const struct destination *destination, const char *key)
{
    for (size_t i = 0; i < ARRAY_LENGTH(RIVALS); i++) {
        if (!text_equals(RIVALS[i].section, destination->path) ||
            text_index(RIVALS[i].keys, key) < 0)
            continue;
        for (const char *const *rival = RIVALS[i].keys; *rival; rival++) {
            char path[PATH_BYTES];
            document_key_path(path, destination->path, *rival);
            if (!text_starts_with(document_where(destination->document, path), "--"))
                json_object_del(destination->object, *rival);
        }
    }
}

static bool put_header(const struct destination *target, const char *line, struct error *error)
{
    char path[PATH_BYTES];
    document_key_path(path, target->path, "headers");
    struct destination headers = {target->document, field_object(target->object, "headers"), path};
    const char *colon = strchr(line, ':');
    if (!colon)
        return FAIL(error, "--header: expected 'Name: value'");
    char *name = memory_checked(strndup(line, (size_t)(colon - line)));
    const char *key = NULL;
    void *next = NULL;
    json_t *value = NULL;
    json_object_foreach_safe(headers.object, next, key, value)
    {
        if (strcasecmp(key, name) == 0)
            json_object_del(headers.object, key);
    }
    put(&headers, name, json_string(colon + 1 + strspn(colon + 1, " ")), "--header", NULL);
    free(name);
    return true;
}

static bool put_json(const struct destination *destination, const char *key, const char *flag,
                     const char *text, struct error *error)
{
    json_error_t problem;
    json_t *value = json_loads(text, JSON_REJECT_DUPLICATES, &problem);
    if (!value)
        return FAIL(error, "%s: not valid JSON, at character %d", flag, problem.position);
    put(destination, key, value, flag, NULL);
    return true;
}

static void put_list(const struct destination *destination, const char *key, const char *flag,
                     const json_t *texts)
{
    put(destination, key, json_deep_copy(texts), flag, NULL);
    for (size_t i = 0; i < json_array_size(texts); i++) {
        char path[PATH_BYTES];
        document_item_path(path, key, i);
        document_note_origin(destination->document, path, flag, NULL);
    }
}

static bool put_flag(const struct destination *destination, const char *key,
                     const struct option_rule *rule, const json_t *texts, struct error *error)
{
    const char *text = json_string_value(json_array_get(texts, 0));
    if (text_equals(key, "headers")) {
        for (size_t i = 0; i < json_array_size(texts); i++) {
            if (!put_header(destination, json_string_value(json_array_get(texts, i)), error))
                return false;
        }
        return true;
    }
    if (!rule->value_name) {
        put(destination, key, json_true(), rule->flag, NULL);
        return true;
    }
    if (text_equals(rule->value_name, "JSON"))
        return put_json(destination, key, rule->flag, text, error);
    if (rule->repeats) {
        put_list(destination, key, rule->flag, texts);
        return true;
    }
    json_t *value = document_plain_scalar(text);
    if (!json_is_number(value)) {
        json_decref(value);
        value = json_string(text);
    }
    remove_rivals(destination, key);
    put(destination, key, value, rule->flag, text);
    return true;
}

static bool put_in_each_target(struct document *document, const char *key,
                               const struct option_rule *rule, const json_t *texts,
                               struct error *error)
{
    size_t i = 0;
    json_t *target = NULL;
    json_array_foreach (json_object_get(document->root, "targets"), i, target) {
        char path[PATH_BYTES];
        document_item_path(path, "targets", i);
        struct destination destination = {document, target, path};
        if (json_is_object(target) && !put_flag(&destination, key, rule, texts, error))
            return false;
    }
    return true;
}

static bool apply(struct document *document, const struct option_rule *rule, const json_t *texts,
                  struct error *error)
{
    const char *dot = strchr(rule->spec_key, '.');
    if (!dot)
        return put_flag(&(struct destination){document, document->root, ""}, rule->spec_key, rule,
                        texts, error);
    char section[NAME_BYTES] = "";
    memcpy(section, rule->spec_key, (size_t)(dot - rule->spec_key));
    if (text_equals(section, "target") && field_is_set(document->root, "targets"))
        return put_in_each_target(document, dot + 1, rule, texts, error);
    /* A section of the wrong type is left for the reader to report. */
    if (field_is_set(document->root, section) &&
        !json_is_object(json_object_get(document->root, section)))
        return true;
    struct destination destination = {document, field_object(document->root, section), section};
    return put_flag(&destination, dot + 1, rule, texts, error);
}

bool spec_flags_apply(struct document *document, const struct options *options, struct error *error)
{
    static const struct option_rule *const tables[] = {SPEC_FLAGS, ONCE_FLAGS, RECURRING_FLAGS};
    for (size_t i = 0; i < ARRAY_LENGTH(tables); i++) {
        for (const struct option_rule *rule = tables[i]; rule->flag; rule++) {
            const json_t *texts = options_all(options, rule->flag);
            if (texts && !apply(document, rule, texts, error))
                return false;
        }
    }
    return true;
}
