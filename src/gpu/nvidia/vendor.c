/* NVIDIA's cards, kernel names, XID errors and CUDA_VISIBLE_DEVICES. Nothing here needs a driver.
 */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "gpu/vendor.h"

/* Compute capabilities. */
enum {
    FIRST_WITH_TENSOR_CORES = 70,
    FIRST_WITH_BF16 = 80
};

/* Turing chips that were built without them, then older cards, for logs that give only a name. */
static const char *const without_tensor_cores[] = {
    "GTX", "T400", "T500", "T550", "T600", "T1000", "T1200", "T2000", "MX450", "MX550",
    "K20", "K40",  "K80",  "K520", "M40",  "M60",   "P4",    "P40",   "P100",
};

/* The first row whose words are both in the name counts. */
static const struct rating {
    const char *model, *variant;
    double clock_mhz;
} ratings[] = {
    {"V100", "SXM2", 1530}, {"T4", NULL, 1590},     {"A100", NULL, 1410},   {"L4", NULL, 2040},
    {"L40S", NULL, 2520},   {"H100", "PCIe", 1620}, {"H100", "HBM3", 1830}, {"H100", "SXM5", 1830},
    {"H200", "NVL", NAN},   {"H200", NULL, 1830},
};

/* The exceptions come first. */
static const struct jm_kernel_clue kernel_clues[] = {
    /* Variants of the tensor-core libraries' kernels that run on ordinary cores. */
    {"simt", JM_KERNEL_PLAIN},
    {"ffma", JM_KERNEL_PLAIN},
    {"f32f32_f32f32", JM_KERNEL_PLAIN},
    /* The shapes of matrix instructions. */
    {"h884", JM_KERNEL_TENSOR},
    {"s884", JM_KERNEL_TENSOR},
    {"d884", JM_KERNEL_TENSOR},
    {"h1688", JM_KERNEL_TENSOR},
    {"s1688", JM_KERNEL_TENSOR},
    {"c1688", JM_KERNEL_TENSOR},
    {"i8816", JM_KERNEL_TENSOR},
    {"i16832", JM_KERNEL_TENSOR},
    {"16816", JM_KERNEL_TENSOR},
    /* The instructions, and families of kernels that are built on them. */
    {"hmma", JM_KERNEL_TENSOR},
    {"wmma", JM_KERNEL_TENSOR},
    {"gmma", JM_KERNEL_TENSOR},
    {"xmma", JM_KERNEL_TENSOR},
    {"tensorop_", JM_KERNEL_TENSOR},
    {"OpClassTensorOp", JM_KERNEL_TENSOR},
    {"nvjet", JM_KERNEL_TENSOR},
    {"flash_fwd", JM_KERNEL_TENSOR},
    {"flash_bwd", JM_KERNEL_TENSOR},
    {"fmha", JM_KERNEL_TENSOR},
    {"triton", JM_KERNEL_OPAQUE},
    /* Libraries' kernels that are known to do no matrix work on tensor cores. */
    {"sgemm", JM_KERNEL_PLAIN},
    {"dgemm", JM_KERNEL_PLAIN},
    {"gemv", JM_KERNEL_PLAIN},
    {"scudnn", JM_KERNEL_PLAIN},
    {"at::native::", JM_KERNEL_PLAIN},
    {"softmax_warp", JM_KERNEL_PLAIN},
    {"cudnn::bn_", JM_KERNEL_PLAIN},
    {"nchwToNhwc", JM_KERNEL_PLAIN},
    {"nhwcToNchw", JM_KERNEL_PLAIN},
    {"cub::", JM_KERNEL_PLAIN},
    {"thrust::", JM_KERNEL_PLAIN},
    {"ncclDev", JM_KERNEL_PLAIN},
    {"ncclKernel", JM_KERNEL_PLAIN},
    {"elementwise_kernel", JM_KERNEL_PLAIN},
    {"reduce_kernel", JM_KERNEL_PLAIN},
    {"_fft", JM_KERNEL_PLAIN},
    {0},
};

