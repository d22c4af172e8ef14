/* What the files of the fake libnvidia-ml.so.1 share. */
#ifndef FAKES_NVML_FAKE_H
#define FAKES_NVML_FAKE_H

#include "gpu/nvidia/nvml_abi.h"
#include "scenario.h"

/* The fake takes the product's prototypes, which are checked against the real header. */
#define DECLARE(name, ...) EXPORT enum jm_nvml_result name(__VA_ARGS__);
JM_NVML_FUNCTIONS(DECLARE)

enum {
    MAX_BOARDS = 64,
    MAX_INSTANCES = 7
};

struct jm_nvml_device {
    unsigned board;
    int instance; /* -1 for the board itself */
    bool registered;
    size_t xids_sent;
};

/* `instance` is -1 for the board. */
struct jm_nvml_device *handle_of(unsigned board, int instance);

/* The device's part of the scenario; NULL when it is gone. */
json_t *card_of(const struct jm_nvml_device *device);

/* Starts every call: logs it and plays its faults. `device` may be NULL. */
enum jm_nvml_result enter(const char *name, const struct jm_nvml_device *device);

#define ENTER(device)                                                                              \
    do {                                                                                           \
        enum jm_nvml_result entered = enter(__func__, (device));                                   \
        if (entered != JM_NVML_SUCCESS)                                                            \
            return entered;                                                                        \
    } while (0)

/* A setting in the driver's unit, of which `per_unit` make one of the scenario's. -1 is all ones.
 */
enum jm_nvml_result read_u64(const json_t *owner, const char *key, double per_unit,
                             unsigned long long *value);
enum jm_nvml_result read_u32(const json_t *owner, const char *key, double per_unit,
                             unsigned *value);

enum jm_nvml_result read_memory(const struct jm_nvml_device *device,
                                struct jm_nvml_memory_v2 *memory);

/* The sum of a setting over the processes on the device. */
double sum_over_processes(const struct jm_nvml_device *device, const char *key);

/* Fills entries of `entry_size` bytes with the processes of that type. */
enum jm_nvml_result list_processes(const char *name, const struct jm_nvml_device *device,
                                   const char *type, size_t entry_size, unsigned *count,
                                   void *entries);

#define PROCESS_LIST(name, type, entry, entry_size)                                                \
    enum jm_nvml_result name(struct jm_nvml_device *device, unsigned *count,                       \
                             struct entry *entries)                                                \
    {                                                                                              \
        return list_processes(__func__, device, (type), (entry_size), count, entries);             \
    }

/* Defines a call that gives one unsigned number. */
#define U32_READING(name, key, per_unit)                                                           \
    enum jm_nvml_result name(struct jm_nvml_device *device, unsigned *value)                       \
    {                                                                                              \
        ENTER(device);                                                                             \
        return read_u32(card_of(device), (key), (per_unit), value);                                \
    }

#define ENGINE_READING(name, key)                                                                  \
    enum jm_nvml_result name(struct jm_nvml_device *device, unsigned *value, unsigned *period_us)  \
    {                                                                                              \
        ENTER(device);                                                                             \
        *period_us = 167000;                                                                       \
        return read_u32(card_of(device), (key), 1, value);                                         \
    }

enum jm_nvml_result next_event(const char *name, struct jm_nvml_event *event, unsigned timeout_ms);

#endif
