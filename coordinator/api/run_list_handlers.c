/* The handlers that list runs, and find one. */
#include "common/clock.h"
#include "coordinator/analysis/listed_status.h"
#include "coordinator/analysis/run_search.h"
#include "coordinator/api/run_query.h"
#include "coordinator/api/store_handlers.h"
#include "coordinator/report/run_list.h"
#include "coordinator/store/store.h"

enum {
    RUNS_LISTED = 50
};

static enum http_status list_runs(const struct store_context *store, struct exchange *exchange,
                                  const struct run_query *query, int64_t limit)
{
    struct error *error = &exchange->error;
    sqlite3 *database = store_open(store->store_path, STORE_TO_READ, error);
    if (!database)
        return HTTP_INTERNAL_ERROR;
    struct run_page page;
    bool found = query->wants_live ? run_search_live(&page, database, error)
                                   : run_search(&page, database, store->store_path, &query->filter,
                                                query->order, limit, error);
    json_t *names = found ? runs_names(database, error) : NULL;
    if (names)
        exchange->answer = run_list_to_json(&page, names);
    run_page_fini(&page);
    store_close(database);
    return exchange->answer ? HTTP_OK : HTTP_INTERNAL_ERROR;
}

enum http_status store_handle_list_runs(const struct store_context *store,
                                        struct exchange *exchange)
{
    int64_t limit = RUNS_LISTED;
    struct run_query query = {0};
    bool is_valid = exchange_read_limit(exchange, &limit) &&
                    run_query_init(&query, exchange->parameters, clock_wall_us(), &exchange->error);
    enum http_status reply =
        is_valid ? list_runs(store, exchange, &query, limit) : HTTP_BAD_REQUEST;
    run_query_fini(&query);
    return reply;
}

enum http_status store_handle_find_run(const struct store_context *store, struct exchange *exchange)
{
    struct snapshot snapshot;
    struct status_budget budget = FULL_STATUS_BUDGET;
    enum http_status reply = exchange_open_run(&snapshot, store, exchange, "run");
    if (reply == HTTP_OK) {
        listed_status_fill_in(snapshot.run, store->store_path, &budget);
        exchange->answer = listed_run_to_json(snapshot.run);
    }
    snapshot_close(&snapshot);
    return reply;
}
