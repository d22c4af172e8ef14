#include <math.h>

#include "base/text.h"
#include "sched/slurm/slurm.h"

static void write_memory(char *option, size_t size, double bytes)
{
    double mib = ceil(bytes / (1024 * 1024));
    if (fmod(mib, 1024) == 0)
        jm_text_format(option, size, "--mem=%.0fG", mib / 1024);
    else
        jm_text_format(option, size, "--mem=%.0fM", mib);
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

static void write_request(char *option, size_t size, enum jm_resource resource, double amount)
{
    switch (resource) {
    case JM_RESOURCE_GPUS_PER_NODE:
        jm_text_format(option, size, "--gpus-per-node=%.0f", amount);
        break;
    case JM_RESOURCE_CORES_PER_TASK:
        jm_text_format(option, size, "--cpus-per-task=%.0f", amount);
        break;
    case JM_RESOURCE_BYTES_PER_NODE:
        write_memory(option, size, amount);
        break;
    case JM_RESOURCE_SECONDS:
        write_time(option, size, amount);
        break;
    }
}

const struct jm_scheduler_words jm_slurm_words = {
    .title = "Slurm",
    .start_tasks = "srun --ntasks-per-node",
    .chain_jobs = "sbatch --dependency=afterok:ID",
    .avoid_node = "sbatch --exclude",
    .directive = "#SBATCH",
    .write_request = write_request,
};
