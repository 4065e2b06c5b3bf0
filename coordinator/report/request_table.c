#include "coordinator/report/request_table.h"

#include "common/label.h"
#include "coordinator/analysis/failure_counts.h"
#include "coordinator/analysis/request_phases.h"
#include "coordinator/report/terminal.h"

enum {
    WIDEST_ID_COLUMN = 28
};

static struct label time_in_run(const struct record *record)
{
    return label_duration(record->due_us / 1000 * MILLISECOND_NS);
}

static bool has_several(const struct summary *summary, const struct record *record,
                        enum dimension dimension)
{
    const struct target_summary *target = summary_find_target(summary, record->target);
    return target && target->groups[dimension].count > 1;
}

void request_describe_place(struct buffer *text, const struct summary *summary,
                            const struct record *record)
{
    buffer_format(text, "at %s", time_in_run(record).text);
    if (record->stage != UNKNOWN)
        buffer_format(text, ", stage %lld", (long long)record->stage);
    if (record->turn > 1)
        buffer_format(text, ", turn %lld", (long long)record->turn);
    if (summary->target_count > 1)
        buffer_format(text, ", target %s", record->target);
    if (has_several(summary, record, BY_REGION))
        buffer_format(text, ", region %s", record->region);
    if (record->backend[0] && has_several(summary, record, BY_BACKEND))
        buffer_format(text, ", backend %s", record->backend);
}

static void describe_wait(struct buffer *text, const struct summary *summary,
                          const struct record *record)
{
    bool is_open_loop = summary->plan.open_loop;
    buffer_format(
        text, "%s%s %s ms", record_has_whole_answer(record) ? "E2E" : "TTFT",
        is_open_loop ? " from due" : "",
        label_milliseconds(record_judged_us(record, record_wait_us(record), is_open_loop)).text);
}

static void describe_cause(struct buffer *text, const struct record *record)
{
    if (record_has_status(record, STATUS_HTTP))
        buffer_append_text(text, cause_name_of_http_status(record->http_status).text);
    else
        buffer_append_text(text, record->status);
    if (record->failed_after_us != UNKNOWN)
        buffer_format(text, " after %s ms", label_milliseconds(record->failed_after_us).text);
}

void request_describe_outcome(struct buffer *text, const struct summary *summary,
                              const struct record *record)
{
    if (record_failed(record)) {
        describe_cause(text, record);
        if (record->error[0])
            buffer_format(text, ": %s", record->error);
        return;
    }
    int64_t e2e_us = record_judged_us(record, record->e2e_us, summary->plan.open_loop);
    describe_wait(text, summary, record);
    if (!record_has_whole_answer(record))
        buffer_format(text, ", E2E %s ms", label_milliseconds(e2e_us).text);
    if (record->itl_max_us != UNKNOWN)
        buffer_format(text, ", longest gap %s ms", label_milliseconds(record->itl_max_us).text);
    if (record->check[0])
        buffer_format(text, "; bad by the check %s", record->check);
}

void request_describe_phases(struct buffer *text, const struct record *record)
{
    struct request_phases phases = request_phases_of(record);
    for (size_t i = 0; i < phases.count; i++)
        buffer_format(text, "%s%s %s", i > 0 ? " + " : "", phases.items[i].title,
                      label_milliseconds(phases.items[i].length_us).text);
    if (phases.count > 0)
        buffer_format(text, " = %s ms", label_milliseconds(phases.total_us).text);
}

static void print_request(FILE *out, const struct summary *summary, const struct record *record,
                          size_t column)
{
    struct buffer text = {0};
    request_describe_place(&text, summary, record);
    buffer_append_text(&text, ": ");
    request_describe_outcome(&text, summary, record);
    terminal_wrapped(out, record->request_id, column, buffer_text(&text));
    buffer_clear(&text);
    request_describe_phases(&text, record);
    if (text.length > 0)
        terminal_wrapped(out, "", column, buffer_text(&text));
    buffer_fini(&text);
}

static void print_list(FILE *out, const struct summary *summary, const char *heading,
                       const struct record *records, size_t count)
{
    if (count == 0)
        return;
    size_t widest_id = 0;
    for (size_t i = 0; i < count; i++)
        widest_id = MAX(widest_id, terminal_width(records[i].request_id));
    fprintf(out, "\n%s (`report --request ID` shows one)\n", heading);
    for (size_t i = 0; i < count; i++)
        print_request(out, summary, &records[i], MIN(widest_id + 2, WIDEST_ID_COLUMN));
}

void request_table_print(FILE *out, const struct summary *summary)
{
    print_list(out, summary, "Slowest requests", summary->slowest, summary->slowest_count);
    print_list(out, summary, "First failures of each cause", summary->failed,
               summary->failed_count);
    print_list(out, summary, "First bad answers", summary->bad, summary->bad_count);
}

/* The longest phase within the wait that is shown. */
static void describe_longest_wait(struct buffer *text, const struct summary *summary,
                                  const struct record *record)
{
    struct request_phases phases = request_phases_of(record);
    const struct phase *longest = NULL;
    for (const struct phase *phase = phases.items; phase < phases.items + phases.count; phase++) {
        bool counts =
            phase->kind == PHASE_LAG ? summary->plan.open_loop : phase->kind <= PHASE_FIRST_TOKEN;
        if (counts && (!longest || phase->length_us > longest->length_us))
            longest = phase;
    }
    if (longest)
        buffer_format(text, " (%s %s)", longest->title,
                      label_milliseconds(longest->length_us).text);
}

static void begin_entry(struct buffer *text, const struct summary *summary,
                        const struct record *record)
{
    buffer_format(text, "%s at %s", record->request_id, time_in_run(record).text);
    if (summary->target_count > 1)
        buffer_format(text, " to %s", record->target);
    buffer_append_text(text, ": ");
}

void request_table_print_brief(FILE *out, const struct summary *summary)
{
    struct buffer text = {0};
    if (summary->slowest_count > 0) {
        begin_entry(&text, summary, summary->slowest);
        describe_wait(&text, summary, summary->slowest);
        describe_longest_wait(&text, summary, summary->slowest);
        terminal_entry(out, "Slowest", &text);
    }
    if (summary->failed_count > 0) {
        buffer_append_text(&text, "the first was ");
        begin_entry(&text, summary, summary->failed);
        describe_cause(&text, summary->failed);
        terminal_entry(out, "Failed", &text);
    }
}
