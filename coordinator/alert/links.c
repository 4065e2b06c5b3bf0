#include "coordinator/alert/links.h"

void links_append(struct buffer *out, const struct links *links, int64_t run)
{
    if (run == 0)
        buffer_format(out, "%s/", links->base_url);
    else if (links->needs_token)
        buffer_format(out, "%s/#run=%lld", links->base_url, (long long)run);
    else
        buffer_format(out, "%s/api/v1/runs/%lld/report?format=html", links->base_url,
                      (long long)run);
}
