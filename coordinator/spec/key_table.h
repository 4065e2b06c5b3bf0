/* coordinator/spec/key_table.h: every key that a spec may have, one row each.
 *
 * A row is KEY(its name in C, the key that it stands under, its name in a spec, its type, ...), and
 * then any other members of struct key_definition, which keys.h explains. Messages list a section's
 * keys in the order of the rows, and --help lists the flags in that order too.
 *
 * Only keys.h and keys.c include this file, each with its own definition of KEY. */

/* clang-format off */

KEY(KEY_ROOT, KEY_NONE, "", TYPE_MAPPING,
    .help = "a spec")

/* ---- target ---- */

KEY(KEY_TARGET, KEY_ROOT, "target", TYPE_MAPPING,
    .help = "the server to measure")
KEY(KEY_TARGETS, KEY_ROOT, "targets", TYPE_MAPPING_LIST,
    .instead_of = KEY_TARGET, .has_keys_of = KEY_TARGET,
    .help = "several servers, each with a name")

KEY(KEY_TARGET_URL, KEY_TARGET, "url", TYPE_URL,
    .flag = {.name = "--url", .value_name = "URL"},
    .help = "the server: a host, a base URL or a full endpoint")
KEY(KEY_TARGET_NAME, KEY_TARGET, "name", TYPE_NAME,
    .default_text = DEFAULT_TARGET_NAME,
    .help = "what reports call the target")
KEY(KEY_TARGET_API, KEY_TARGET, "api", TYPE_CHOICE,
    .list_choices = agent_api_names,
    .flag = {.name = "--api", .value_name = "API"},
    .help = "{choices}")
KEY(KEY_TARGET_MODEL, KEY_TARGET, "model", TYPE_TEXT,
    .flag = {.name = "--model", .value_name = "NAME"},
    .help = "the model (default: the one that the server lists)")
KEY(KEY_TARGET_API_KEY_ENV, KEY_TARGET, "api_key_env", TYPE_TEXT,
    .flag = {.name = "--api-key-env", .value_name = "VAR"},
    .help = "the environment variable that holds the key")
KEY(KEY_TARGET_API_KEY_FILE, KEY_TARGET, "api_key_file", TYPE_TEXT,
    .instead_of = KEY_TARGET_API_KEY_ENV,
    .flag = {.name = "--api-key-file", .value_name = "FILE"},
    .help = "a file that holds the key; it is read again when it changes")
KEY(KEY_TARGET_API_KEY_COMMAND, KEY_TARGET, "api_key_command", TYPE_TEXT,
    .instead_of = KEY_TARGET_API_KEY_ENV,
    .flag = {.name = "--api-key-command", .value_name = "COMMAND"},
    .help = "a command that prints the key; it is run again during the run")
KEY(KEY_TARGET_API_KEY_REFRESH, KEY_TARGET, "api_key_refresh", TYPE_DURATION,
    .lowest = SECOND_NS, .default_text = "5m",
    .help = "how often that command is run")
KEY(KEY_TARGET_AWS, KEY_TARGET, "aws", TYPE_MAPPING,
    .help = "sign each request with AWS credentials")
KEY(KEY_TARGET_HEADERS, KEY_TARGET, "headers", TYPE_HEADERS,
    .flag = {.name = "--header", .value_name = "'NAME: VALUE'"},
    .help = "an extra header; ${VAR} is read as a key")
KEY(KEY_TARGET_EXTRA_BODY, KEY_TARGET, "extra_body", TYPE_JSON,
    .flag = {.name = "--extra-body", .value_name = "JSON"},
    .help = "merged into each request; null removes a field")
KEY(KEY_TARGET_TIMEOUT, KEY_TARGET, "timeout", TYPE_DURATION,
    .lowest = MILLISECOND_NS, .default_text = "120s",
    .flag = {.name = "--timeout", .value_name = "TIME"},
    .help = "for a whole request (default {default})")
KEY(KEY_TARGET_CONNECTION, KEY_TARGET, "connection", TYPE_CHOICE,
    .choices = CHOICES("reuse", "fresh"), .default_text = "reuse",
    .flag = {.name = "--connection", .value_name = "MODE"},
    .help = "{choices}")
