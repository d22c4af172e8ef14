#include "gpu/nvidia/nvml.h"

#include <dlfcn.h>
#include <string.h>

#include "base/array.h"

#define LIBRARY "libnvidia-ml.so.1"

static const struct {
    enum jm_nvml_result result;
    const char *cause;
} start_failures[] = {
    {JM_NVML_ERROR_DRIVER_NOT_LOADED, "the NVIDIA library is installed, but its kernel driver is "
                                      "not loaded; if this machine has a GPU, tell the admin"},
    {JM_NVML_ERROR_LIB_RM_VERSION_MISMATCH,
     "driver/library version mismatch: the NVIDIA driver was updated while loaded; ask the admin "
     "to reboot or reload it"},
    {JM_NVML_ERROR_NO_PERMISSION, "no permission to use the GPUs; ask the scheduler for one, or "
                                  "the admin for access to /dev/nvidia*"},
    {JM_NVML_ERROR_OPERATING_SYSTEM, "the operating system blocks access to the GPUs; ask the "
                                     "scheduler for one, or start the container with them"},
    {JM_NVML_ERROR_GPU_IS_LOST, "a GPU has fallen off the bus, and the NVIDIA driver does not "
                                "start; ask the admin to reset it"},
    {JM_NVML_ERROR_FUNCTION_NOT_FOUND,
     LIBRARY " lacks basic functions; it is too old, or not NVIDIA's library"},
};

static const struct {
    enum jm_nvml_result result;
    enum jm_status status;
    const char *reason;
} call_failures[] = {
    {JM_NVML_ERROR_NOT_SUPPORTED, JM_UNSUPPORTED, "not supported by this GPU"},
    {JM_NVML_ERROR_INVALID_ARGUMENT, JM_UNSUPPORTED, "not supported by this GPU or driver"},
    {JM_NVML_ERROR_FUNCTION_NOT_FOUND, JM_UNSUPPORTED, "not supported by this driver version"},
    {JM_NVML_ERROR_ARGUMENT_VERSION_MISMATCH, JM_UNSUPPORTED,
     "not supported by this driver version"},
    {JM_NVML_ERROR_NO_PERMISSION, JM_DENIED, "the driver denies permission to read it"},
    {JM_NVML_ERROR_GPU_IS_LOST, JM_LOST, JM_REASON_GPU_LOST},
    {JM_NVML_ERROR_RESET_REQUIRED, JM_INVALID, "the GPU needs a reset"},
    {JM_NVML_ERROR_TIMEOUT, JM_INVALID, "the driver timed out reading it"},
};

enum jm_driver_status jm_nvml_explain(enum jm_nvml_result result, struct jm_error *error)
{
    jm_fail(error, "the NVIDIA driver fails with NVML error %u; see what nvidia-smi says", result);
    for (size_t i = 0; i < JM_COUNT_OF(start_failures); i++)
        if (start_failures[i].result == result)
            jm_fail(error, "%s", start_failures[i].cause);
    return JM_DRIVER_FAULTY;
}

static enum jm_driver_status explain_loading(const char *cause, struct jm_error *error)
{
    static const char absent[] = LIBRARY ": cannot open shared object file: No such file";
    if (strncmp(cause, absent, sizeof absent - 1) == 0) {
        jm_fail(error, "no NVIDIA driver is installed (" LIBRARY " was not found)");
        return JM_DRIVER_ABSENT;
    }
    jm_fail(error, "the NVIDIA library cannot be loaded: %s", cause);
    return JM_DRIVER_FAULTY;
}

enum jm_driver_status jm_nvml_load(struct jm_nvml *nvml, struct jm_error *error)
{
    void *library = dlopen(LIBRARY, RTLD_LAZY | RTLD_LOCAL);
    if (!library)
        return explain_loading(dlerror(), error);
#define BIND(name, ...) nvml->name = __extension__(__typeof__(nvml->name)) dlsym(library, #name);
    JM_NVML_FUNCTIONS(BIND)
    enum jm_nvml_result result =
        nvml->nvmlInit_v2 ? nvml->nvmlInit_v2() : JM_NVML_ERROR_FUNCTION_NOT_FOUND;
    return result == JM_NVML_SUCCESS ? JM_DRIVER_READY : jm_nvml_explain(result, error);
}

struct jm_gpu_reading jm_nvml_failure(enum jm_nvml_result result)
{
    for (size_t i = 0; i < JM_COUNT_OF(call_failures); i++)
        if (call_failures[i].result == result)
            return jm_gpu_missing(call_failures[i].status, call_failures[i].reason);
    return jm_gpu_missing(JM_INVALID, "the driver fails to read it");
}

bool jm_nvml_refused(enum jm_nvml_result result)
{
    enum jm_status status = jm_nvml_failure(result).value.status;
    return status == JM_UNSUPPORTED || status == JM_DENIED;
}

struct jm_gpu_reading jm_nvml_integer(enum jm_metric metric, unsigned long long integer,
                                      double per_unit)
{
    if (integer == ~0ULL)
        return jm_gpu_missing(JM_UNSUPPORTED, "the driver marks it as not available");
    return jm_gpu_number(metric, (double)integer / per_unit);
}
