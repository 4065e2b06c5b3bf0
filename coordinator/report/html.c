#include "coordinator/report/html.h"

#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/report/heading.h"
#include "coordinator/report/headline.h"

/* The build makes these from coordinator/web/ and from Chart.js. */
extern const char PAGE_HTML[];
extern const char PAGE_CSS[];
extern const char ELEMENTS_JS[];
extern const char CHARTS_JS[];
extern const char REPORT_JS[];
extern const char HEAT_MAP_JS[];
extern const char HISTORY_JS[];
extern const char API_JS[];
extern const char DASHBOARD_JS[];
extern const char CHART_LIBRARY_JS[];

enum {
    MAX_DATA_BYTES = 1500 * 1000
};

static const char *const NEVER_SHOWN[] = {
    "trends",  "symptoms",         "plan",         "agents",        "lag_ms",
    "ttfa_ms", "ttft_from_due_ms", "tokens_per_s", "output_tokens", NULL};

/* What gives way, in this order, when a run has too much to show. */
static const char *const SPARED[] = {"spec",     "turns",      "stages", "lengths",
                                     "timeline", "ttft_curve", "parts",  "regions",
                                     "slo",      "findings",   "steps",  NULL};

static void remove_everywhere(json_t *value, const char *name)
{
    const char *key = NULL;
    size_t index = 0;
    json_t *member = NULL;
    json_object_del(value, name);
    json_object_foreach (value, key, member) {
        bool holds_names =
            text_equals(key, "regions") || text_equals(key, "targets") || text_equals(key, "parts");
        const char *own_name = NULL;
        json_t *named = NULL;
        json_object_foreach (holds_names ? member : NULL, own_name, named)
            remove_everywhere(named, name);
        if (!holds_names && !text_equals(key, "spec"))
            remove_everywhere(member, name);
    }
    json_array_foreach (value, index, member)
        remove_everywhere(member, name);
}

static json_t *heading_as_text(const json_t *summary)
{
    char *text = NULL;
    size_t length = 0;
    FILE *stream = memory_checked(open_memstream(&text, &length));
    heading_print(stream, summary);
    fclose(stream);
    json_t *value = json_string(length < MAX_DATA_BYTES / 10 ? text : "");
    free(text);
    return value;
}

/* With no '<', no text in it can end the script element. */
static void encode(struct buffer *text, const json_t *data)
{
    char *encoded = memory_checked(
        json_dumps(data, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15)));
    buffer_clear(text);
    buffer_append_text(text, encoded);
    text_replace(text, "<", "\\u003c");
    free(encoded);
}

static void write_data(struct buffer *text, const json_t *summary)
{
    struct buffer verdict = {0};
    const char *tone = headline_describe(&verdict, summary);
    json_t *shown = json_deep_copy(summary);
    json_t *data =
        json_pack("{so ss ss so s[]}", "summary", shown, "verdict", buffer_text(&verdict), "tone",
                  tone, "heading", heading_as_text(summary), "omitted");
    for (const char *const *name = NEVER_SHOWN; *name; name++)
        remove_everywhere(shown, *name);
    encode(text, data);
    for (const char *const *name = SPARED; *name && text->length > MAX_DATA_BYTES; name++) {
        size_t before = text->length;
        remove_everywhere(shown, *name);
        encode(text, data);
        if (text->length < before)
            json_array_append_new(json_object_get(data, "omitted"), json_string(*name));
    }
    encode(text, data);
    json_decref(data);
    buffer_fini(&verdict);
}

struct page {
    const char *connections; /* what its policy lets it fetch */
    const char *scripts[5];  /* NULL-terminated */
};

static void print_page(FILE *out, const struct page *page, const char *data)
{
    struct buffer scripts = {0};
    for (const char *const *script = page->scripts; *script; script++)
        buffer_format(&scripts, "<script>%s</script>", *script);
    /* In the order that page.html has them. */
    const char *const parts[][2] = {{"/* connections */", page->connections},
                                    {"/* page.css */", PAGE_CSS},
                                    {"{\"data\": null}", data},
                                    {"<!-- scripts -->", buffer_text(&scripts)}};
    const char *rest = PAGE_HTML;
    for (size_t i = 0; i < ARRAY_LENGTH(parts); i++) {
        const char *place = memory_checked(strstr(rest, parts[i][0]));
        fprintf(out, "%.*s%s", (int)(place - rest), rest, parts[i][1]);
        rest = place + strlen(parts[i][0]);
    }
    fputs(rest, out);
    buffer_fini(&scripts);
}

void html_print(FILE *out, const json_t *summary)
{
    static const struct page page = {"'none'",
                                     {ELEMENTS_JS, CHART_LIBRARY_JS, CHARTS_JS, REPORT_JS}};
    struct buffer data = {0};
    write_data(&data, summary);
    print_page(out, &page, data.data);
    buffer_fini(&data);
}

void html_print_history(FILE *out, const json_t *history)
{
    static const struct page page = {"'none'", {ELEMENTS_JS, HEAT_MAP_JS, HISTORY_JS}};
    struct buffer data = {0};
    encode(&data, history);
    print_page(out, &page, data.data);
    buffer_fini(&data);
}

void html_print_dashboard(FILE *out)
{
    static const struct page page = {"'self'", {ELEMENTS_JS, HEAT_MAP_JS, API_JS, DASHBOARD_JS}};
    print_page(out, &page, "null");
}
