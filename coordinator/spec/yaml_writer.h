/* coordinator/spec/yaml_writer.h: writes a spec as YAML that yaml_reader reads back the same. */
#pragma once

#include <jansson.h>

#include "common/buffer.h"

void yaml_writer_append(struct buffer *out, json_t *root);
