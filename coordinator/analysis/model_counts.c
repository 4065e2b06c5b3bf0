#include "coordinator/analysis/model_counts.h"

#include <math.h>

#include "coordinator/statistics/samples.h"

enum {
    MOST_MODELS = 32
};

static const char FURTHER_MODELS[] = "(further models)";

struct counted_model {
    char name[MODEL_NAME_BYTES];
    int64_t count;
    double total_ttft_us;
};

static struct counted_model *model_named(GArray *models, const char *name)
{
    for (guint i = 0; i < models->len; i++) {
        struct counted_model *model = &g_array_index(models, struct counted_model, i);
        if (i == MOST_MODELS || text_equals(model->name, name))
            return model;
    }
    struct counted_model added = {0};
    text_clean(added.name, sizeof added.name, models->len < MOST_MODELS ? name : FURTHER_MODELS);
    g_array_append_val(models, added);
    return &g_array_index(models, struct counted_model, models->len - 1);
}

void model_counts_add(struct model_counts *counts, const struct record *record)
{
    if (!record->model[0])
        return;
    if (!counts->models)
        counts->models = g_array_new(false, false, sizeof(struct counted_model));
    struct counted_model *model = model_named(counts->models, record->model);
    model->count++;
    model->total_ttft_us += record->ttft_us == UNKNOWN ? NAN : (double)record->ttft_us;
}

struct model_list model_counts_summarize(const struct model_counts *counts, struct arena *arena)
{
    struct model_list list = {.count = counts->models ? counts->models->len : 0};
    list.items = arena_allocate(arena, list.count, sizeof *list.items);
    for (size_t i = 0; i < list.count; i++) {
        const struct counted_model *model = &g_array_index(counts->models, struct counted_model, i);
        list.items[i] = (struct model_summary){
            .name = arena_copy_text(arena, model->name),
            .count = model->count,
            .mean_ttft_ms = reported_figure(model->total_ttft_us / (double)model->count / 1000),
        };
    }
    return list;
}

void model_counts_fini(struct model_counts *counts)
{
    g_clear_pointer(&counts->models, g_array_unref);
}
