#include "host/containers/command.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define NOT_MEASURED ", so its work is not measured; "

static const char detached[] = "the container is detached" NOT_MEASURED
                               "leave out -d, or use 'jobmeter record --container ID'";
static const char remote[] =
    "the container's daemon is on another machine" NOT_MEASURED "run jobmeter there";
static const char existing[] = "this command does not start one new container" NOT_MEASURED
                               "use 'jobmeter record --container ID'";

static bool is_one_of(const char *word, const char *const *list)
{
    while (*list && strcmp(word, *list) != 0)
        list++;
    return *list;
}

/* Letters such as "-it" take no value. Any other short option has one, attached or next. */
static size_t count_flag_letters(const char *option)
{
    return option[1] == '-' ? 0 : strspn(option + 1, "ditPqD");
}

static bool takes_next_word(const char *option)
{
    static const char *const flags[] = {"--detach",
                                        "--init",
                                        "--interactive",
                                        "--no-healthcheck",
                                        "--oom-kill-disable",
                                        "--privileged",
                                        "--publish-all",
                                        "--quiet",
                                        "--read-only",
                                        "--rm",
                                        "--sig-proxy",
                                        "--tty",
                                        "--disable-content-trust",
                                        "--use-api-socket",
                                        "--debug",
                                        "--tls",
                                        "--tlsverify",
                                        "--remote",
                                        "--rootfs",
                                        "--replace",
                                        "--rmi",
                                        "--no-hosts",
                                        "--env-host",
                                        NULL};
    if (option[1] == '-')
        return !strchr(option, '=') && !is_one_of(option, flags);
    return strlen(option) == 2 + count_flag_letters(option);
}

/* Its value if the word is that option, or else NULL. */
static const char *value_of(char *const *words, const char *option)
{
    size_t length = strlen(option);
    if (strncmp(*words, option, length) != 0 || ((*words)[length] && (*words)[length] != '='))
        return NULL;
    return (*words)[length] ? *words + length + 1 : words[1];
}

static bool is_remote(const char *host)
{
    return host && *host && !jm_text_starts_with(host, "unix:") && !strstr(host, "//localhost") &&
           !strstr(host, "//127.");
}

/* Returns the first word after the options. */
static char *const *read_options(char *const *words, struct jm_container_command *command)
{
    for (; *words && **words == '-' && (*words)[1];
         words += 1 + (takes_next_word(*words) && words[1])) {
        bool detaches = !strcmp(*words, "--detach") || !strcmp(*words, "--detach=true") ||
                        memchr(*words + 1, 'd', count_flag_letters(*words));
        if (detaches)
            command->cannot_follow = detached;
        if (is_remote(value_of(words, "-H")) || is_remote(value_of(words, "--host")) ||
            !strcmp(*words, "--remote"))
            command->cannot_follow = remote;
        if (value_of(words, "--cidfile"))
            command->id_file = value_of(words, "--cidfile");
    }
    return words;
}

struct jm_container_command jm_container_command_of(char *const *words)
{
    static const char *const daemons[] = {"docker", "nerdctl", NULL}, *const plain[] = {
                                                                          "apptainer",
                                                                          "singularity", NULL};
    static const char *const other_starts[] = {"exec", "start", "compose", "attach", NULL};
    struct jm_container_command command = {0};
    if (*words && strcmp(basename(*words), "sudo") == 0)
        words++;
    const char *program = *words ? basename(*words) : "";
    bool has_daemon = is_one_of(program, daemons);
    if (is_one_of(program, plain))
        command.runtime = JM_RUNTIME_DESCENDANT;
    if (!has_daemon && strcmp(program, "podman") != 0)
        return command;

    words = read_options(words + 1, &command);
    words += *words && strcmp(*words, "container") == 0;
    if (*words && is_one_of(*words, other_starts) && has_daemon)
        return (struct jm_container_command){.runtime = JM_RUNTIME_DAEMON,
                                             .cannot_follow = existing};
    if (!*words || strcmp(*words, "run") != 0)
        return (struct jm_container_command){0};
    words = read_options(words + 1, &command);
    for (size_t i = 1; *words && words[i]; i++)
        command.last_word = words[i];
    if (has_daemon && is_remote(getenv("DOCKER_HOST")))
        command.cannot_follow = remote;
    command.runtime =
        has_daemon || command.cannot_follow ? JM_RUNTIME_DAEMON : JM_RUNTIME_DESCENDANT;
    return command;
}