/* The numbers are those of nverror.h in NVIDIA's open kernel modules. */
static const struct {
    const char *meaning;
    enum jm_fault_blame blame;
} xids[] = {
    [13] = {"a kernel hit an illegal address or instruction", JM_FAULT_PROGRAM},
    [31] = {"a kernel touched memory that is not mapped", JM_FAULT_PROGRAM},
    [32] = {"commands were corrupted on their way to the GPU", JM_FAULT_SYSTEM},
    [43] = {"the GPU stopped a program after its fault", JM_FAULT_PROGRAM},
    [44] = {"a fault while switching between programs", JM_FAULT_UNCLEAR},
    [45] = {"the driver cleaned up after a stopped program", JM_FAULT_HARMLESS},
    [48] = {"an uncorrectable memory error", JM_FAULT_SYSTEM},
    [61] = {"the GPU's microcontroller hit a breakpoint", JM_FAULT_SYSTEM},
    [62] = {"the GPU's microcontroller halted", JM_FAULT_SYSTEM},
    [63] = {"failing memory was marked for replacement", JM_FAULT_WEAR},
    [64] = {"failing memory could not be replaced", JM_FAULT_SYSTEM},
    [68] = {"the video decoder failed", JM_FAULT_UNCLEAR},
    [69] = {"the graphics engine got an illegal command", JM_FAULT_UNCLEAR},
    [74] = {"an NVLink connection failed", JM_FAULT_SYSTEM},
    [79] = {"the GPU fell off the bus", JM_FAULT_SYSTEM},
    [92] = {"memory errors are being corrected at a high rate", JM_FAULT_WEAR},
    [94] = {"a memory error that was confined to one program", JM_FAULT_SYSTEM},
    [95] = {"a memory error that may affect every program", JM_FAULT_SYSTEM},
    [109] = {"switching between programs timed out", JM_FAULT_UNCLEAR},
    [119] = {"the GPU's firmware did not answer", JM_FAULT_SYSTEM},
    [120] = {"the GPU's firmware failed", JM_FAULT_SYSTEM},
    [121] = {"an error on the link between CPU and GPU", JM_FAULT_WEAR},
    [140] = {"a memory error that could not be recovered", JM_FAULT_SYSTEM},
    [154] = {"the driver asks for a reset or another recovery", JM_FAULT_SYSTEM},
};

static bool has_word(const char *name, const char *word)
{
    for (const char *at = name; (at = strcasestr(at, word)); at++) {
        bool starts_word = at == name || !isalnum((unsigned char)at[-1]);
        bool ends_word = !isalnum((unsigned char)at[strlen(word)]);
        if (starts_word && ends_word)
            return true;
    }
    return false;
}

static bool is_older_than(const struct jm_gpu *gpu, int capability)
{
    return gpu->compute_capability > 0 && gpu->compute_capability < capability;
}

static bool lacks_tensor_cores(const struct jm_gpu *gpu)
{
    for (size_t i = 0; i < JM_COUNT_OF(without_tensor_cores); i++)
        if (has_word(gpu->name, without_tensor_cores[i]))
            return true;
    return is_older_than(gpu, FIRST_WITH_TENSOR_CORES);
}

static double rated_clock_mhz(const struct jm_gpu *gpu)
{
    for (const struct rating *row = ratings; row < ratings + JM_COUNT_OF(ratings); row++)
        if (has_word(gpu->name, row->model) && (!row->variant || has_word(gpu->name, row->variant)))
            return row->clock_mhz;
    return NAN;
}

/* An instance's name ends in its profile, such as "3g.20gb". */
static int graphics_divisor(const struct jm_gpu *gpu)
{
    /* A log may name no model, and the A100 is the commonest card under MIG. */
    bool is_known_newer = gpu->compute_capability > FIRST_WITH_BF16 ||
                          has_word(gpu->name, "H100") || has_word(gpu->name, "H200") ||
                          has_word(gpu->name, "B200");
    if (gpu->parent == JM_NONE || is_known_newer)
        return 1;
    const char *profile = strstr(gpu->name, "g.");
    bool has_profile = profile && profile > gpu->name && profile[-1] >= '1' && profile[-1] <= '7';
    return has_profile ? profile[-1] - '0' : JM_NONE;
}

