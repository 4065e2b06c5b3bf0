/* coordinator/spec/compile_documents.h: compiles what is special to embeddings and rerank, and
 * refuses what means nothing for the kind of call. Private to this folder. */
#pragma once

#include "coordinator/spec/compile.h"

/* Comes before the workload is compiled. */
bool compile_check_keys_for_kind(const struct section *root);

/* Comes after the workload, the SLO and the targets. */
bool compile_documents(struct spec *spec, const struct section *root);
