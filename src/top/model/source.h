/* What top shows. */
#ifndef JM_TOP_MODEL_SOURCE_H
#define JM_TOP_MODEL_SOURCE_H

#include "input/input.h"
#include "input/input_list.h"
#include "monitor/monitor.h"

/* A replay of the inputs; where there are none, the monitor's target. */
struct jm_top_source {
    struct jm_input_list inputs;
    struct jm_input_options input_options;
    struct jm_monitor_options monitor;
};

#endif
