/* coordinator/spec/cloud_host.h: what the name of a host says about the cloud that it is in. No
 * I/O. */
#pragma once

#include "common/text.h"

enum cloud {
    CLOUD_UNKNOWN,
    CLOUD_AZURE,
    CLOUD_AZURE_MODELS, /* one of the names under which Azure serves OpenAI's API */
    CLOUD_VERTEX,
    CLOUD_BEDROCK, /* bedrock-runtime, which has the Converse API */
    CLOUD_AWS,     /* any other service that is known here */
};

struct cloud_host {
    enum cloud cloud;
    const char *aws_service; /* the name to sign for; these two may be empty */
    char aws_region[NAME_BYTES];
};

struct cloud_host cloud_host_of(const char *host);

/* Appends the address of Bedrock in that region. */
void cloud_host_append_bedrock_url(struct buffer *url, const char *region);
