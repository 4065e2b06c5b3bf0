#include "coordinator/analysis/run_search.h"

#include "common/clock.h"
#include "coordinator/analysis/listed_status.h"
#include "coordinator/analysis/run_times.h"

enum {
    RUNS_READ_AT_ONCE = 64
};

struct search {
    const char *store_path;
    sqlite3 *database;
    struct status_budget *budget;
    struct run_filter filter; /* its bound moves past each run that was looked at */
    enum list_order order;
    int64_t limit;

    GPtrArray *runs;           /* oldest first */
    int64_t next_id;           /* of the first run that passed and had no room, or 0 */
    int64_t unjudged;          /* as in struct run_page */
    struct run_filter skipped; /* the filter when runs without a status began to go unread */
};

static void fill_in(struct search *search, struct stored_run *run)
{
    listed_status_fill_in(run, search->store_path, search->budget);
}

static bool is_unjudged(const struct stored_run *run)
{
    return !run->status && !stored_run_state_is_live(run->state);
}

static bool passes(struct search *search, struct stored_run *run)
{
    const struct run_filter *filter = &search->filter;
    if (filter->times && !run_times_pass(filter->times, search->database, run))
        return false;
    bool needs_status = filter->statuses && is_unjudged(run);
    if (needs_status)
        fill_in(search, run);
    if (run_filter_passes(filter, run))
        return true;
    if (needs_status && is_unjudged(run) && !filter->omits_unjudged)
        search->unjudged++;
    return false;
}

/* Takes over the run. */
static void look_at(struct search *search, struct stored_run *run)
{
    if (search->order == NEWEST_FIRST)
        search->filter.before_id = run->id;
    else
        search->filter.after_id = run->id;
    bool has_passed = passes(search, run);
    if (has_passed && search->runs->len < search->limit) {
        g_ptr_array_insert(search->runs, search->order == NEWEST_FIRST ? 0 : -1, run);
        return;
    }
    if (has_passed)
        search->next_id = run->id;
    stored_run_free(run);
}

/* Goes on to the first run that passes and has no room, since that shows there is another page. */
static bool collect_runs(struct search *search, struct error *error)
{
    int64_t most = least(search->limit + 1, RUNS_READ_AT_ONCE);
    bool has_more = true;
    while (has_more && search->next_id == 0) {
        if (search->budget->runs == 0 && !search->filter.omits_unjudged) {
            search->filter.omits_unjudged = true;
            search->skipped = search->filter;
        }
        GPtrArray *runs = runs_list(search->database, &search->filter, search->order, most, error);
        if (!runs)
            return false;
        has_more = runs->len == most;
        while (runs->len > 0 && search->next_id == 0)
            look_at(search, g_ptr_array_steal_index(runs, 0));
        g_ptr_array_unref(runs);
        most = RUNS_READ_AT_ONCE;
    }
    return true;
}

/* Those beyond `next_id` are the next page's to count. */
static bool count_skipped_runs(struct search *search, struct error *error)
{
    int64_t count = 0;
    struct run_filter *skipped = &search->skipped;
    if (!skipped->omits_unjudged || !skipped->statuses)
        return true;
    if (search->order == NEWEST_FIRST)
        skipped->after_id = search->next_id;
    else
        skipped->before_id = search->next_id;
    if (!run_filter_count_unjudged(skipped, search->database, &count, error))
        return false;
    search->unjudged += count;
    return true;
}

static bool find_runs(struct search *search, struct error *error)
{
    return collect_runs(search, error) && count_skipped_runs(search, error);
}

/* `other` is the page's search before it began. This looks on the other side of its bound. */
static bool find_way_back(struct run_page *page, struct search other, struct error *error)
{
    int64_t before_id = other.filter.before_id;
    int64_t after_id = other.filter.after_id;
    bool is_newer = other.order == NEWEST_FIRST;
    if (is_newer ? before_id == 0 : after_id == 0)
        return true;
    other.order = is_newer ? OLDEST_FIRST : NEWEST_FIRST;
    other.filter.after_id = is_newer ? before_id - 1 : 0;
    other.filter.before_id = is_newer ? 0 : after_id + 1;
    other.limit = 0;
    if (!find_runs(&other, error))
        return false;
    bool has_runs = other.next_id > 0 || other.unjudged > 0;
    if (has_runs && is_newer)
        page->next_after = before_id - 1;
    else if (has_runs)
        page->next_before = after_id + 1;
    return true;
}

static struct run_page empty_page(GPtrArray *runs)
{
    return (struct run_page){.runs = runs, .next_before = NO_PAGE, .next_after = NO_PAGE};
}

bool run_search(struct run_page *page, sqlite3 *database, const char *store_path,
                const struct run_filter *filter, enum list_order order, int64_t limit,
                struct error *error)
{
    *page = empty_page(runs_new_list());
    struct status_budget budget = FULL_STATUS_BUDGET;
    const struct search start = {.store_path = store_path,
                                 .database = database,
                                 .budget = &budget,
                                 .filter = *filter,
                                 .order = order,
                                 .limit = limit,
                                 .runs = page->runs};
    struct search search = start;
    if (!find_runs(&search, error))
        return false;
    page->unjudged = search.unjudged;
    if (search.next_id > 0 && order == NEWEST_FIRST)
        page->next_before = search.next_id + 1;
    else if (search.next_id > 0)
        page->next_after = search.next_id - 1;
    for (guint i = page->runs->len; i-- > 0;)
        fill_in(&search, page->runs->pdata[i]);
    return find_way_back(page, start, error);
}

bool run_search_live(struct run_page *page, sqlite3 *database, struct error *error)
{
    *page = empty_page(runs_list_live(database, error));
    return page->runs != NULL;
}

void run_page_fini(struct run_page *page)
{
    g_clear_pointer(&page->runs, g_ptr_array_unref);
}
