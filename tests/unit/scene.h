/*
 * Whole made-up jobs for the findings, told as stretches of steady readings:
 *
 *     scene_open(&scene, (struct stage){.gpus = 2});
 *     ACT(&scene, 600, TRAINING, {JM_GPU_UTIL, 0, .gpus = 0x2});
 *     scene_exit(&scene, 0);
 *     expect_findings(&scene, "idle_gpu");
 */
#ifndef TESTS_SCENE_H
#define TESTS_SCENE_H

#include "analysis/findings/findings.h"
#include "play.h"
#include "unit.h"

#define GIB (1024.0 * 1024 * 1024)

enum {
    SCENE_NODES = 4,
    SCENE_GPUS = 8
};

/* Zeros mean one node, no GPU, a tick a second, and `run` with no known limits. */
struct stage {
    int nodes, gpus;
    int missing_nodes;
    double interval_s;
    bool log;
    const char *scheduler; /* its name; NULL for none */
    struct jm_limits limits;
};

/* A later cue overrides an earlier one, and NAN makes the value absent. */
struct cue {
    enum jm_metric metric;
    double number;        /* of a counter: its rise per second */
    double per_s;         /* a gauge's rise, from the start of the act */
    unsigned gpus, nodes; /* a bit for each that it applies to; 0 for all */
};

struct scene {
    struct stage stage;
    struct jm_summary *nodes[SCENE_NODES];
    int64_t time_ms;
    double counters[SCENE_NODES][SCENE_GPUS + 1][JM_METRIC_COUNT];
    int gpu_processes; /* those with lower ids are on GPU 0 of the first node */
    struct jm_diagnosis diagnosis;
};

/* A well-tuned training run on an H100, and the same card with a model loaded and no work. */
#define GPU_AT(util, sm, tensor, dram, watts)                                                      \
    {JM_GPU_UTIL, (util)}, {JM_GPU_SM_ACTIVE, (sm)}, {JM_GPU_TENSOR_ACTIVE, (tensor)},             \
        {JM_GPU_DRAM_ACTIVE, (dram)}, {JM_GPU_POWER, (watts)},                                     \
    {                                                                                              \
        JM_GPU_MEM_USED, 40 * GIB                                                                  \
    }
#define TRAINING GPU_AT(99, 85, 45, 40, 600)
#define RESTING GPU_AT(0, 0, 0, 0, 100)
#define LOADED_TO(util) GPU_AT((util), 0.85 * (util), 0.45 * (util), 0.4 * (util), 100 + 5 * (util))

#define ACT(scene, seconds, ...)                                                                   \
    scene_act((scene), (seconds), (const struct cue[]){__VA_ARGS__},                               \
              sizeof((const struct cue[]){__VA_ARGS__}) / sizeof(struct cue))

/* A cmocka test whose state is a scene. Opening one closes what it held before. */
#define SCENE_TEST(test) cmocka_unit_test_setup_teardown(test, scene_setup, scene_teardown)
int scene_setup(void **state);
int scene_teardown(void **state);

void scene_open(struct scene *scene, struct stage stage);
void scene_act(struct scene *scene, double seconds, const struct cue *cues, size_t count);
void scene_event(struct scene *scene, const char *kind, int gpu, int64_t code);
void scene_exit(struct scene *scene, int exit_code);

/* Judges the job so far. The result lasts until the next call. */
const struct jm_diagnosis *scene_judge(struct scene *scene);

/* Checks every id, in order and with spaces between, and returns the first finding if any. */
#define expect_findings(scene, ids) check_findings((scene), (ids), __FILE__, __LINE__)
#define assert_says(text, part) check_says((text), (part), __FILE__, __LINE__)

const struct jm_finding *check_findings(struct scene *scene, const char *ids, const char *file,
                                        int line);
void check_says(const char *text, const char *part, const char *file, int line);

#endif
