/* coordinator/scrape/prometheus_parser.h: what an inference server's metrics page says about its
 * load, under names that are the same for vLLM, SGLang, TGI and llama.cpp. No I/O. */
#pragma once

#include <jansson.h>

/* An object with those of "waiting", "running", "cache_use" (0 to 1), "ttft_sum" (seconds) and
 * "ttft_count" that the page has. Series that differ in labels are added up; cache use is the
 * highest. */
json_t *prometheus_read(const char *page);