KEY(KEY_TARGET_PRICE, KEY_TARGET, "price", TYPE_MAPPING,
    .help = "what a million tokens cost, or an hour of the server")
KEY(KEY_TARGET_PRECONNECT, KEY_TARGET, "preconnect", TYPE_BOOLEAN,
    .default_text = "true",
    .help = "open the load's connections in the preflight")
KEY(KEY_TARGET_STREAM, KEY_TARGET, "stream", TYPE_BOOLEAN,
    .default_text = "true",
    .help = "ask for streamed answers")
KEY(KEY_TARGET_CA_FILE, KEY_TARGET, "ca_file", TYPE_FILE,
    .help = "PEM certificates to trust instead of the system's")
KEY(KEY_TARGET_CLIENT_CERT, KEY_TARGET, "client_cert", TYPE_FILE,
    .help = "a PEM certificate to show to the server, or to an HTTPS proxy")
KEY(KEY_TARGET_CLIENT_KEY, KEY_TARGET, "client_key", TYPE_FILE,
    .help = "its private key, unless that is in the same file")
KEY(KEY_TARGET_HTTP, KEY_TARGET, "http", TYPE_CHOICE,
    .choices = CHOICES("1.1", "2"), .default_text = "1.1",
    .help = "the version of HTTP: {choices}")
KEY(KEY_TARGET_PROXY, KEY_TARGET, "proxy", TYPE_URL,
    .help = "an HTTP or HTTPS proxy")
KEY(KEY_TARGET_BODY, KEY_TARGET, "body", TYPE_JSON,
    .flag = {.name = "--body", .value_name = "JSON", .listed_after = KEY_TARGET_EXTRA_BODY},
    .help = "for the raw API: the request, with \"{{prompt}}\" in it")
KEY(KEY_TARGET_METRICS_URL, KEY_TARGET, "metrics_url", TYPE_URL,
    .help = "the server's Prometheus page, or a list of them")
KEY(KEY_TARGET_BACKEND_HEADER, KEY_TARGET, "backend_header", TYPE_TEXT,
    .flag = {.name = "--backend-header", .value_name = "NAME"},
    .help = "the response header that names the replica that answered")

KEY(KEY_AWS_REGION, KEY_TARGET_AWS, "region", TYPE_NAME,
    .help = "such as us-east-1")
KEY(KEY_AWS_PROFILE, KEY_TARGET_AWS, "profile", TYPE_TEXT,
    .help = "the profile in AWS's files (default: AWS_PROFILE, or the default one)")
KEY(KEY_AWS_SERVICE, KEY_TARGET_AWS, "service", TYPE_NAME,
    .help = "the name to sign for (default: by the host)")

KEY(KEY_PRICE_INPUT, KEY_TARGET_PRICE, "input", TYPE_NUMBER,
    .lowest = 0, .highest = 1e9,
    .help = "for a million input tokens")
KEY(KEY_PRICE_OUTPUT, KEY_TARGET_PRICE, "output", TYPE_NUMBER,
    .lowest = 0, .highest = 1e9,
    .help = "for a million output tokens")
KEY(KEY_PRICE_CACHED, KEY_TARGET_PRICE, "cached", TYPE_NUMBER,
    .lowest = 0, .highest = 1e9,
    .help = "for a million cached input tokens (default: the same as for input)")
KEY(KEY_PRICE_CACHE_WRITE, KEY_TARGET_PRICE, "cache_write", TYPE_NUMBER,
    .lowest = 0, .highest = 1e9,
    .help = "for a million input tokens written to the cache (default: the same as for input)")
KEY(KEY_PRICE_HOUR, KEY_TARGET_PRICE, "hour", TYPE_NUMBER,
    .lowest = 1e-9, .highest = 1e9,
    .help = "for an hour of the whole server, instead of prices for tokens")
KEY(KEY_PRICE_GPUS, KEY_TARGET_PRICE, "gpus", TYPE_COUNT,
    .lowest = 1, .highest = 1e6,
    .help = "how many GPUs the server has, for throughput per GPU")
KEY(KEY_PRICE_CURRENCY, KEY_TARGET_PRICE, "currency", TYPE_NAME,
    .help = "such as USD")

