#include "analysis/findings/xid.h"

#include "base/array.h"

/* The numbers are those of nverror.h in NVIDIA's open kernel modules. */
static const struct jm_xid xids[] = {
    [13] = {"a kernel hit an illegal address or instruction", JM_XID_PROGRAM},
    [31] = {"a kernel touched memory that is not mapped", JM_XID_PROGRAM},
    [32] = {"commands were corrupted on their way to the GPU", JM_XID_SYSTEM},
    [43] = {"the GPU stopped a program after its fault", JM_XID_PROGRAM},
    [44] = {"a fault while switching between programs", JM_XID_UNCLEAR},
    [45] = {"the driver cleaned up after a stopped program", JM_XID_HARMLESS},
    [48] = {"an uncorrectable memory error", JM_XID_SYSTEM},
    [61] = {"the GPU's microcontroller hit a breakpoint", JM_XID_SYSTEM},
    [62] = {"the GPU's microcontroller halted", JM_XID_SYSTEM},
    [63] = {"failing memory was marked for replacement", JM_XID_SYSTEM},
    [64] = {"failing memory could not be replaced", JM_XID_SYSTEM},
    [68] = {"the video decoder failed", JM_XID_UNCLEAR},
    [69] = {"the graphics engine got an illegal command", JM_XID_UNCLEAR},
    [74] = {"an NVLink connection failed", JM_XID_SYSTEM},
    [79] = {"the GPU fell off the bus", JM_XID_SYSTEM},
    [92] = {"memory errors are being corrected at a high rate", JM_XID_SYSTEM},
    [94] = {"a memory error that was confined to one program", JM_XID_SYSTEM},
    [95] = {"a memory error that may affect every program", JM_XID_SYSTEM},
    [109] = {"switching between programs timed out", JM_XID_UNCLEAR},
    [119] = {"the GPU's firmware did not answer", JM_XID_SYSTEM},
    [120] = {"the GPU's firmware failed", JM_XID_SYSTEM},
    [121] = {"an error on the link between CPU and GPU", JM_XID_SYSTEM},
    [140] = {"a memory error that could not be recovered", JM_XID_SYSTEM},
    [154] = {"the driver asks for a reset or another recovery", JM_XID_SYSTEM},
};

const struct jm_xid *jm_xid_explain(int64_t code)
{
    static const struct jm_xid unlisted = {"an error to look up in NVIDIA's XID catalogue",
                                           JM_XID_UNCLEAR};
    bool listed = code >= 0 && code < (int64_t)JM_COUNT_OF(xids) && xids[code].meaning;
    return listed ? &xids[code] : &unlisted;
}

const char *jm_xid_blame_text(enum jm_xid_blame blame)
{
    static const char *const texts[] = {
        [JM_XID_HARMLESS] = "harmless in itself",
        [JM_XID_PROGRAM] = "usually the program's fault",
        [JM_XID_UNCLEAR] = "either the program's fault or the machine's",
        [JM_XID_SYSTEM] = "a matter for the admin",
    };
    return texts[blame];
}
