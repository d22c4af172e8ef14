#include "unit.h"

#include <stdlib.h>
#include <string.h>

#include "model/secrets.h"

/* Arguments have '|' between them, in and out. */
static void expect_masked(const char *command, const char *expected)
{
    static struct jm_arguments arguments;
    struct jm_masking masking = {0};
    char *copy = strdup(command);
    char *rest = copy;
    arguments.length = 0;
    for (const char *argument; (argument = strsep(&rest, "|"));)
        jm_arguments_add_masked(&arguments, argument, &masking);
    free(copy);
    for (size_t i = 0; i + 1 < arguments.length; i++)
        if (!arguments.bytes[i])
            arguments.bytes[i] = '|';
    assert_string_equal(arguments.bytes, expected);
}

static void test_values_of_secret_options_are_masked(void **state)
{
    (void)state;
    expect_masked("x|--token|abc|--lr|1", "x|--token|***|--lr|1");
    expect_masked("--API-KEY=two words|-password|-p4ss", "--API-KEY=***|-password|***");
    expect_masked("--hf_token|abc|wandb.api_key=abc", "--hf_token|***|wandb.api_key=***");
    expect_masked("env|AWS_SECRET_ACCESS_KEY=abc|x", "env|AWS_SECRET_ACCESS_KEY=***|x");
}

static void test_secrets_inside_one_argument_are_masked(void **state)
{
    (void)state;
    expect_masked("HF_TOKEN='a b' x --token \"c d\" -v", "HF_TOKEN=*** x --token *** -v");
    expect_masked("postgres://me:abc@db/x|https://abc@host/a@b",
                  "postgres://me:***@db/x|https://***@host/a@b");
    expect_masked("-H|Authorization: Bearer abc", "-H|Authorization: Bearer ***");
    expect_masked("{\"password\": \"a b\" }", "{\"password\": *** }");
}

static void test_lookalikes_are_left_alone(void **state)
{
    (void)state;
    const char *innocent =
        "--max-tokens|9|--tokenizer=gpt2|--use-auth-token|--fast|token|x|--hotkey=q|";
    expect_masked(innocent, innocent);
}

static void test_a_command_too_long_to_keep_says_so(void **state)
{
    (void)state;
    static struct jm_arguments arguments;
    for (int i = 0; i < 3000; i++)
        jm_arguments_add(&arguments, i % 2 ? "argument" : "a");
    const char *last = "";
    JM_FOR_EACH_ARGUMENT (argument, &arguments)
        last = argument;
    assert_non_null(strstr(last, "..."));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_values_of_secret_options_are_masked),
        cmocka_unit_test(test_secrets_inside_one_argument_are_masked),
        cmocka_unit_test(test_lookalikes_are_left_alone),
        cmocka_unit_test(test_a_command_too_long_to_keep_says_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