/* ---- name ---- */

KEY(KEY_NAME, KEY_ROOT, "name", TYPE_TEXT,
    .default_text = "run",
    .flag = {.name = "--name", .value_name = "NAME", .listed_after = KEY_SLO},
    .help = "the run's name")
KEY(KEY_LABELS, KEY_ROOT, "labels", TYPE_LABELS,
    .flag = {.name = "--label", .value_name = "NAME=VALUE", .listed_after = KEY_NAME},
    .help = "to tell runs apart, such as gpu=h100")
KEY(KEY_CAPTURE, KEY_ROOT, "capture", TYPE_CHOICE,
    .choices = CAPTURE_MODE_NAMES, .default_text = "none",
    .flag = {.name = "--capture", .value_name = "WHICH", .listed_after = KEY_NAME},
    .help = "keep prompts, answers and headers: {choices}")

KEY(KEY_CHECKS, KEY_ROOT, "checks", TYPE_TEXT_LIST,
    .flag = {.name = "--check", .value_name = "CHECK", .listed_after = KEY_SLO},
    .help = "look for bad answers: json or repetition")

/* ---- preset ---- */

KEY(KEY_PRESET, KEY_ROOT, "preset", TYPE_CHOICE,
    .list_choices = preset_names,
    .flag = {.name = "--preset", .value_name = "NAME"},
    .help = "a workload: chat, rag, summarize, 8k1k or mlperf-MODEL")

/* ---- prompt ---- */

KEY(KEY_PROMPT, KEY_ROOT, "prompt", TYPE_MAPPING,
    .help = "what to send")

KEY(KEY_PROMPT_TOKENS, KEY_PROMPT, "tokens", TYPE_LENGTH,
    .default_text = "512",
    .flag = {.name = "--prompt-tokens", .value_name = "N", .listed_after = KEY_PROMPT_FILE},
    .help = "send random words of this length (default {default})")
KEY(KEY_PROMPT_TEXT, KEY_PROMPT, "text", TYPE_TEXT,
    .instead_of = KEY_PROMPT_TOKENS,
    .flag = {.name = "--prompt", .value_name = "TEXT"},
    .help = "send this text")
KEY(KEY_PROMPT_FILE, KEY_PROMPT, "file", TYPE_FILE,
    .instead_of = KEY_PROMPT_TOKENS,
    .flag = {.name = "--prompt-file", .value_name = "FILE"},
    .help = "send the prompts of a text, CSV or JSON file")
KEY(KEY_PROMPT_FIELDS, KEY_PROMPT, "fields", TYPE_MAPPING,
    .help = "the file's columns, where they do not have the usual names")
KEY(KEY_PROMPT_PREFIX, KEY_PROMPT, "prefix", TYPE_CUSTOM,
    .short_for = KEY_PREFIX_TOKENS,
    .help = "shared system prompts: a number of tokens, or a mapping")
KEY(KEY_PROMPT_SYSTEM, KEY_PROMPT, "system", TYPE_TEXT,
    .help = "a system prompt")
KEY(KEY_PROMPT_SYSTEM_FILE, KEY_PROMPT, "system_file", TYPE_FILE,
    .instead_of = KEY_PROMPT_SYSTEM,
    .help = "a file that holds the system prompt")
KEY(KEY_PROMPT_CACHE, KEY_PROMPT, "cache", TYPE_CHOICE,
    .choices = CACHE_MODE_NAMES, .default_text = "prefix",
    .flag = {.name = "--cache", .value_name = "MODE"},
    .help = "what may hit the cache: {choices}")
KEY(KEY_PROMPT_TURNS, KEY_PROMPT, "turns", TYPE_COUNT,
    .lowest = 1, .highest = MAX_TURNS, .default_text = "1",
    .flag = {.name = "--turns", .value_name = "N"},
    .help = "requests in each conversation")
KEY(KEY_PROMPT_THINK_TIME, KEY_PROMPT, "think_time", TYPE_CUSTOM,
    .default_text = "0",
    .help = "a user's pause after each answer: a duration, a list or a distribution")
