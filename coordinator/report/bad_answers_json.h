/* coordinator/report/bad_answers_json.h: the `bad_answers` of a group, in JSON. */
#pragma once

#include "coordinator/report/json_mapper.h"

void map_bad_answers(struct json_mapper *parent, const char *key, struct request_counts *counts);