static struct jm_card describe_card(const struct jm_gpu *gpu)
{
    return (struct jm_card){.graphics_divisor = graphics_divisor(gpu),
                            .lacks_tensor_cores = lacks_tensor_cores(gpu),
                            .tensor_fp16_only = is_older_than(gpu, FIRST_WITH_BF16),
                            .rated_clock_mhz = rated_clock_mhz(gpu)};
}

static void explain_xid(struct jm_gpu_fault *fault)
{
    int64_t code = fault->code;
    bool listed = code >= 0 && code < (int64_t)JM_COUNT_OF(xids) && xids[code].meaning;
    fault->blame = listed ? xids[code].blame : JM_FAULT_UNCLEAR;
    fault->meaning = listed ? xids[code].meaning : "an error to look up in NVIDIA's XID catalogue";
}

static struct jm_gpu_candidate *find_by_index(struct jm_gpu_candidate *candidates, size_t count,
                                              long index)
{
    for (size_t i = 0; i < count; i++)
        if (candidates[i].gpu->index == index && candidates[i].gpu->parent == JM_NONE)
            return &candidates[i];
    return NULL;
}

/* CUDA takes any start of a UUID that only one device has. */
static struct jm_gpu_candidate *find_by_uuid(struct jm_gpu_candidate *candidates, size_t count,
                                             const char *start, size_t length)
{
    struct jm_gpu_candidate *found = NULL;
    for (size_t i = 0; i < count; i++) {
        if (strncasecmp(candidates[i].gpu->uuid, start, length) != 0)
            continue;
        if (found)
            return NULL;
        found = &candidates[i];
    }
    return found;
}

/* As CUDA does, this stops at the first entry that names nothing. */
static bool mark_named(const char *devices, struct jm_gpu_candidate *candidates, size_t count)
{
    for (const char *at = devices; *(at += strspn(at, " "));) {
        char *end;
        long index = strtol(at, &end, 10);
        bool by_index = end > at;
        size_t length = strcspn(at, ", ");
        struct jm_gpu_candidate *named = by_index ? find_by_index(candidates, count, index)
                                                  : find_by_uuid(candidates, count, at, length);
        if (!named || length == 0)
            return false;
        named->naming = by_index ? JM_GPU_PROBABLY_NAMED : JM_GPU_NAMED;
        at += strcspn(at, ",");
        at += *at == ',';
    }
    return true;
}

static void list_visible(const struct jm_variables *variables, char *list, size_t size)
{
    variables->read(variables, "CUDA_VISIBLE_DEVICES", list, size);
}

const struct jm_gpu_vendor jm_nvidia_vendor = {
    .name = "nvidia",
    .describe_card = describe_card,
    .kernel_clues = kernel_clues,
    .tensor_libraries = (const char *const[]){"cublas", "cudnn", "nvinfer", "torch", NULL},
    /* The kernel cuts names at 15 bytes. */
    .daemons = (const char *const[]){"nv-hostengine", "nvidia-cuda-mps", "nvidia-persiste",
                                     "dcgm-exporter", NULL},
    .fault_event = JM_EVENT_XID,
    .fault_label = "XID",
    .explain_fault = explain_xid,
    .mark_named = mark_named,
    .visible_variable = "CUDA_VISIBLE_DEVICES",
    .list_visible = list_visible,
    .runtime = "CUDA",
    .runtime_check = "torch.cuda.is_available()",
    .part = "MIG slice",
    .link = "NVLink",
    .topology_command = "nvidia-smi topo -m",
    .debugger = "compute-sanitizer",
    .debug_run = "under compute-sanitizer, or with CUDA_LAUNCH_BLOCKING=1,",
};
