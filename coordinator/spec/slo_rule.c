#include "coordinator/spec/slo_rule.h"

#include <ctype.h>
#include <glib.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "common/input/quantity.h"
#include "common/suggestion.h"

/* A larger bound needs a unit: "ttft p95 < 800" would mean 800 seconds, and always be met. */
enum {
    LARGEST_BARE_SECONDS = 30
};

static const char EVERY[] = " every ";
static const char USUAL[] = "usual";

static const char *const THROUGHPUT_NAMES[] = {[THROUGHPUT_REQUESTS] = "requests_per_s",
                                               [THROUGHPUT_OUTPUT_TOKENS] = "output_tokens_per_s",
                                               NULL};

static const char ERRORS[] = "errors";
static const char BAD_ANSWERS[] = "bad_answers";

static bool refuse_subject(const char *name, struct error *error)
{
    const char *names[METRIC_COUNT + 5] = {ERRORS, BAD_ANSWERS, THROUGHPUT_NAMES[0],
                                           THROUGHPUT_NAMES[1]};
    for (size_t i = 0; i < METRIC_COUNT; i++)
        names[4 + i] = METRICS[i].name;
    error_set_unknown(error, "metric", name, names);
    return false;
}

static bool read_statistic(struct slo_rule *rule, const char *word, struct error *error)
{
    static const char *const names[] = {"min", "median", "max", "p999", NULL};
    static const double percents[] = {0, 50, 100, 99.9};
    if (text_equals(word, "mean")) {
        rule->subject = SLO_MEAN;
        return true;
    }
    rule->subject = SLO_PERCENTILE;
    int named = text_index(names, word);
    if (named >= 0) {
        rule->percent = percents[named];
        return true;
    }
    char *end = NULL;
    if (word[0] == 'p' && isdigit((unsigned char)word[1]))
        rule->percent = strtod(word + 1, &end);
    if (!end || *end || rule->percent > 100)
        return FAIL(error,
                    "after '%s' comes a statistic: a percentile such as p95, or mean, min or max",
                    rule->metric->name);
    return true;
}

bool slo_parse_subject(struct slo_rule *rule, char *words, struct error *error)
{
    for (char *at = words; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    char *position = NULL;
    const char *name = strtok_r(words, " ", &position);
    const char *statistic = name ? strtok_r(NULL, " ", &position) : NULL;
    if (!name || (statistic && strtok_r(NULL, " ", &position)))
        return FAIL(error, "expected a rule such as 'ttft p95 < 800ms' or 'errors < 1%%'");
    rule->metric = metric_named(name);
    if (rule->metric)
        return read_statistic(rule, statistic ? statistic : "", error);
    int throughput = text_index(THROUGHPUT_NAMES, name);
    if (throughput >= 0) {
        rule->subject = SLO_THROUGHPUT;
        rule->throughput = (enum throughput)throughput;
    } else if (text_equals(name, ERRORS)) {
        rule->subject = SLO_ERRORS;
    } else if (text_equals(name, BAD_ANSWERS)) {
        rule->subject = SLO_BAD_ANSWERS;
    } else {
        return refuse_subject(name, error);
    }
    return !statistic || FAIL(error, "'%s' takes no statistic", name);
}

static bool read_time_bound(struct slo_rule *rule, const char *text, struct error *error)
{
    int64_t bound_ns = 0;
    if (!quantity_duration(text, &bound_ns, error))
        return false;
    bool is_usually_under_a_second =
        !rule->metric->waits_for_start && !text_starts_with(rule->metric->name, "ttft");
    int64_t largest_bare_ns =
        is_usually_under_a_second ? SECOND_NS - 1 : LARGEST_BARE_SECONDS * SECOND_NS;
    bool is_bare = isdigit((unsigned char)text[strlen(text) - 1]);
    if (is_bare && (bound_ns > largest_bare_ns || strstr(rule->text, "_ms")))
        return FAIL(error, "a bare number is seconds; write %sms or %ss", text, text);
    rule->bound = (double)bound_ns / MILLISECOND_NS;
    return true;
}

/* Reads "1.5x usual", and overwrites `text`. */
static bool read_usual_factor(struct slo_rule *rule, char *text, struct error *error)
{
    const char *name = rule->subject == SLO_ERRORS ? ERRORS : BAD_ANSWERS;
    if (slo_is_on_share(rule))
        return FAIL(error,
                    "%s are usually 0, and so is any multiple of that; "
                    "give a share, as in '%s < 1%%'",
                    name, name);
    char *times = strpbrk(text, "xX");
    bool is_well_formed = times && strcasecmp(g_strstrip(times + 1), USUAL) == 0;
    if (is_well_formed)
        *times = '\0';
    if (!is_well_formed || !quantity_number(g_strstrip(text), &rule->usual_factor, error))
        return FAIL(error, "expected a multiple of the usual, such as '1.5x usual'");
    rule->bound = NAN;
    return rule->usual_factor > 0 || FAIL(error, "a multiple of the usual must be above 0");
}

static bool read_bound(struct slo_rule *rule, char *text, struct error *error)
{
    if (strcasestr(text, USUAL))
        return read_usual_factor(rule, text, error);
    if (rule->metric && rule->metric->unit == UNIT_MILLISECONDS)
        return read_time_bound(rule, text, error);
    if (!slo_is_on_share(rule))
        return quantity_number(text, &rule->bound, error);
    if (!quantity_share(text, &rule->bound, error))
        return false;
    /* Rounded, since 0.07 * 100 is a little over 7, and exactly 7% would then meet "< 7%". */
    rule->bound = round(rule->bound * 100 * 1e9) / 1e9;
    return true;
}

/* Takes "every 5m" off the end. */
static bool read_period(struct slo_rule *rule, char *bound, struct error *error)
{
    char *found = strstr(bound, EVERY);
    int64_t period_ns = 0;
    if (!found)
        return true;
    *found = '\0';
    if (!quantity_duration(found + strlen(EVERY), &period_ns, error))
        return false;
    rule->every_us = period_ns / MICROSECOND_NS;
    if (rule->subject == SLO_THROUGHPUT)
        return FAIL(error, "a throughput is held over the whole run only");
    return period_ns >= SECOND_NS || FAIL(error, "`every` needs at least 1s");
}

static bool read_rule(struct slo_rule *rule, struct error *error)
{
    char words[sizeof rule->text];
    memcpy(words, rule->text, sizeof words);
    char *comparison = strpbrk(words, "<>");
    if (!comparison)
        return FAIL(error, "expected a rule such as 'ttft p95 < 800ms' or 'errors < 1%%'");
    rule->wants_less = comparison[0] == '<';
    rule->allows_equal = comparison[1] == '=';
    char *bound = comparison + 1 + rule->allows_equal;
    *comparison = '\0';
    return slo_parse_subject(rule, words, error) && read_period(rule, bound, error) &&
           read_bound(rule, bound + strspn(bound, " "), error);
}

size_t slo_length_without_period(const struct slo_rule *rule)
{
    const char *period = strstr(rule->text, EVERY);
    return period ? (size_t)(period - rule->text) : strlen(rule->text);
}

bool slo_parse(struct slo_rule *rule, const char *text, struct error *error)
{
    *rule = (struct slo_rule){0};
    if (strlen(text) >= sizeof rule->text)
        return FAIL(error, "a rule is at most %zu characters long", sizeof rule->text - 1);
    text_clean(rule->text, sizeof rule->text, text);
    return read_rule(rule, error) || FAIL(error, "'%s': %s", rule->text, error->text);
}
