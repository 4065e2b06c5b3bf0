#include "common/plan/packed_trace.h"

#include "common/clock.h"
#include "common/plan/distribution.h"
#include "common/plan/plan.h"

void trace_append_row(struct buffer *trace, const struct trace_row *row)
{
    buffer_append_varint(trace, (uint64_t)row->gap_us);
    buffer_append_varint(trace, (uint64_t)row->input_tokens);
    buffer_append_varint(trace, (uint64_t)row->output_tokens);
    buffer_append_varint(trace, row->blocks.length);
    buffer_append(trace, row->blocks.data, row->blocks.length);
}

void trace_append_blocks(struct buffer *blocks, const uint64_t *ids, size_t count)
{
    for (size_t first = 0; first < count;) {
        size_t run = 1;
        while (first + run < count && ids[first + run] == ids[first] + run)
            run++;
        buffer_append_varint(blocks, ids[first]);
        buffer_append_varint(blocks, run);
        first += run;
    }
}

static bool take_number(struct span *trace, int64_t highest, int64_t *number)
{
    uint64_t value = 0;
    if (!span_take_varint(trace, &value) || value > (uint64_t)highest)
        return false;
    *number = (int64_t)value;
    return true;
}

bool trace_take_row(struct span *trace, struct trace_row *row)
{
    int64_t block_bytes = 0;
    if (!take_number(trace, MAX_DURATION_NS / MICROSECOND_NS, &row->gap_us) ||
        !take_number(trace, MAX_TOKENS, &row->input_tokens) ||
        !take_number(trace, MAX_TOKENS, &row->output_tokens) ||
        !take_number(trace, INT32_MAX, &block_bytes) || (size_t)block_bytes > trace->length)
        return false;
    row->blocks = (struct span){trace->data, (size_t)block_bytes};
    *trace = span_after(*trace, row->blocks.length);
    return true;
}

bool trace_take_block(struct block_cursor *cursor, uint64_t *id)
{
    while (cursor->left_in_run == 0) {
        if (!span_take_varint(&cursor->runs, &cursor->next_id) ||
            !span_take_varint(&cursor->runs, &cursor->left_in_run))
            return false;
    }
    cursor->left_in_run--;
    *id = cursor->next_id++;
    return true;
}
