#include "coordinator/analysis/listed_requests.h"

#include "coordinator/store/records.h"

/* Each cause is listed once, and again only while its target has fewer failures listed than this.
 */
enum {
    ENOUGH_FAILURES = 5
};

static void add_row_once(GArray *rows, int64_t row)
{
    for (guint i = 0; i < rows->len; i++) {
        if (g_array_index(rows, int64_t, i) == row)
            return;
    }
    g_array_append_val(rows, row);
}

static void choose_slowest(GArray *rows, const struct shortlist *list)
{
    for (size_t slowness = 0; slowness < SLOWNESS_COUNT; slowness++) {
        const struct ranking *ranking = &list->slowest[slowness];
        for (size_t place = 0; place < ranking->count; place++)
            add_row_once(rows, ranking->places[place].ticket);
    }
}

static void choose_failed(GArray *rows, const struct shortlist *list)
{
    size_t chosen = 0;
    for (size_t place = 0; place < SHORTLIST_PER_CAUSE; place++) {
        for (size_t i = 0; i < list->cause_count; i++) {
            const struct ranking *earliest = &list->causes[i].earliest;
            if (place >= earliest->count || (place > 0 && chosen >= ENOUGH_FAILURES))
                continue;
            g_array_append_val(rows, earliest->places[place].ticket);
            chosen++;
        }
    }
}

static void choose_bad(GArray *rows, const struct shortlist *list)
{
    for (size_t place = 0; place < list->earliest_bad.count; place++)
        g_array_append_val(rows, list->earliest_bad.places[place].ticket);
}

static int compare_numbers(int64_t left, int64_t right)
{
    return (left > right) - (left < right);
}

static int earliest_first(const void *left, const void *right, void *unused)
{
    (void)unused;
    return compare_numbers(((const struct record *)left)->start_us,
                           ((const struct record *)right)->start_us);
}

static int64_t judged_wait_us(const struct record *record, const struct summary *summary)
{
    return record_judged_us(record, record_wait_us(record), summary->plan.open_loop);
}

static int slowest_first(const void *left, const void *right, void *summary)
{
    return compare_numbers(judged_wait_us(right, summary), judged_wait_us(left, summary));
}

struct list_rule {
    void (*choose)(GArray *rows, const struct shortlist *list);
    GCompareDataFunc compare;
};

static bool read_chosen(const struct summary *summary, sqlite3 *database,
                        const struct shortlist *shortlists, struct list_rule rule,
                        struct record_list *found, struct error *error)
{
    GArray *rows = g_array_new(false, false, sizeof(int64_t));
    for (size_t i = 0; i < summary->plan.target_count; i++)
        rule.choose(rows, &shortlists[i]);
    bool read = true;
    for (guint i = 0; read && i < rows->len; i++)
        read = records_read_row(database, summary->run.id, g_array_index(rows, int64_t, i), found,
                                error);
    g_array_unref(rows);
    g_qsort_with_data(found->items, (int)found->count, sizeof *found->items, rule.compare,
                      (void *)summary);
    return read;
}

/* Without their histograms, records own no memory. */
static struct record *copy_records(struct arena *arena, const struct record_list *records)
{
    struct record *copies = arena_allocate(arena, records->count, sizeof *copies);
    for (size_t i = 0; i < records->count; i++)
        copies[i] = records->items[i];
    return copies;
}

bool listed_requests_add(struct summary *summary, sqlite3 *database,
                         const struct shortlist *shortlists, struct error *error)
{
    static const struct list_rule slowest_rule = {choose_slowest, slowest_first};
    static const struct list_rule failed_rule = {choose_failed, earliest_first};
    static const struct list_rule bad_rule = {choose_bad, earliest_first};
    struct record_list slowest = {0};
    struct record_list failed = {0};
    struct record_list bad = {0};
    bool read = read_chosen(summary, database, shortlists, slowest_rule, &slowest, error) &&
                read_chosen(summary, database, shortlists, failed_rule, &failed, error) &&
                read_chosen(summary, database, shortlists, bad_rule, &bad, error);
    summary->slowest = copy_records(&summary->arena, &slowest);
    summary->slowest_count = slowest.count;
    summary->failed = copy_records(&summary->arena, &failed);
    summary->failed_count = failed.count;
    summary->bad = copy_records(&summary->arena, &bad);
    summary->bad_count = bad.count;
    record_list_fini(&bad);
    record_list_fini(&slowest);
    record_list_fini(&failed);
    return read;
}