KEY(KEY_PROMPT_IMAGES, KEY_PROMPT, "images", TYPE_CUSTOM,
    .short_for = KEY_IMAGES_COUNT,
    .help = "made-up images in each request: how many, or a mapping")
KEY(KEY_PROMPT_DOCUMENTS, KEY_PROMPT, "documents", TYPE_COUNT,
    .lowest = 1, .highest = MAX_DOCUMENTS,
    .flag = {.name = "--documents", .value_name = "N"},
    .help = "texts in each request for embeddings or rerank")

KEY(KEY_THINK_KIND, KEY_PROMPT_THINK_TIME, "dist", TYPE_CHOICE,
    .choices = CHOICES("uniform", "normal", "lognormal"),
    .help = "{choices}")
KEY(KEY_THINK_MEAN, KEY_PROMPT_THINK_TIME, "mean", TYPE_DURATION,
    .lowest = MILLISECOND_NS,
    .help = "the mean of the pauses")
KEY(KEY_THINK_STDDEV, KEY_PROMPT_THINK_TIME, "stddev", TYPE_DURATION,
    .help = "their standard deviation")
KEY(KEY_THINK_MIN, KEY_PROMPT_THINK_TIME, "min", TYPE_DURATION,
    .help = "the shortest pause")
KEY(KEY_THINK_MAX, KEY_PROMPT_THINK_TIME, "max", TYPE_DURATION,
    .help = "the longest pause")

KEY(KEY_IMAGES_COUNT, KEY_PROMPT_IMAGES, "count", TYPE_COUNT,
    .lowest = 1, .highest = MAX_IMAGES, .default_text = "1",
    .help = "how many each request has")
KEY(KEY_IMAGES_SIZE, KEY_PROMPT_IMAGES, "size", TYPE_TEXT,
    .default_text = "720p",
    .help = "360p, 480p, 720p, 1080p, 4k, or WIDTHxHEIGHT")

KEY(KEY_PROMPT_FIELD_PROMPT, KEY_PROMPT_FIELDS, "prompt", TYPE_TEXT_LIST,
    .help = "the columns whose texts, joined, are the prompt")
KEY(KEY_PROMPT_FIELD_SYSTEM, KEY_PROMPT_FIELDS, "system", TYPE_TEXT_LIST,
    .help = "those of the system prompt")
KEY(KEY_PROMPT_FIELD_MEDIA, KEY_PROMPT_FIELDS, "media", TYPE_TEXT_LIST,
    .help = "those with images or audio")
KEY(KEY_PROMPT_FIELD_OUTPUT_TOKENS, KEY_PROMPT_FIELDS, "output_tokens", TYPE_TEXT_LIST,
    .help = "the column with each row's output limit")
KEY(KEY_PROMPT_FIELD_EXPECT, KEY_PROMPT_FIELDS, "expect", TYPE_TEXT_LIST,
    .help = "the columns with texts that the answer must hold")

KEY(KEY_PREFIX_TOKENS, KEY_PROMPT_PREFIX, "tokens", TYPE_COUNT,
    .lowest = 1, .highest = MAX_TOKENS,
    .help = "the length of each random system prompt")
KEY(KEY_PREFIX_GROUPS, KEY_PROMPT_PREFIX, "groups", TYPE_COUNT,
    .lowest = 1, .highest = 1e6, .default_text = "1",
    .help = "how many different ones there are")
KEY(KEY_PREFIX_SYSTEM, KEY_PROMPT_PREFIX, "system", TYPE_TEXT,
    .help = "the same as prompt.system")
KEY(KEY_PREFIX_SYSTEM_FILE, KEY_PROMPT_PREFIX, "system_file", TYPE_FILE,
    .instead_of = KEY_PREFIX_SYSTEM,
    .help = "the same as prompt.system_file")

/* ---- output ---- */

KEY(KEY_OUTPUT, KEY_ROOT, "output", TYPE_MAPPING,
    .help = "what to ask for")

KEY(KEY_OUTPUT_TOKENS, KEY_OUTPUT, "tokens", TYPE_LENGTH,
    .default_text = "256",
    .flag = {.name = "--output-tokens", .value_name = "N"},
    .help = "the longest answer (default {default})")
