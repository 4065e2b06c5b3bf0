/* coordinator/spec/keys.h: the keys of a spec, as key_table.h defines them, and their readers.
 *
 * Code names a key by its `enum spec_key`, so a misspelt one does not compile. The parser, the
 * flags, --help and shell completion all follow the table. */
#pragma once

#include "coordinator/spec/section.h"

enum spec_key {
    KEY_NONE,
#define KEY(identifier, ...) identifier,
#include "coordinator/spec/key_table.h"
#undef KEY
    KEY_COUNT
};

/* To loop over the table's rows, in order. */
#define FIRST_KEY ((enum spec_key)(KEY_NONE + 1))

enum key_type {
    TYPE_TEXT,
    TYPE_NAME,   /* text that follows NAME_RULE */
    TYPE_CHOICE, /* one of key_choices() */
    TYPE_URL,    /* it may hold secrets */
    TYPE_FILE,   /* a path; the file is sent along when the spec goes to `serve` */
    TYPE_BOOLEAN,
    TYPE_NUMBER,       /* from `lowest` to `highest` */
    TYPE_COUNT,        /* the same, and whole */
    TYPE_SHARE,        /* "5%" or 0.05 */
    TYPE_DURATION,     /* at least `lowest` nanoseconds */
    TYPE_LENGTH,       /* a count of tokens, or a mapping with the keys under KEY_DISTRIBUTION */
    TYPE_TEXT_LIST,    /* one text, or a list of them */
    TYPE_HEADERS,      /* a mapping of HTTP headers; it may hold secrets */
    TYPE_LABELS,       /* a mapping of any names to texts */
    TYPE_JSON,         /* a mapping of a request's fields; it may hold secrets */
    TYPE_MAPPING,      /* of the keys whose `parent` it is */
    TYPE_MAPPING_LIST, /* a list of such mappings */
    TYPE_CUSTOM,       /* it has several forms, which the code that reads it tells apart */
};

/* Each command takes some of the groups, and --help gives each a paragraph. */
enum flag_group {
    FLAG_GROUP_RUN,
    FLAG_GROUP_ONCE,      /* for one run at a set time */
    FLAG_GROUP_RECURRING, /* for runs that repeat */
    FLAG_GROUP_COUNT,
};

/* The command-line flag that sets a key. */
struct key_flag {
    const char *name;       /* with its dashes; NULL if the key has no flag */
    const char *value_name; /* for --help; NULL for a switch, which sets the key to true */
    enum flag_group group;
    enum spec_key listed_after; /* if set, --help has it after that key's flag, not in row order */
};

struct key_definition {
    enum spec_key parent;
    const char *name;
    enum key_type type;
    const char *help; /* "{default}" and "{choices}" in it are filled in */

    /* The rest is optional. */
    const char *default_text; /* as it would be written in a spec */
    double lowest;
    double highest;
    const char *const *choices;               /* NULL-terminated */
    const char *const *(*list_choices)(void); /* for choices that are known only at run time */
    enum spec_key has_keys_of;                /* another key, whose mapping has the same form */
    struct key_flag flag;

    /* The value may also be a mapping, and a plain value is short for this key in it. */
    enum spec_key short_for;

    /* That key and all that name it here are alternatives: a spec may have only one of them. */
    enum spec_key instead_of;
};

const struct key_definition *key_definition(enum spec_key key);
const char *key_name(enum spec_key key);

/* Whether the key may stand in a value of `mapping`. */
bool key_stands_in(enum spec_key key, enum spec_key mapping);

/* The key of that name in a value of `mapping`, or KEY_NONE. */
enum spec_key key_named(enum spec_key mapping, const char *name);

/* Whether the table has keys that may stand in its value. */
bool key_has_keys(enum spec_key key);

/* Says that a value of `mapping` has no such key, and which it has. */
void key_describe_unknown(enum spec_key mapping, const char *typed, struct error *error);

#define NEVER_HOLDS_A_KEY                                                                          \
    "a spec never holds a key; put it in an environment variable, and name that with "             \
    "`api_key_env`"

/* NULL-terminated; NULL unless the key is of TYPE_CHOICE. */
const char *const *key_choices(enum spec_key key);

/* Whether two different keys exclude each other. */
bool key_is_alternative_to(enum spec_key key, enum spec_key other);

void key_append_help(struct buffer *out, enum spec_key key);

/* In all that follows, `parent` is the section that the key stands in. A function that returns
 * false, key_is_set apart, has put the place and the cause in the section's error. */

struct section key_section(const struct section *parent, enum spec_key key);
bool key_is_set(const struct section *parent, enum spec_key key);

/* The first of the keys, which end with KEY_NONE, that is set; or KEY_NONE. */
enum spec_key key_first_set(const struct section *parent, const enum spec_key *keys);

#define REFUSE_KEY(parent, key, ...) REFUSE(parent, key_name(key), __VA_ARGS__)

/* The section, a value of `mapping`, must be absent or have only keys that stand under that. */
bool key_check_mapping(const struct section *section, enum spec_key mapping);

/* The same, where only some of the keys apply. They end with KEY_NONE. */
bool key_check_mapping_of(const struct section *section, const enum spec_key *keys);

/* At most one of the key and its alternatives may be set. */
bool key_check_alternatives(const struct section *parent, enum spec_key key);

/* Each checks the value against the key's row. A key that is absent gives its default, or leaves
 * the output alone if it has none. Texts are borrowed from the document. */
bool key_read_text(const struct section *parent, enum spec_key key, const char **text);
bool key_read_boolean(const struct section *parent, enum spec_key key, bool *value);
bool key_read_number(const struct section *parent, enum spec_key key, double *number);
bool key_read_count(const struct section *parent, enum spec_key key, int64_t *count);
bool key_read_share(const struct section *parent, enum spec_key key, double *share);
bool key_read_duration(const struct section *parent, enum spec_key key, int64_t *duration_ns);

/* The default of a count or a length; 0 if it has none. */
int64_t key_default_count(enum spec_key key);
