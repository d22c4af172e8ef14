#include "gpu/amd/processes.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "gpu/amd/files.h"

enum {
    MOST_QUEUED_GPUS = 64
};

/* The kernel gives the first pid namespace this number. */
static const ino_t HOST_PID_NAMESPACE = 0xEFFFFFFC;
/* ROCm opens every GPU that it may see, which takes a little memory on each. */
static const double LEAST_CLIENT_BYTES = 64.0 * 1024 * 1024;

struct jm_kfd_process {
    char folder[48];
    unsigned pid; /* the host's */
    bool has_listed_queues;
    unsigned queued_gpus[MOST_QUEUED_GPUS];
    size_t queued_count;
};

static bool in_pid_namespace(void)
{
    struct stat status;
    return stat("/proc/self/ns/pid", &status) == 0 && status.st_ino != HOST_PID_NAMESPACE;
}

static void list_processes(struct jm_amd_processes *processes, int64_t now_ns)
{
    glob_t folders = jm_amd_glob(JM_AMD_KFD "/proc/[0-9]*");
    processes->list.count = 0;
    for (size_t i = 0; i < folders.gl_pathc; i++) {
        struct jm_kfd_process *process = JM_ARRAY_PUSH(&processes->list);
        if (!process)
            break;
        *process = (struct jm_kfd_process){
            .pid = (unsigned)strtoul(basename(folders.gl_pathv[i]), NULL, 10)};
        JM_TEXT_SET(process->folder, folders.gl_pathv[i]);
    }
    globfree(&folders);
    processes->is_listed = true;
    processes->pids_differ = in_pid_namespace();
    if (processes->pids_differ)
        jm_amd_clients_update(&processes->clients, processes->list.count, now_ns);
}

static bool lists_gpu(const struct jm_kfd_process *process, unsigned kfd_id)
{
    for (size_t i = 0; i < process->queued_count; i++)
        if (process->queued_gpus[i] == kfd_id)
            return true;
    return false;
}

static bool has_queue_on(struct jm_kfd_process *process, unsigned kfd_id)
{
    glob_t queues =
        process->has_listed_queues ? (glob_t){0} : jm_amd_glob("%s/queues/*", process->folder);
    for (size_t i = 0; i < queues.gl_pathc && process->queued_count < MOST_QUEUED_GPUS; i++) {
        double id = jm_amd_read_number(queues.gl_pathv[i], "gpuid");
        if (id > 0 && id <= UINT32_MAX && !lists_gpu(process, (unsigned)id))
            process->queued_gpus[process->queued_count++] = (unsigned)id;
    }
    globfree(&queues);
    process->has_listed_queues = true;
    return lists_gpu(process, kfd_id);
}

static void add_process(struct jm_amd_device *device, unsigned pid, double bytes)
{
    struct jm_gpu_process process = {.pid = pid};
    if (!isnan(bytes) && !device->model.includes_cpu)
        process.values[JM_GPU_PROCESS_MEMORY] = jm_value_of(JM_GPU_PROCESS_MEMORY, bytes);
    jm_gpu_add_process(&device->base, &process);
}

static bool is_added(const struct jm_amd_device *device, unsigned pid)
{
    for (size_t i = 0; i < device->base.processes.count; i++)
        if (device->base.processes.items[i].pid == pid)
            return true;
    return false;
}

/* In a pid namespace a host's pid could be anyone's, so only the address space's id links the two.
 */
static unsigned visible_pid(const struct jm_amd_processes *processes,
                            const struct jm_kfd_process *process)
{
    if (!processes->pids_differ)
        return process->pid;
    double pasid = jm_amd_read_number(process->folder, "pasid");
    for (size_t i = 0; pasid > 0 && i < processes->clients.list.count; i++)
        if (processes->clients.list.items[i].pasid == pasid)
            return processes->clients.list.items[i].pid;
    return 0;
}

/* Newer kernels hide that id, which leaves the memory that the process's own descriptor shows. */
static void add_clients(const struct jm_amd_clients *clients, struct jm_amd_device *device)
{
    for (size_t i = 0; i < clients->list.count; i++) {
        const struct jm_amd_client *client = &clients->list.items[i];
        if (client->render_minor == device->render_minor && client->bytes >= LEAST_CLIENT_BYTES &&
            !is_added(device, client->pid))
            add_process(device, client->pid, client->bytes);
    }
}

void jm_amd_add_processes(struct jm_amd_processes *processes, struct jm_amd_device *device,
                          int64_t now_ns)
{
    struct jm_gpu_reading *readings = device->base.readings;
    if (!device->kfd_id)
        return;
    if (!processes->is_listed)
        list_processes(processes, now_ns);

    char file[32];
    double all_bytes = 0;
    snprintf(file, sizeof file, "vram_%u", device->kfd_id);
    for (size_t i = 0; i < processes->list.count; i++) {
        struct jm_kfd_process *process = &processes->list.items[i];
        double bytes = jm_amd_read_number(process->folder, file);
        unsigned pid = bytes > 0 || has_queue_on(process, device->kfd_id)
                           ? visible_pid(processes, process)
                           : 0;
        all_bytes += fmax(bytes, 0);
        if (pid)
            add_process(device, pid, bytes);
    }
    add_clients(&processes->clients, device);

    if (device->role == JM_AMD_PARTITION) /* which has no file of its own for this */
        readings[JM_GPU_MEM_USED] = device->model.includes_cpu
                                        ? jm_gpu_missing(JM_UNSUPPORTED, JM_AMD_NO_OWN_MEMORY)
                                        : jm_gpu_number(JM_GPU_MEM_USED, all_bytes);
}