KEY(KEY_OUTPUT_EXACT, KEY_OUTPUT, "exact", TYPE_BOOLEAN,
    .default_text = "false",
    .flag = {.name = "--ignore-eos"},
    .help = "ask the server to make answers reach that length")
KEY(KEY_OUTPUT_HANG_UP, KEY_OUTPUT, "hang_up", TYPE_MAPPING,
    .help = "users who leave before the answer ends")

KEY(KEY_HANG_UP_SHARE, KEY_OUTPUT_HANG_UP, "share", TYPE_SHARE,
    .help = "the share of users who hang up")
KEY(KEY_HANG_UP_AFTER, KEY_OUTPUT_HANG_UP, "after", TYPE_LENGTH,
    .help = "how many token events they read first")

/* ---- load ---- */

KEY(KEY_LOAD, KEY_ROOT, "load", TYPE_MAPPING,
    .help = "when to send")

KEY(KEY_LOAD_CONCURRENCY, KEY_LOAD, "concurrency", TYPE_COUNT,
    .lowest = 1, .highest = MAX_CONCURRENCY,
    .flag = {.name = "--concurrency", .value_name = "N"},
    .help = "users in a closed loop; with --rate, a cap")
KEY(KEY_LOAD_RATE, KEY_LOAD, "rate", TYPE_NUMBER,
    .lowest = 1e-6, .highest = MAX_RATE,
    .flag = {.name = "--rate", .value_name = "N"},
    .help = "requests a second, in an open loop")
KEY(KEY_LOAD_ARRIVAL, KEY_LOAD, "arrival", TYPE_CHOICE,
    .choices = CHOICES("poisson", "constant", "gamma"), .default_text = "poisson",
    .flag = {.name = "--arrival", .value_name = "PATTERN"},
    .help = "{choices}")
KEY(KEY_LOAD_BURSTINESS, KEY_LOAD, "burstiness", TYPE_NUMBER,
    .lowest = 0.01, .highest = 1000, .default_text = "0.5",
    .flag = {.name = "--burstiness", .value_name = "N"},
    .help = "gamma's shape: under 1 is burstier than Poisson, over 1 steadier")
KEY(KEY_LOAD_DURATION, KEY_LOAD, "duration", TYPE_DURATION,
    .lowest = MILLISECOND_NS, .default_text = "60s",
    .flag = {.name = "--duration", .value_name = "TIME"},
    .help = "how long to measure")
KEY(KEY_LOAD_REQUESTS, KEY_LOAD, "requests", TYPE_COUNT,
    .lowest = 1, .highest = MAX_REQUESTS, .instead_of = KEY_LOAD_DURATION,
    .flag = {.name = "--requests", .value_name = "N"},
    .help = "how many requests to measure")
KEY(KEY_LOAD_STAGES, KEY_LOAD, "stages", TYPE_MAPPING_LIST,
    .instead_of = KEY_LOAD_DURATION,
    .help = "steps and ramps, one after another")
KEY(KEY_LOAD_TRACE, KEY_LOAD, "trace", TYPE_FILE,
    .short_for = KEY_TRACE_FILE,
    .flag = {.name = "--trace", .value_name = "FILE", .listed_after = KEY_LOAD_BURSTINESS},
    .help = "replay the arrivals and lengths of a trace")
KEY(KEY_LOAD_SPEED, KEY_LOAD, "speed", TYPE_NUMBER,
    .lowest = 0.001, .highest = 1e6, .default_text = "1",
    .flag = {.name = "--speed", .value_name = "N", .listed_after = KEY_LOAD_TRACE},
    .help = "replay it this many times as fast")
KEY(KEY_LOAD_WARMUP, KEY_LOAD, "warmup", TYPE_CUSTOM,
    .flag = {.name = "--warmup", .value_name = "TIME|N"},
    .help = "unmeasured load first: a time with a unit, or a count")
KEY(KEY_LOAD_PER, KEY_LOAD, "per", TYPE_CHOICE,
    .choices = CHOICES("fleet", "region"), .default_text = "fleet",
    .flag = {.name = "--per", .value_name = "SCOPE"},
    .help = "the load is that of the fleet (default) or of each region")

