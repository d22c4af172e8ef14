/*
 * A program that hosts libjobmeter for the tests. It answers each line with a line of JSON:
 *
 *     watch INTERVAL_MS KEEP_MS KEEP_SAMPLES FLAGS [GPUS]
 *     open PATH | query PID | query-in-fork PID | close
 *     zombie        leaves an ended child, of exit status 7
 *     reap          the exit status of any ended child, as a host's SIGCHLD handler takes it
 */
#include <jansson.h>
#include <jobmeter/jobmeter.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define FIGURE(field) .name = #field, .offset = offsetof(struct jobmeter_usage, field)

static const struct {
    const char *name;
    size_t offset;
} figures[] = {
    {FIGURE(start_unix_s)},
    {FIGURE(end_unix_s)},
    {FIGURE(sampled_s)},
    {FIGURE(energy_j)},
    {FIGURE(sm_util_pct)},
    {FIGURE(mem_util_pct)},
    {FIGURE(peak_memory_bytes)},
    {FIGURE(device_util_pct)},
    {FIGURE(device_mem_util_pct)},
    {FIGURE(sm_clock_mhz)},
    {FIGURE(mem_clock_mhz)},
    {FIGURE(pcie_rx_bytes_per_s)},
    {FIGURE(pcie_tx_bytes_per_s)},
    {FIGURE(pcie_replays)},
    {FIGURE(ecc_single_bit_errors)},
    {FIGURE(ecc_double_bit_errors)},
    {FIGURE(power_violation_s)},
    {FIGURE(thermal_violation_s)},
    {FIGURE(reliability_violation_s)},
    {FIGURE(board_limit_violation_s)},
    {FIGURE(low_utilization_violation_s)},
    {FIGURE(sync_boost_violation_s)},
    {FIGURE(xid_errors)},
};

static json_t *usage_json(const struct jobmeter_usage *usage)
{
    json_t *xids = json_array();
    for (size_t i = 0; i < usage->xid_count; i++)
        json_array_append_new(xids,
                              json_pack("[fi]", usage->xids[i].unix_s, (int)usage->xids[i].code));
    json_t *json =
        json_pack("{ss? ss? si si si sb so}", "name", usage->name, "gpu_uuid", usage->gpu_uuid,
                  "pid", usage->pid, "gpu_index", usage->gpu_index, "mig_index", usage->mig_index,
                  "running", usage->running, "xids", xids);
    for (size_t i = 0; i < sizeof figures / sizeof *figures; i++) {
        const struct jobmeter_figure *figure = (void *)((char *)usage + figures[i].offset);
        json_object_set_new(json, figures[i].name,
                            json_pack("{so? ss? sb sb sb}", "value", json_real(figure->value),
                                      "note", figure->note, "present", figure->present, "estimate",
                                      figure->estimate, "of_device", figure->of_device));
    }
    return json;
}

static int query(struct jobmeter *meter, const char *pid, json_t *usages, char *message)
{
    struct jobmeter_answer *answer;
    struct jobmeter_usage usage = {.size = sizeof usage};
    int result = jobmeter_query(meter, (pid_t)strtol(pid, NULL, 10), &answer, message);
    for (int i = 0; jobmeter_answer_get(answer, i, &usage, NULL) == 0; i++)
        json_array_append_new(usages, usage_json(&usage));
    jobmeter_answer_free(answer);
    return result;
}

static int query_in_fork(struct jobmeter *meter, const char *pid)
{
    int status;
    pid_t child = fork();
    if (child == 0) {
        int result = query(meter, pid, NULL, NULL);
        jobmeter_close(meter);
        _exit(-result);
    }
    waitpid(child, &status, 0);
    return -WEXITSTATUS(status);
}

static int watch(char *words, struct jobmeter **meter, char *message)
{
    struct jobmeter_watch_options options = {.size = sizeof options};
    options.interval_ms = strtoull(words, &words, 10);
    options.keep_ms = strtoull(words, &words, 10);
    options.keep_samples = strtoull(words, &words, 10);
    options.flags = strtoull(words, &words, 10);
    options.gpus = *words ? words + 1 : NULL;
    return jobmeter_watch(&options, meter, message);
}

static int leave_zombie(void)
{
    siginfo_t ending;
    pid_t child = fork();
    if (child == 0)
        _exit(7);
    return waitid(P_PID, (id_t)child, &ending, WEXITED | WNOWAIT);
}

static int obey(const char *verb, char *rest, struct jobmeter **meter, json_t *usages,
                char *message)
{
    int status;
    if (strcmp(verb, "watch") == 0)
        return watch(rest, meter, message);
    if (strcmp(verb, "open") == 0)
        return jobmeter_open_recording(rest, meter, message);
    if (strcmp(verb, "query") == 0)
        return query(*meter, rest, usages, message);
    if (strcmp(verb, "query-in-fork") == 0)
        return query_in_fork(*meter, rest);
    if (strcmp(verb, "zombie") == 0)
        return leave_zombie();
    if (strcmp(verb, "reap") == 0)
        return waitpid(-1, &status, WNOHANG) > 0 ? WEXITSTATUS(status) : -1;
    jobmeter_close(*meter);
    *meter = NULL;
    return 0;
}

int main(void)
{
    struct jobmeter *meter = NULL;
    for (char line[4096]; fgets(line, sizeof line, stdin);) {
        char message[JOBMETER_MESSAGE_SIZE] = "";
        char *rest = line;
        line[strcspn(line, "\n")] = '\0';
        const char *verb = strsep(&rest, " ");
        json_t *usages = json_array();
        int result = obey(verb, rest ? rest : "", &meter, usages, message);
        json_t *reply =
            json_pack("{si ss so}", "result", result, "message", message, "usages", usages);
        json_dumpf(reply, stdout, 0);
        json_decref(reply);
        puts("");
        fflush(stdout);
    }
    jobmeter_close(meter);
    return 0;
}
