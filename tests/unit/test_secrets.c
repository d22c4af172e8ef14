#include "unit.h"

#include <stdlib.h>
#include <string.h>

#include "model/secrets.h"

/* Arguments have '|' between them, in and out. */
static const char *masked(const char *command)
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
    return arguments.bytes;
}

static void expect_masked(const char *command, const char *expected)
{
    assert_string_equal(masked(command), expected);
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

static void test_no_way_of_passing_a_secret_lets_it_through(void **state)
{
    (void)state;
    static const char *const commands[] = {
        "env|OPENAI_KEY=S3CR",
        "env|DB_PASS=a S3CR",
        "env|SECRET_KEY_BASE=S3CR",
        "--openai_key|S3CR",
        "--dbPass=S3CR",
        "curl|--user|me:S3CR",
        "curl|--user=me:S3CR",
        "sh|-c|curl -u 'me:a S3CR' x",
        "https://host/x?a=1&sig=S3CR",
        "-H|Authorization: token S3CR",
        "-H|Cookie: a=1; session=S3CR",
        "sh|-c|curl -H \"X-Api-Key: a\" --password \"b S3CR\"",
        "sh|-c|x '--token' 'S3CR'",
        "sh|-c|x \"--token=a S3CR\"",
        "sh|-c|x --token \\\n  S3CR",
        "sh|-c|x --token\\\n S3CR",
        "-c|os.environ['HF_TOKEN']='S3CR'",
        "-c|os.environ[\"HF_TOKEN\"] = \"a S3CR\"",
        "-c|login(token = 'S3CR')",
        "-c|run(['x', '--token', 'S3CR'])",
        "{\\\"api_key\\\": \\\"a S3CR\\\"}",
        "https://S3CR:x-oauth-basic@host/",
        "https://S3CR:@host/",
        "redis://me:a/S3CR@host",
        "https://hooks.slack.com/services/T0/B0/S3CR",
        "x|hf_abcdS3CRefghijkl",
        "--x=sk-proj-abcdS3CRefghijkl",
        "sh|-c|echo ghp_abcdS3CRefghijkl",
        "wandb|login|S3CR",
        "docker|login|-u|me|-p|S3CR",
        "mysql|-pS3CR",
        "aws|configure|set|aws_secret_access_key|S3CR",
    };
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++)
        if (strstr(masked(commands[i]), "S3CR"))
            fail_msg("%s", masked(commands[i]));
}

static void test_lookalikes_are_left_alone(void **state)
{
    (void)state;
    const char *innocent =
        "--max-tokens|9|--tokenizer=gpt2|--use-auth-token|--fast|token|x|--hotkey=q|";
    expect_masked(innocent, innocent);
    innocent = "python|-u|a.py|--max_tokens|512|--tokenizer|gpt2|hf_transformers|--token_file|f|"
               "http://host:80/a@b|mkdir|-p|x|sh|-c|HF_TOKEN= run";
    expect_masked(innocent, innocent);
    expect_masked("sh|-c|HF_TOKEN=abc python a.py", "sh|-c|HF_TOKEN=*** python a.py");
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
        cmocka_unit_test(test_no_way_of_passing_a_secret_lets_it_through),
        cmocka_unit_test(test_lookalikes_are_left_alone),
        cmocka_unit_test(test_a_command_too_long_to_keep_says_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
