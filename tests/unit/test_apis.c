/* What must hold for every dialect's description, so that a new one is checked as it is listed. */
#include "agent/llm/dialect.h"
#include "common/input/text_file.h"
#include "coordinator/spec/endpoint.h"
#include "tests/unit/support.h"

TEST(each_api_is_found_by_its_name_and_listed_in_order)
{
    size_t i = 0;
    for (; agent_api_at(i); i++) {
        assert_ptr_equal(agent_api_named(agent_api_at(i)->name), agent_api_at(i));
        assert_string_equal(agent_api_names()[i], agent_api_at(i)->name);
    }
    assert_null(agent_api_names()[i]);
    assert_null(agent_api_named("from_the_future"));
    assert_string_equal(agent_api_at(0)->name, "chat");
}

TEST(each_dialect_does_what_its_description_says)
{
    for (size_t i = 0; dialect_at(i); i++) {
        const struct dialect *dialect = dialect_at(i);
        bool has_results = dialect->find_results && dialect->check_results;
        if (dialect->api->has_opaque_answers + (dialect->read_event != NULL) + has_results != 1)
            fail_msg("%s: its answers must be either opaque, events or results",
                     dialect->api->name);
        if (has_results == (dialect->api->kind == CALL_GENERATION))
            fail_msg("%s: it has results exactly if it takes documents", dialect->api->name);
        if (dialect->api->uses_body_template != !dialect->api->limit_paths)
            fail_msg("%s: it needs either a template or a place for the limit", dialect->api->name);
        if (dialect->model_list_key && !(dialect->model_name_key && dialect->api->paths.models))
            fail_msg("%s: its list of models is only half described", dialect->api->name);
    }
}

static void check_endpoint_is_recognized(const struct api *api, bool stream)
{
    struct endpoint built;
    struct endpoint pasted;
    struct error error;
    assert_true(endpoint_init(&built, "http://host", api->name, stream, &error));
    assert_true(endpoint_init(&pasted, built.url.data, NULL, stream, &error));
    assert_string_equal(pasted.api, api->name);
    assert_string_equal(pasted.url.data, built.url.data);
    endpoint_fini(&built);
    endpoint_fini(&pasted);
}

TEST(the_full_endpoint_of_each_api_is_recognized_as_that_api)
{
    for (size_t i = 0; agent_api_at(i); i++) {
        if (!agent_api_at(i)->paths.call)
            continue;
        check_endpoint_is_recognized(agent_api_at(i), true);
        check_endpoint_is_recognized(agent_api_at(i), false);
    }
}

TEST(each_api_has_a_row_in_the_docs)
{
    struct buffer page = {0};
    struct error error;
    assert_true(text_file_read("../docs/apis.md", SIZE_MAX, &page, &error));
    for (size_t i = 0; agent_api_at(i); i++) {
        struct buffer row = {0};
        buffer_format(&row, "\n| `%s` |", agent_api_at(i)->name);
        assert_contains(page.data, row.data);
        buffer_fini(&row);
    }
    buffer_fini(&page);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_api_is_found_by_its_name_and_listed_in_order),
        cmocka_unit_test(each_dialect_does_what_its_description_says),
        cmocka_unit_test(the_full_endpoint_of_each_api_is_recognized_as_that_api),
        cmocka_unit_test(each_api_has_a_row_in_the_docs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