KEY(KEY_TRACE_FILE, KEY_LOAD_TRACE, "file", TYPE_FILE,
    .help = "the trace's path")
KEY(KEY_TRACE_TIME_UNIT, KEY_LOAD_TRACE, "time_unit", TYPE_CHOICE,
    .choices = TIME_UNIT_NAMES,
    .help = "of times that are numbers: {choices}")
KEY(KEY_TRACE_BLOCK_SIZE, KEY_LOAD_TRACE, "block_size", TYPE_COUNT,
    .lowest = 1, .highest = MAX_TOKENS,
    .help = "how many tokens a hash id stands for")
KEY(KEY_TRACE_FROM, KEY_LOAD_TRACE, "from", TYPE_CUSTOM,
    .help = "the hour of the day to start at, such as 9h or 09:30")
KEY(KEY_TRACE_MAX_IDLE, KEY_LOAD_TRACE, "max_idle", TYPE_DURATION,
    .help = "cut longer pauses down to this")
KEY(KEY_TRACE_START, KEY_LOAD_TRACE, "start", TYPE_CHOICE,
    .choices = CHOICES("beginning", "middle"), .default_text = "beginning",
    .help = "where the first conversations start: {choices}")
KEY(KEY_TRACE_CONTENT, KEY_LOAD_TRACE, "content", TYPE_BOOLEAN,
    .default_text = "false",
    .help = "send a log's own prompts, and not random words of their lengths")
KEY(KEY_TRACE_FIELDS, KEY_LOAD_TRACE, "fields", TYPE_MAPPING,
    .help = "the trace's columns, where they do not have the usual names")

KEY(KEY_TRACE_FIELD_TIME, KEY_TRACE_FIELDS, "time", TYPE_TEXT_LIST,
    .help = "the column with each request's time")
KEY(KEY_TRACE_FIELD_INPUT_TOKENS, KEY_TRACE_FIELDS, "input_tokens", TYPE_TEXT_LIST,
    .help = "that with its prompt's length")
KEY(KEY_TRACE_FIELD_OUTPUT_TOKENS, KEY_TRACE_FIELDS, "output_tokens", TYPE_TEXT_LIST,
    .help = "that with its output limit")
KEY(KEY_TRACE_FIELD_HASH_IDS, KEY_TRACE_FIELDS, "hash_ids", TYPE_TEXT_LIST,
    .help = "that with the ids of its prompt's blocks")
KEY(KEY_TRACE_FIELD_PROMPT, KEY_TRACE_FIELDS, "prompt", TYPE_TEXT_LIST,
    .help = "those with its text, or its messages as JSON; they are sent")
KEY(KEY_TRACE_FIELD_SYSTEM, KEY_TRACE_FIELDS, "system", TYPE_TEXT_LIST,
    .help = "that with its system prompt")
KEY(KEY_TRACE_FIELD_CONVERSATION, KEY_TRACE_FIELDS, "conversation", TYPE_TEXT_LIST,
    .help = "that with the id of its conversation")

KEY(KEY_STAGE_DURATION, KEY_LOAD_STAGES, "duration", TYPE_DURATION,
    .lowest = MILLISECOND_NS,
    .help = "how long the stage lasts")
KEY(KEY_STAGE_RATE, KEY_LOAD_STAGES, "rate", TYPE_NUMBER,
    .lowest = 0, .highest = MAX_RATE,
    .help = "requests a second, in an open loop")
KEY(KEY_STAGE_CONCURRENCY, KEY_LOAD_STAGES, "concurrency", TYPE_COUNT,
    .lowest = 0, .highest = MAX_CONCURRENCY,
    .help = "users in a closed loop; with a rate, a cap")
KEY(KEY_STAGE_RAMP, KEY_LOAD_STAGES, "ramp", TYPE_BOOLEAN,
    .default_text = "false",
    .help = "move evenly from the level of the stage before")

/* ---- regions, slo, limits, lease and seed ---- */

KEY(KEY_REGIONS, KEY_ROOT, "regions", TYPE_CUSTOM,
    .help = "a list of regions, or a weight for each (default: all that are connected)")
KEY(KEY_SLO, KEY_ROOT, "slo", TYPE_TEXT_LIST,
    .flag = {.name = "--slo", .value_name = "RULE"},
    .help = "such as 'ttft p95 < 800ms'; exit status 3 if missed")
