#include <math.h>
#include <string.h>

#include "base/text.h"
#include "sched/slurm/slurm.h"

/* sbatch refuses a script that asks for one resource in two forms, so advice keeps to the job's. */
static void write_memory(char *option, size_t size, const struct jm_advised *advised)
{
    const char *name = "--mem";
    double parts = 1;
    if (strstr(advised->forms, "--mem-per-cpu")) {
        name = "--mem-per-cpu";
        parts = advised->cores;
    } else if (strstr(advised->forms, "--mem-per-gpu")) {
        name = "--mem-per-gpu";
        parts = advised->gpus;
    }
    if (!(parts >= 1))
        return;
    double mib = ceil(advised->bytes / parts / (1024 * 1024));
    if (fmod(mib, 1024) == 0)
        jm_text_format(option, size, "%s=%.0fG", name, mib / 1024);
    else
        jm_text_format(option, size, "%s=%.0fM", name, mib);
}

static void write_gpus(char *option, size_t size, const struct jm_advised *advised)
{
    const char *form = *advised->forms ? advised->forms : "--gpus-per-node=";
    double count = advised->gpus;
    if (jm_text_starts_with(form, "--gpus="))
        count *= advised->nodes;
    if (jm_text_starts_with(form, "--gpus-per-task="))
        count /= advised->tasks;
    /* The form comes from a file, and the line goes into a script. */
    size_t length =
        strspn(form, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_=:.");
    if (jm_text_starts_with(form, "--g") && count == floor(count))
        jm_text_format(option, size, "%.*s%.0f", (int)length, form, count);
}

static void write_cores(char *option, size_t size, const struct jm_advised *advised)
{
    if (!strstr(advised->forms, "--cpus-per-gpu"))
        jm_text_format(option, size, "--cpus-per-task=%.0f", advised->cores / advised->tasks);
    else if (advised->gpus >= 1)
        jm_text_format(option, size, "--cpus-per-gpu=%.0f", ceil(advised->cores / advised->gpus));
}

static void write_time(char *option, size_t size, double seconds)
{
    long long minutes = llround(seconds / 60), hours = minutes / 60, days = hours / 24;
    if (days > 0)
        jm_text_format(option, size, "--time=%lld-%02lld:%02lld:00", days, hours % 24,
                       minutes % 60);
    else
        jm_text_format(option, size, "--time=%02lld:%02lld:00", hours, minutes % 60);
}

static void write_request(char *option, size_t size, enum jm_resource resource,
                          const struct jm_advised *advised)
{
    switch (resource) {
    case JM_RESOURCE_GPUS_PER_NODE:
        write_gpus(option, size, advised);
        break;
    case JM_RESOURCE_CORES_PER_TASK:
        write_cores(option, size, advised);
        break;
    case JM_RESOURCE_BYTES_PER_NODE:
        write_memory(option, size, advised);
        break;
    case JM_RESOURCE_SECONDS:
        write_time(option, size, advised->seconds);
        break;
    }
}

const struct jm_scheduler_words jm_slurm_words = {
    .title = "Slurm",
    .start_tasks = "srun --ntasks-per-node",
    .chain_jobs = "sbatch --dependency=afterok:ID",
    .avoid_node = "sbatch --exclude",
    .limit_step = "srun --mem",
    .directive = "#SBATCH",
    .write_request = write_request,
};
