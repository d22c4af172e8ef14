/* What the driver's XID error codes mean, and who can mend them. */
#ifndef JM_ANALYSIS_FINDINGS_XID_H
#define JM_ANALYSIS_FINDINGS_XID_H

#include <stdint.h>

/* In rising order of gravity. */
enum jm_xid_blame {
    JM_XID_HARMLESS,
    JM_XID_PROGRAM,
    JM_XID_UNCLEAR,
    JM_XID_SYSTEM
};

struct jm_xid {
    const char *meaning; /* "the GPU fell off the bus" */
    enum jm_xid_blame blame;
};

/* Never NULL: a code that is not listed has a meaning that says so. */
const struct jm_xid *jm_xid_explain(int64_t code);

/* "usually the program's fault", "a matter for the admin" */
const char *jm_xid_blame_text(enum jm_xid_blame blame);

#endif