KEY(KEY_LIMITS, KEY_ROOT, "limits", TYPE_MAPPING,
    .help = "what stops the run early")
KEY(KEY_LEASE, KEY_ROOT, "lease", TYPE_DURATION,
    .lowest = SECOND_NS, .default_text = "60s",
    .help = "how long an agent goes on without its coordinator")
KEY(KEY_SEED, KEY_ROOT, "seed", TYPE_COUNT,
    .lowest = 0, .highest = 0x1p53, .default_text = "1",
    .flag = {.name = "--seed", .value_name = "N"},
    .help = "fixes arrival times and lengths (default {default})")

KEY(KEY_LIMITS_TOKENS, KEY_LIMITS, "tokens", TYPE_NUMBER,
    .lowest = 1, .highest = 1e15,
    .help = "input and output tokens together")
KEY(KEY_LIMITS_COST, KEY_LIMITS, "cost", TYPE_NUMBER,
    .lowest = 1e-9, .highest = 1e12,
    .help = "the same in money")
KEY(KEY_LIMITS_ERRORS, KEY_LIMITS, "errors", TYPE_SHARE,
    .help = "the share of requests that may fail")
KEY(KEY_LIMITS_ERRORS_FOR, KEY_LIMITS, "errors_for", TYPE_DURATION,
    .lowest = SECOND_NS,
    .help = "stop only when more than that share has failed for this long")

/* ---- schedule ---- */

KEY(KEY_SCHEDULE, KEY_ROOT, "schedule", TYPE_MAPPING,
    .help = "when `serve` runs the spec")

KEY(KEY_SCHEDULE_CRON, KEY_SCHEDULE, "cron", TYPE_TEXT,
    .flag = {.name = "--cron", .value_name = "LINE", .group = FLAG_GROUP_RECURRING},
    .help = "such as '0 9-17 * * mon-fri' or @hourly")
KEY(KEY_SCHEDULE_EVERY, KEY_SCHEDULE, "every", TYPE_DURATION,
    .lowest = SECOND_NS, .instead_of = KEY_SCHEDULE_CRON,
    .flag = {.name = "--every", .value_name = "TIME", .group = FLAG_GROUP_RECURRING},
    .help = "such as 15m")
KEY(KEY_SCHEDULE_AT, KEY_SCHEDULE, "at", TYPE_TEXT,
    .instead_of = KEY_SCHEDULE_CRON,
    .flag = {.name = "--at", .value_name = "TIME", .group = FLAG_GROUP_ONCE},
    .help = "run once, at '2026-03-01 21:00', at 21:00 or in 2h")
KEY(KEY_SCHEDULE_TIMEZONE, KEY_SCHEDULE, "timezone", TYPE_TEXT,
    .default_text = "UTC",
    .flag = {.name = "--timezone", .value_name = "ZONE", .group = FLAG_GROUP_ONCE},
    .help = "of the times given, such as Europe/Madrid (default {default})")
KEY(KEY_SCHEDULE_UNTIL, KEY_SCHEDULE, "until", TYPE_TEXT,
    .flag = {.name = "--until", .value_name = "TIME", .group = FLAG_GROUP_RECURRING,
             .listed_after = KEY_SCHEDULE_JITTER},
    .help = "a last date, or a distance such as 7d")
KEY(KEY_SCHEDULE_JITTER, KEY_SCHEDULE, "jitter", TYPE_DURATION,
    .flag = {.name = "--jitter", .value_name = "TIME", .group = FLAG_GROUP_RECURRING},
    .help = "start each run up to this much later")
KEY(KEY_SCHEDULE_DEADLINE, KEY_SCHEDULE, "deadline", TYPE_DURATION,
    .lowest = SECOND_NS, .default_text = "10m",
    .flag = {.name = "--deadline", .value_name = "TIME", .group = FLAG_GROUP_RECURRING},
    .help = "how late a run may still start (default {default})")
KEY(KEY_SCHEDULE_BUDGET, KEY_SCHEDULE, "budget", TYPE_MAPPING,
    .help = "what all of the schedule's runs together may spend")

