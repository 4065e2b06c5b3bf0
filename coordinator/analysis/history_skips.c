#include "coordinator/analysis/history_skips.h"

#include <math.h>
#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/store/history_runs.h"

enum {
    MOST_REASONS = 8
};

bool history_skips_read(struct history_skips *skips, struct grid *grid, sqlite3 *database,
                        struct error *error)
{
    *skips = (struct history_skips){
        .grid = grid,
        .reasons = g_string_chunk_new(1024),
        .totals = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free),
    };
    skips->slots = history_runs_skipped(database, grid->query->name, grid->query->span.from_us,
                                        skips->reasons, error);
    return skips->slots != NULL;
}

void history_skips_fini(struct history_skips *skips)
{
    g_clear_pointer(&skips->slots, g_array_unref);
    g_clear_pointer(&skips->totals, g_hash_table_unref);
    g_clear_pointer(&skips->reasons, g_string_chunk_free);
}

static void merge_total(struct skip_total *total, const struct skip_total *other)
{
    total->count += other->count;
    total->first_at = fmin(total->first_at, other->first_at);
    total->last_at = fmax(total->last_at, other->last_at);
}

static void add_to_total(struct history_skips *skips, const char *reason, int64_t slot_us)
{
    double at = floor((double)slot_us / 1e6);
    struct skip_total one = {reason, 1, at, at};
    struct skip_total *total = g_hash_table_lookup(skips->totals, reason);
    if (total) {
        merge_total(total, &one);
        return;
    }
    total = memory_new(1, sizeof *total);
    *total = one;
    g_hash_table_insert(skips->totals, (void *)reason, total);
}

static void place_slot(struct history_skips *skips, const GPtrArray *rows, const char *reason,
                       int64_t slot_us)
{
    bool is_wanted = rows->len == 0 && grid_wants(skips->grid, NULL, slot_us);
    for (guint i = 0; i < rows->len; i++) {
        struct cell *cell = grid_cell_at(skips->grid, rows->pdata[i], slot_us);
        if (cell) {
            cell->skipped_slots++;
            is_wanted = true;
        }
    }
    if (is_wanted)
        add_to_total(skips, reason, slot_us);
}

/* Slots that were stored as one are taken as evenly spaced, as those of `every` are. */
static void place_slots(struct history_skips *skips, const GPtrArray *rows,
                        const struct skipped_slots *slots)
{
    for (int64_t later = slots->count - 1; later >= 0; later--) {
        int64_t period_us = (slots->last_us - slots->previous_us) / slots->count;
        place_slot(skips, rows, slots->reason, slots->last_us - later * period_us);
    }
}

void history_skips_place(struct history_skips *skips, const GPtrArray *rows, int64_t before_us)
{
    for (; skips->next < skips->slots->len; skips->next++) {
        const struct skipped_slots *slots =
            &g_array_index(skips->slots, struct skipped_slots, skips->next);
        if (slots->last_us >= before_us)
            return;
        place_slots(skips, rows, slots);
    }
}

static int compare_totals(const void *left, const void *right)
{
    const struct skip_total *first = left;
    const struct skip_total *second = right;
    if (first->count != second->count)
        return first->count > second->count ? -1 : 1;
    return g_strcmp0(first->reason, second->reason);
}

struct skip_total *history_skips_totals(const struct history_skips *skips, size_t *count,
                                        struct arena *arena)
{
    struct skip_total *totals = arena_allocate(arena, MOST_REASONS, sizeof *totals);
    GList *sorted = g_list_sort(g_hash_table_get_values(skips->totals), compare_totals);
    *count = 0;
    for (const GList *item = sorted; item; item = item->next) {
        const struct skip_total *total = item->data;
        if (*count < MOST_REASONS) {
            totals[*count] = *total;
            totals[(*count)++].reason = arena_copy_text(arena, total->reason);
        } else {
            merge_total(&totals[MOST_REASONS - 1], total);
            totals[MOST_REASONS - 1].reason = "other reasons";
        }
    }
    g_list_free(sorted);
    return totals;
}
