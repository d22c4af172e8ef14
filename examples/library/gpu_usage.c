/*
 * Prints what a process used of each GPU.
 *
 *     gpu_usage PID             watches it until it leaves the GPUs
 *     gpu_usage PID RECORDING   looks it up in a recording
 *
 * Build: cc gpu_usage.c -o gpu_usage $(pkg-config --cflags --libs jobmeter)
 */
#include <jobmeter/jobmeter.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void print_figure(const char *label, struct jobmeter_figure figure, const char *unit)
{
    printf("  %-8s %-28s ", figure.of_device ? "device" : "process", label);
    if (figure.present)
        printf("%s%.1f %s", figure.estimate ? "about " : "", figure.value, unit);
    else
        printf("missing");
    if (figure.note)
        printf(" (%s)", figure.note);
    printf("\n");
}

static void print_usage(const struct jobmeter_usage *usage)
{
    printf("%s (%d) on GPU %d\n", usage->name ? usage->name : "unknown", (int)usage->pid,
           usage->gpu_index);
    print_figure("Time", usage->sampled_s, "s");
    print_figure("Energy", usage->energy_j, "J");
    print_figure("SM utilisation", usage->sm_util_pct, "%");
    print_figure("Peak memory", usage->peak_memory_bytes, "bytes");
    print_figure("SM clock", usage->sm_clock_mhz, "MHz");
    print_figure("Slowed by heat", usage->thermal_violation_s, "s");
    print_figure("Uncorrected memory errors", usage->ecc_double_bit_errors, "errors");
    for (size_t i = 0; i < usage->xid_count; i++)
        printf("  XID %d at %.3f\n", (int)usage->xids[i].code, usage->xids[i].unix_s);
}

static bool is_running(const struct jobmeter_answer *answer)
{
    struct jobmeter_usage usage = {.size = sizeof usage};
    for (int i = 0; jobmeter_answer_get(answer, i, &usage, NULL) == 0; i++)
        if (usage.running)
            return true;
    return false;
}

int main(int argc, char **argv)
{
    if (argc != 2 && argc != 3) {
        fprintf(stderr, "Usage: gpu_usage PID [RECORDING]\n");
        return 2;
    }
    pid_t pid = (pid_t)strtol(argv[1], NULL, 10);
    bool live = argc == 2;
    char message[JOBMETER_MESSAGE_SIZE];
    struct jobmeter_watch_options options = {.size = sizeof options, .interval_ms = 250};
    struct jobmeter *meter;
    struct jobmeter_answer *answer = NULL;

    int result = live ? jobmeter_watch(&options, &meter, message)
                      : jobmeter_open_recording(argv[2], &meter, message);
    if (result == 0)
        result = jobmeter_query(meter, pid, &answer, message);
    while (live && result > 0 && is_running(answer)) {
        jobmeter_answer_free(answer);
        sleep(1);
        result = jobmeter_query(meter, pid, &answer, message);
    }
    jobmeter_close(meter);
    if (result < 0) {
        fprintf(stderr, "gpu_usage: %s\n", message);
        return 1;
    }

    struct jobmeter_usage usage = {.size = sizeof usage};
    for (int i = 0; jobmeter_answer_get(answer, i, &usage, NULL) == 0; i++)
        print_usage(&usage);
    jobmeter_answer_free(answer);
    return 0;
}
