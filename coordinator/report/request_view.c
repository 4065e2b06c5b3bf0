#include "coordinator/report/request_view.h"

#include <math.h>
#include <string.h>

#include "common/capture_parts.h"
#include "common/clock.h"
#include "common/json_fields.h"
#include "common/label.h"
#include "coordinator/analysis/request_phases.h"
#include "coordinator/report/terminal.h"

enum {
    TITLE_COLUMNS = 22,
    TEXT_COLUMNS = 46, /* all of a waterfall's line but its bar */
    FEWEST_BAR_COLUMNS = 10,
};

/* Each of these adds one item to a list in a line, unless its value is unknown. */

static void add_text(struct buffer *line, const char *before, const char *value, const char *after)
{
    if (value[0])
        buffer_format(line, "%s%s%s%s", line->length > 0 ? ", " : "", before, value, after);
}

static void add_count(struct buffer *line, const char *before, int64_t count, const char *after)
{
    if (count != UNKNOWN)
        add_text(line, before, label_count((double)count).text, after);
}

static void add_duration(struct buffer *line, const char *before, int64_t duration_us)
{
    if (duration_us != UNKNOWN)
        add_text(line, before, label_milliseconds(duration_us).text, " ms");
}

static void print_line(FILE *out, const char *label, struct buffer *line)
{
    if (line->length > 0)
        terminal_entry(out, label, line);
}

static bool is_in_conversation(const struct record *record)
{
    bool is_replayed = record->conversation_name[0] && record->conversation_requests != UNKNOWN;
    return record->turn != UNKNOWN && (is_replayed || record->conversation_requests > 1);
}

static void print_place(FILE *out, const struct found_request *request)
{
    const struct record *record = &request->record;
    double due_s = (double)record->due_us / 1e6;
    struct buffer line = {0};
    buffer_format(&line, "%s of run %lld", record->request_id, (long long)request->run_id);
    if (!isnan(request->step_value))
        buffer_format(&line, ", a sweep's step at %.15g", request->step_value);
    print_line(out, "Request", &line);

    add_text(&line, "", label_time(request->run_started_at + due_s).text, "");
    add_text(&line, "", label_duration(record->due_us / 1000 * MILLISECOND_NS).text,
             " into the run");
    add_text(&line, "", record->warmup == 1 ? "warm-up" : "", "");
    add_count(&line, "stage ", record->stage, "");
    add_text(&line, "part ", record->part, "");
    if (record->turn > 1 && !is_in_conversation(record))
        add_count(&line, "turn ", record->turn, "");
    print_line(out, "Due", &line);
}

static void print_conversation(FILE *out, const struct record *record)
{
    if (!is_in_conversation(record))
        return;
    struct buffer line = {0};
    buffer_format(&line, "%lld of %lld", (long long)record->turn,
                  (long long)record->conversation_requests);
    add_count(&line, "conversation ", record->conversation, "");
    add_text(&line, "replaying ", record->conversation_name, "");
    add_count(&line, "subagent ", record->subagent, "");
    add_duration(&line, "idle for ", record->idle_us);
    print_line(out, "Turn", &line);
}

static void print_route(FILE *out, const struct record *record)
{
    struct buffer line = {0};
    add_text(&line, "region ", record->region, "");
    add_text(&line, "agent ", record->agent, "");
    if (record->reused != UNKNOWN)
        add_text(&line, "", record->reused ? "reused" : "new", " connection");
    add_duration(&line, "round trip ", record->rtt_us);
    if (record->resends > 0)
        add_count(&line, "resends ", record->resends, "");
    print_line(out, "From", &line);

    add_text(&line, "target ", record->target, "");
    add_text(&line, "backend ", record->backend, "");
    add_text(&line, "model ", record->model, "");
    print_line(out, "To", &line);
}

static void print_outcome(FILE *out, const struct record *record)
{
    struct buffer line = {0};
    add_text(&line, "", record->status, "");
    add_count(&line, "HTTP ", record->http_status, "");
    add_text(&line, "finish reason ", record->finish_reason, "");
    add_text(&line, "", record->refused == 1 ? "refused" : "", "");
    add_text(&line, "a bad answer by the check ", record->check, "");
    add_duration(&line, "ended after ", record->failed_after_us);
    add_duration(&line, "told to retry after ", record->retry_after_us);
    print_line(out, "Status", &line);

    add_text(&line, "", record->error, "");
    print_line(out, "Error", &line);
}

static void print_tokens(FILE *out, const struct record *record)
{
    bool counts_events = text_equals(record->token_source, "chunks");
    struct buffer line = {0};
    add_count(&line, "", record->inputs, " texts");
    add_count(&line, "", record->input_tokens, " tokens");
    add_count(&line, "", record->cacheable_tokens, " cacheable");
    add_count(&line, "", record->cached_tokens, " cached");
    add_count(&line, "", record->cache_write_tokens, " written to the cache");
    add_count(&line, "", record->asked_input_tokens, " asked for");
    print_line(out, "Input", &line);

    add_count(&line, "", counts_events ? UNKNOWN : record->output_tokens, " tokens");
    add_count(&line, "", record->reasoning_tokens, " of reasoning");
    add_count(&line, "", record->chunks, " token events");
    add_count(&line, "", record->asked_output_tokens, " asked for");
    print_line(out, "Output", &line);
}

