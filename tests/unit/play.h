/*
 * Plays made-up records into a sink. Values are in the unit that ends the metric's name:
 *
 *     play_header(sink, NULL);
 *     play_gpu(sink, 0, NULL);
 *     play_tick(sink, 1000);
 *     PLAY_GPU_SAMPLE(sink, 0, {JM_GPU_UTIL, 99}, {JM_GPU_POWER, 650.5});
 *     play_tick_end(sink);
 */
#ifndef TESTS_PLAY_H
#define TESTS_PLAY_H

#include "model/record.h"

/* A NAN leaves the value absent. */
struct play_value {
    enum jm_metric metric;
    double number;
};

/* What play_header, play_gpu and play_process declare when they are given NULL. */
struct jm_header made_up_header(const char *node); /* `run` of "python train.py" at 1 s */
struct jm_gpu made_up_gpu(int id);                 /* an H100 of the job */
struct jm_process made_up_process(int id);         /* a python of the job, with pid 1000 + id */

void play_header(struct jm_sink *sink, const struct jm_header *header);
void play_gpu(struct jm_sink *sink, int id, const struct jm_gpu *gpu);
void play_process(struct jm_sink *sink, int id, const struct jm_process *process);
void play_process_end(struct jm_sink *sink, int id, int64_t time_ms);
void play_tick(struct jm_sink *sink, int64_t time_ms);
void play_tick_end(struct jm_sink *sink);
void play_exit(struct jm_sink *sink, int64_t time_ms, int exit_code);

/* The scope is that of the first value's metric. */
void play_sample(struct jm_sink *sink, int gpu, int process, const struct play_value *values,
                 size_t count);

#define PLAY_SAMPLE(sink, gpu, process, ...)                                                       \
    play_sample((sink), (gpu), (process), (const struct play_value[]){__VA_ARGS__},                \
                sizeof((const struct play_value[]){__VA_ARGS__}) / sizeof(struct play_value))
#define PLAY_GPU_SAMPLE(sink, gpu, ...) PLAY_SAMPLE(sink, gpu, JM_NONE, __VA_ARGS__)
#define PLAY_PROCESS_SAMPLE(sink, process, ...) PLAY_SAMPLE(sink, JM_NONE, process, __VA_ARGS__)
#define PLAY_HOST_SAMPLE(sink, ...) PLAY_SAMPLE(sink, JM_NONE, JM_NONE, __VA_ARGS__)

#endif