KEY(KEY_BUDGET_COST, KEY_SCHEDULE_BUDGET, "cost", TYPE_NUMBER,
    .lowest = 1e-9, .highest = 1e12,
    .help = "in money")
KEY(KEY_BUDGET_TOKENS, KEY_SCHEDULE_BUDGET, "tokens", TYPE_NUMBER,
    .lowest = 1, .highest = 1e15,
    .help = "in input and output tokens together")

/* ---- alerts ---- */

KEY(KEY_ALERTS, KEY_ROOT, "alerts", TYPE_MAPPING,
    .help = "when a schedule's alerts fire and clear")

KEY(KEY_ALERTS_AFTER, KEY_ALERTS, "after", TYPE_COUNT,
    .lowest = 1, .highest = 10000, .default_text = "1",
    .help = "fire after this many runs in a row that are not ok")
KEY(KEY_ALERTS_CLEAR_AFTER, KEY_ALERTS, "clear_after", TYPE_COUNT,
    .lowest = 1, .highest = 10000, .default_text = "1",
    .help = "clear after this many ok runs in a row")
KEY(KEY_ALERTS_REGIONS, KEY_ALERTS, "regions", TYPE_COUNT,
    .lowest = 1, .highest = MAX_REGIONS, .default_text = "1",
    .help = "how many regions must agree that a target fails")
KEY(KEY_ALERTS_REMIND, KEY_ALERTS, "remind", TYPE_DURATION,
    .lowest = SECOND_NS,
    .help = "repeat the message this often while it fires (default: never)")

/* ---- before the start ---- */

KEY(KEY_SHARED, KEY_ROOT, "shared", TYPE_BOOLEAN,
    .default_text = "false",
    .flag = {.name = "--shared"},
    .help = "do not wait for other runs on the same agents")
KEY(KEY_PREFLIGHT, KEY_ROOT, "preflight", TYPE_BOOLEAN,
    .default_text = "true",
    .help = "try each target before the start, and fit prompt lengths to it")

/* ---- a distribution, which may be the value of any key of TYPE_LENGTH ---- */

KEY(KEY_DISTRIBUTION, KEY_NONE, "", TYPE_MAPPING,
    .help = "a distribution of lengths, in tokens")

KEY(KEY_DISTRIBUTION_KIND, KEY_DISTRIBUTION, "dist", TYPE_CHOICE,
    .choices = CHOICES("uniform", "normal", "lognormal", "mix"),
    .help = "{choices}")
KEY(KEY_DISTRIBUTION_MEAN, KEY_DISTRIBUTION, "mean", TYPE_NUMBER,
    .lowest = 1, .highest = MAX_TOKENS,
    .help = "the mean of the lengths")
KEY(KEY_DISTRIBUTION_STDDEV, KEY_DISTRIBUTION, "stddev", TYPE_NUMBER,
    .lowest = 0, .highest = MAX_TOKENS,
    .help = "their standard deviation")
KEY(KEY_DISTRIBUTION_MIN, KEY_DISTRIBUTION, "min", TYPE_NUMBER,
    .lowest = 1, .highest = MAX_TOKENS,
    .help = "the shortest length")
KEY(KEY_DISTRIBUTION_MAX, KEY_DISTRIBUTION, "max", TYPE_NUMBER,
    .lowest = 1, .highest = MAX_TOKENS,
    .help = "the longest length")
KEY(KEY_DISTRIBUTION_PARTS, KEY_DISTRIBUTION, "parts", TYPE_MAPPING_LIST,
    .help = "the parts of a mix")

KEY(KEY_PART_TOKENS, KEY_DISTRIBUTION_PARTS, "tokens", TYPE_LENGTH,
    .help = "the part's length, which cannot be another mix")
KEY(KEY_PART_WEIGHT, KEY_DISTRIBUTION_PARTS, "weight", TYPE_NUMBER,
    .lowest = 1e-9, .highest = 1e9, .default_text = "1",
    .help = "how often the part is drawn, relative to the others")
KEY(KEY_PART_NAME, KEY_DISTRIBUTION_PARTS, "name", TYPE_NAME,
    .help = "what reports call the part")

/* clang-format on */