static void print_timings(FILE *out, const struct record *record)
{
    struct buffer line = {0};
    add_duration(&line, "TTFT ", record->ttft_us);
    if (record->ttfa_us != record->ttft_us)
        add_duration(&line, "first answer token ", record->ttfa_us);
    add_duration(&line, "TPOT ", record->tpot_us);
    add_duration(&line, "longest gap ", record->itl_max_us);
    add_duration(&line, record_has_status(record, STATUS_OK) ? "E2E " : "last token ",
                 record->e2e_us);
    print_line(out, "Latency", &line);

    add_duration(&line, "queue ", record->server_queue_us);
    add_duration(&line, "prefill ", record->server_prefill_us);
    add_duration(&line, "processing ", record->server_processing_us);
    print_line(out, "Server", &line);
}

static int column_at(FILE *out, int64_t time_us, int64_t total_us)
{
    int64_t columns =
        greatest(FEWEST_BAR_COLUMNS, (int64_t)terminal_page_columns(out) - TEXT_COLUMNS);
    double share = (double)time_us / (double)greatest(1, total_us);
    return (int)lround(fmin(share, 1) * (double)columns);
}

/* A phase that is too short for a column gets a thin mark. */
static void print_bar(FILE *out, const struct phase *phase, int64_t total_us)
{
    int first = column_at(out, phase->from_us, total_us);
    int end = column_at(out, phase->from_us + phase->length_us, total_us);
    fprintf(out, "%-*s%10s%10s  %*s", TITLE_COLUMNS, phase->title,
            label_milliseconds(phase->from_us).text, label_milliseconds(phase->length_us).text,
            first, "");
    for (int column = first; column < end; column++)
        fputc('#', out);
    fputs(first == end ? "|\n" : "\n", out);
}

static void print_longest_gap(FILE *out, const struct record *record, int64_t total_us)
{
    struct phase gap = {
        .title = "  longest gap",
        .from_us = greatest(0, record->lag_us) + record->itl_max_at_us,
        .length_us = record->itl_max_us,
    };
    if (record->itl_max_at_us != UNKNOWN && record->itl_max_us != UNKNOWN)
        print_bar(out, &gap, total_us);
}

/* It has no bar, since it is spread over the two phases. */
static void print_own_setup(FILE *out, const struct record *record)
{
    static const char title[] = "  of which ttfleet's own";
    int64_t own_us = request_own_setup_us(record);
    if (own_us != UNKNOWN)
        fprintf(out, "%-*s%10s  (in connect%s)\n", TITLE_COLUMNS + 10, title,
                label_milliseconds(own_us).text, record->tls_us > 0 ? " and TLS" : "");
}

static void print_waterfall(FILE *out, const struct record *record)
{
    struct request_phases phases = request_phases_of(record);
    if (phases.count == 0)
        return;
    enum phase_kind last_of_setup = record->tls_us == UNKNOWN ? PHASE_CONNECT : PHASE_TLS;
    fprintf(out, "\n%-*s%10s%10s\n", TITLE_COLUMNS, "Phase", "from (ms)", "took (ms)");
    for (size_t i = 0; i < phases.count; i++) {
        print_bar(out, &phases.items[i], phases.total_us);
        if (phases.items[i].kind == last_of_setup)
            print_own_setup(out, record);
        if (phases.items[i].kind == PHASE_GENERATION)
            print_longest_gap(out, record, phases.total_us);
    }
    fprintf(out, "%-*s%20s\n", TITLE_COLUMNS, "total", label_milliseconds(phases.total_us).text);
}

/* Indented, so that no line can pass for the report's own, and not wrapped, so that it can be
 * copied. */
static void print_captured_text(FILE *out, const char *text)
{
    while (*text) {
        size_t length = strcspn(text, "\n");
        char *line = g_strndup(text, length);
        char *clean = g_malloc(length + 1);
        text_clean(clean, length + 1, line);
        fprintf(out, "  %s\n", clean);
        g_free(clean);
        g_free(line);
        text += length + (text[length] == '\n');
    }
}

static bool is_cut(const json_t *capture, const char *key)
{
    size_t i = 0;
    const json_t *part = NULL;
    json_array_foreach (json_object_get(capture, CAPTURE_KEY_CUT), i, part) {
        if (json_is_string(part) && text_equals(json_string_value(part), key))
            return true;
    }
    return false;
}

static void print_capture(FILE *out, const struct found_request *request)
{
    if (request->no_capture) {
        struct buffer line = {0};
        add_text(&line, "none: ", request->no_capture, "");
        fputc('\n', out);
        print_line(out, "Capture", &line);
    }
    for (size_t i = 0; i < CAPTURE_PART_COUNT; i++) {
        const struct capture_part_names *part = &CAPTURE_PARTS[i];
        if (!field_is_set(request->capture, part->key))
            continue;
        fprintf(out, "\n%s%s\n", part->title, is_cut(request->capture, part->key) ? " (cut)" : "");
        print_captured_text(out, field_text(request->capture, part->key));
    }
}

void request_view_print(FILE *out, const struct found_requests *found)
{
    if (found->count > 1)
        fprintf(out, "%zu requests have this id.\n", found->count);
    for (size_t i = 0; i < found->count; i++) {
        const struct found_request *request = &found->items[i];
        if (found->count > 1)
            fputc('\n', out);
        print_place(out, request);
        print_conversation(out, &request->record);
        print_route(out, &request->record);
        print_outcome(out, &request->record);
        print_tokens(out, &request->record);
        print_timings(out, &request->record);
        print_waterfall(out, &request->record);
        print_capture(out, request);
    }
}
