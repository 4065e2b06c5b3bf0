#include "common/plan/packed_trace.h"

#include "common/clock.h"
#include "common/plan/distribution.h"
#include "common/plan/packing.h"

void trace_append_row(struct buffer *trace, const struct trace_row *row)
{
    packing_append_number(trace, row->gap_us);
    packing_append_number(trace, row->input_tokens);
    packing_append_number(trace, row->output_tokens);
    packing_append_bytes(trace, row->blocks);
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

bool trace_take_row(struct span *trace, struct trace_row *row)
{
    return packing_take_number(trace, MAX_DURATION_NS / MICROSECOND_NS, &row->gap_us) &&
           packing_take_number(trace, MAX_TOKENS, &row->input_tokens) &&
           packing_take_number(trace, MAX_TOKENS, &row->output_tokens) &&
           packing_take_bytes(trace, &row->blocks);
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
