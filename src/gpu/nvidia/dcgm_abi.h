/*
 * The part of DCGM's binary interface that is used. It is the same from 3.3 to 4.6, and
 * tests/e2e/test_gpu_abi.py holds it against figures compiled from those versions' headers.
 */
#ifndef JM_GPU_NVIDIA_DCGM_ABI_H
#define JM_GPU_NVIDIA_DCGM_ABI_H

#include <stdint.h>

enum {
    JM_DCGM_ST_OK = 0,
    JM_DCGM_ST_NOT_SUPPORTED = -6,
    JM_DCGM_ST_TIMEOUT = -11,
    JM_DCGM_ST_VER_MISMATCH = -12,
    JM_DCGM_ST_NO_DATA = -14,
    JM_DCGM_ST_NOT_WATCHED = -16,
    JM_DCGM_ST_NO_PERMISSION = -17,
    JM_DCGM_ST_FUNCTION_NOT_FOUND = -20,
    JM_DCGM_ST_CONNECTION_NOT_VALID = -21,
    JM_DCGM_ST_GPU_NOT_SUPPORTED = -22,
    JM_DCGM_ST_MAX_LIMIT = -24,
    JM_DCGM_ST_REQUIRES_ROOT = -29,
    JM_DCGM_ST_MODULE_NOT_LOADED = -33,
    JM_DCGM_ST_IN_USE = -34,
    JM_DCGM_ST_PROFILING_NOT_SUPPORTED = -36,
    JM_DCGM_ST_PROFILING_LIBRARY_ERROR = -37
};

enum {
    JM_DCGM_OPERATION_MODE_AUTO = 1,
    JM_DCGM_GROUP_EMPTY = 1,
    JM_DCGM_FE_GPU = 1,
    JM_DCGM_FE_GPU_I = 4,
    JM_DCGM_FV_FLAG_LIVE_DATA = 1,
    JM_DCGM_FT_DOUBLE = 'd',
    JM_DCGM_FT_INT64 = 'i',
    JM_DCGM_FT_STRING = 's',
    JM_DCGM_MAX_NUM_DEVICES = 32,
    JM_DCGM_MAX_HIERARCHY_INFO = 448,
    JM_DCGM_CONNECTION_VERSION = 0x02000010,
    JM_DCGM_VALUE_VERSION = 0x02001020,
    JM_DCGM_HIERARCHY_VERSION = 0x02011f08
};

enum {
    JM_DCGM_FI_DEV_UUID = 54,
    JM_DCGM_FI_PROF_GR_ENGINE_ACTIVE = 1001,
    JM_DCGM_FI_PROF_SM_ACTIVE = 1002,
    JM_DCGM_FI_PROF_SM_OCCUPANCY = 1003,
    JM_DCGM_FI_PROF_PIPE_TENSOR_ACTIVE = 1004,
    JM_DCGM_FI_PROF_DRAM_ACTIVE = 1005,
    JM_DCGM_FI_PROF_PIPE_FP64_ACTIVE = 1006,
    JM_DCGM_FI_PROF_PIPE_FP32_ACTIVE = 1007,
    JM_DCGM_FI_PROF_PIPE_FP16_ACTIVE = 1008,
    JM_DCGM_FI_PROF_PCIE_TX_BYTES = 1009,
    JM_DCGM_FI_PROF_PCIE_RX_BYTES = 1010,
    JM_DCGM_FI_PROF_NVLINK_TX_BYTES = 1011,
    JM_DCGM_FI_PROF_NVLINK_RX_BYTES = 1012,
    JM_DCGM_FI_PROF_PIPE_TENSOR_IMMA_ACTIVE = 1013,
    JM_DCGM_FI_PROF_PIPE_TENSOR_HMMA_ACTIVE = 1014,
    JM_DCGM_FI_PROF_PIPE_TENSOR_DFMA_ACTIVE = 1015
};

/* Values from these up are markers for having none. */
#define JM_DCGM_INT64_BLANK INT64_C(0x7ffffffffffffff0)
#define JM_DCGM_FP64_BLANK 140737488355328.0

struct jm_dcgm_connection {
    unsigned version, persist, timeout_ms, is_unix_socket;
};

struct jm_dcgm_entity {
    unsigned kind, id;
};

struct jm_dcgm_value {
    unsigned version, entity_kind, entity_id;
    unsigned short field, type;
    int status;
    unsigned unused;
    int64_t time_us;
    union {
        int64_t integer;
        double real;
        char text[4096];
    } value;
};

struct jm_dcgm_placement {
    char board_uuid[128];
    unsigned board_index, gpu_instance, compute_instance, profile, slices;
};

struct jm_dcgm_instance {
    struct jm_dcgm_entity entity, parent;
    struct jm_dcgm_placement placement;
};

struct jm_dcgm_hierarchy {
    unsigned version, count;
    struct jm_dcgm_instance instances[JM_DCGM_MAX_HIERARCHY_INFO];
};

/* X(name, parameter types). Each returns a status. The engine and its groups are uintptr_t. */
#define JM_DCGM_FUNCTIONS(X)                                                                       \
    X(dcgmInit, void)                                                                              \
    X(dcgmConnect_v2, const char *, struct jm_dcgm_connection *, uintptr_t *)                      \
    X(dcgmDisconnect, uintptr_t)                                                                   \
    X(dcgmStartEmbedded, unsigned, uintptr_t *)                                                    \
    X(dcgmStopEmbedded, uintptr_t)                                                                 \
    X(dcgmGetAllSupportedDevices, uintptr_t, unsigned *, int *)                                    \
    X(dcgmGetGpuInstanceHierarchy, uintptr_t, struct jm_dcgm_hierarchy *)                          \
    X(dcgmGroupCreate, uintptr_t, unsigned, const char *, uintptr_t *)                             \
    X(dcgmGroupAddEntity, uintptr_t, uintptr_t, unsigned, unsigned)                                \
    X(dcgmGroupDestroy, uintptr_t, uintptr_t)                                                      \
    X(dcgmFieldGroupCreate, uintptr_t, int, unsigned short *, const char *, uintptr_t *)           \
    X(dcgmFieldGroupDestroy, uintptr_t, uintptr_t)                                                 \
    X(dcgmWatchFields, uintptr_t, uintptr_t, uintptr_t, long long, double, int)                    \
    X(dcgmUnwatchFields, uintptr_t, uintptr_t, uintptr_t)                                          \
    X(dcgmEntitiesGetLatestValues, uintptr_t, struct jm_dcgm_entity *, unsigned, unsigned short *, \
      unsigned, unsigned, struct jm_dcgm_value *)

#endif
