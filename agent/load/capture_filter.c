#include "agent/load/capture_filter.h"

#include <stdlib.h>

#include "common/memory.h"

/* What a capture takes in a batch and in the store, beside its text. */
enum {
    OVERHEAD_BYTES = 256
};

static void release(struct capture_filter *filter, struct capture *capture, bool is_wanted)
{
    filter->dropped += is_wanted;
    capture_free(capture);
}

static void unlist(struct capture_filter *filter, const struct listed_capture *entry)
{
    if (!entry->held)
        return;
    if (entry->held->is_withdrawal)
        mailbox_post_capture(filter->mailbox, entry->held);
    else
        release(filter, entry->held, entry->is_wanted_unlisted);
}

static void unlist_displaced(struct capture_filter *filter)
{
    size_t kept = 0;
    for (size_t i = 0; i < filter->listed_count; i++) {
        if (shortlist_has(&filter->shortlist, filter->listed[i].ticket))
            filter->listed[kept++] = filter->listed[i];
        else
            unlist(filter, &filter->listed[i]);
    }
    filter->listed_count = kept;
}

static void post(struct capture_filter *filter, struct capture *capture)
{
    filter->room_bytes -= (int64_t)capture_kept_bytes(capture) + OVERHEAD_BYTES;
    mailbox_post_capture(filter->mailbox, capture);
}

static struct capture *withdrawal_of(const struct capture *capture)
{
    struct capture *withdrawal = capture_new(capture->target, capture->request_id);
    withdrawal->is_withdrawal = true;
    return withdrawal;
}

static void list(struct capture_filter *filter, struct capture *capture, bool is_wanted_unlisted)
{
    struct listed_capture entry = {filter->last_ticket, is_wanted_unlisted, capture};
    if (filter->room_bytes > 0) {
        entry.held = is_wanted_unlisted ? NULL : withdrawal_of(capture);
        post(filter, capture);
    }
    unlist_displaced(filter);
    filter->listed = memory_grow(filter->listed, &filter->listed_capacity, filter->listed_count + 1,
                                 sizeof *filter->listed);
    filter->listed[filter->listed_count++] = entry;
}

void capture_filter_offer(struct capture_filter *filter, const struct record *record,
                          struct capture *capture)
{
    bool went_wrong = record_failed(record) || record->check[0];
    bool is_wanted = record->warmup != 1 && (filter->mode == CAPTURE_ALL || went_wrong);
    if (shortlist_offer(&filter->shortlist, record, ++filter->last_ticket))
        list(filter, capture, is_wanted);
    else if (is_wanted && filter->room_bytes > 0)
        post(filter, capture);
    else
        release(filter, capture, is_wanted);
}

void capture_filter_finish(struct capture_filter *filter)
{
    for (size_t i = 0; i < filter->listed_count; i++) {
        struct capture *held = filter->listed[i].held;
        if (held && !held->is_withdrawal)
            post(filter, held);
        else
            capture_free(held);
    }
    free(filter->listed);
    if (filter->dropped > 0)
        mailbox_post_event(filter->mailbox, event_captures_dropped(filter->dropped));
}
