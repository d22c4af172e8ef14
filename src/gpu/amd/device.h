/* One AMD GPU, or one part of a package: a die of an MI250, or a partition of an MI300. */
#ifndef JM_GPU_AMD_DEVICE_H
#define JM_GPU_AMD_DEVICE_H

#include "gpu/amd/table.h"
#include "gpu/backend.h"

#define JM_AMD_NO_OWN_MEMORY "this GPU shares the host's memory"

enum jm_amd_role {
    JM_AMD_WHOLE,
    JM_AMD_TWO_DIES, /* a board, whose power its first die reports */
    JM_AMD_DIE,
    JM_AMD_PARTITIONED, /* a board */
    JM_AMD_PARTITION
};

struct jm_amd_model {
    unsigned id;
    const char *name;
    int dies; /* that a package can be split into; 1 if it cannot */
    bool has_two_devices, has_energy_counter, includes_cpu;
};

struct jm_amd_device {
    struct jm_gpu_device base;
    enum jm_amd_role role;
    struct jm_amd_model model;
    char folder[128]; /* the PCI device's */
    char hwmon[160];
    unsigned kfd_id; /* in the names of processes' files; 0 for a split board */
    int render_minor, dies;

    struct jm_amd_table table; /* of the latest read, which was at table_ns */
    int64_t table_ns;
    bool was_asleep;
    bool is_consumer_apu;  /* its own memory is only a small part of what it computes in */
    unsigned error_blocks; /* a bit for each file of error counts that it has */
    double power_violation_s, thermal_violation_s;
    int64_t next_errors_ns;
    size_t process_count;
    const char *temperature_sensor, *told_sensor;
};

enum jm_driver_status jm_amd_enumerate(struct jm_gpu_driver *driver, struct jm_error *error);
void jm_amd_read_device(struct jm_gpu_device *base, const struct jm_gpu_turn *turn);
void jm_amd_read_errors_now(struct jm_amd_device *device, int64_t now_ns);

static inline bool jm_amd_runs_work(const struct jm_amd_device *device)
{
    return device->role != JM_AMD_TWO_DIES && device->role != JM_AMD_PARTITIONED;
}

#endif
