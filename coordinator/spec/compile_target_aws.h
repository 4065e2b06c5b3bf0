/* coordinator/spec/compile_target_aws.h: compiles a target's `aws`: the region and the service that
 * its requests are signed for. Its credentials are read when the run starts. */
#pragma once

#include "coordinator/spec/cloud_host.h"
#include "coordinator/spec/compile_target.h"

/* A target with `aws` and no `url` is Bedrock in its region. Writes that URL into the spec. */
bool target_default_to_bedrock(const struct target_draft *draft);

/* It comes after the headers, and once the API is known. */
bool target_compile_aws(const struct target_draft *draft, const struct cloud_host *host);
