#include "coordinator/alert/links.h"

void links_append(struct buffer *out, const struct links *links, int64_t run)
{
    if (run == 0)
        buffer_format(out, "%s/", links->base_url);
    else
        buffer_format(out, "%s/#/runs/%lld", links->base_url, (long long)run);
}
