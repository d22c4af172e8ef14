#include "compat/tensor_tables.h"

#include <math.h>
#include <stdio.h>

#include "analysis/job.h"
#include "base/text.h"
#include "model/time_text.h"
#include "top/view/glyphs.h"

enum {
    BANNER_WIDTH = 80,
    TABLE_WIDTH = 120
};

static void print_rule(char character, int width)
{
    while (width-- > 0)
        putchar(character);
    putchar('\n');
}

/* Fills `width` columns, of which the last is always blank. */
static void print_cell(const char *text, int width)
{
    char adapted[JM_LINE_BYTES];
    int filled = width - 1;
    jm_glyphs_adapt(adapted, sizeof adapted, text);
    int length = (int)jm_glyphs_fit(adapted, &filled);
    printf("%.*s%*s ", length, adapted, width - filled, "");
}

/* The script shows the present only, so a stale figure is as missing as one never read. */
static struct jm_quantity spell(double number, bool stale, int width, int decimals,
                                const char *unit)
{
    struct jm_quantity quantity;
    if (stale || isnan(number))
        jm_text_format(quantity.text, sizeof quantity.text, "%*s", width + jm_glyphs_width(unit),
                       "N/A");
    else
        jm_text_format(quantity.text, sizeof quantity.text, "%*.*f%s", width, decimals, number,
                       unit);
    jm_glyphs_adapt(quantity.text, sizeof quantity.text, quantity.text);
    return quantity;
}

static void print_gpu(const struct jm_frame_gpu *gpu)
{
    const double *figures = gpu->figures;
    printf("  GPU %s: %s util, %s mem traffic, %s, %s\n", jm_gpu_label(&gpu->info).text,
           spell(figures[JM_GPU_UTIL], gpu->stale, 3, 0, "%").text,
           spell(figures[JM_GPU_MEM_UTIL], gpu->stale, 3, 0, "%").text,
           spell(figures[JM_GPU_TEMP], gpu->stale, 2, 0, "°C").text,
           spell(figures[JM_GPU_POWER], gpu->stale, 5, 1, "W").text);
}

static void print_fault(const struct jm_alert *alert)
{
    char line[JM_LINE_BYTES];
    jm_text_format(line, sizeof line, "  %s: %s", alert->label, alert->text);
    jm_glyphs_adapt(line, sizeof line, line);
    puts(line);
}

static void print_process(const struct jm_frame_process *process)
{
    const double *figures = process->figures;
    bool scored = process->known && process->tensor.confidence;
    printf("%-8d ", process->pid);
    print_cell(process->known ? process->name : "N/A", 20);
    printf("%-3s %-8s %-6s %-8s %-5s ", jm_gpu_label(&process->gpu->info).text,
           spell(figures[JM_GPU_PROCESS_MEMORY] / (1 << 20), process->gpu->stale, 0, 0, "").text,
           spell(figures[JM_PROCESS_CPU_TIME] * 100, false, 0, 1, "").text,
           scored ? process->tensor.confidence : "N/A",
           spell(process->tensor.score, !scored, 0, 0, "").text);
    print_cell(process->known ? process->command : "(not visible from here)", 30);
    puts(jm_frame_verdict_text(process).text);
}

void jm_print_tensor_tables(const struct jm_frame *frame)
{
    putchar('\n');
    print_rule('=', BANNER_WIDTH);
    printf("GPU TensorCore Monitor - %s\n",
           jm_time_text(&frame->header, frame->position_ms, JM_TIME_SPACED).text);
    print_rule('=', BANNER_WIDTH);
    puts("\nGPU Status:");
    for (size_t i = 0; i < frame->gpus.count; i++)
        print_gpu(&frame->gpus.items[i]);
    for (size_t i = 0; i < frame->alerts.count; i++)
        if (frame->alerts.items[i].level == JM_ALERT_FAULT)
            print_fault(&frame->alerts.items[i]);
    size_t count = 0;
    for (size_t i = 0; i < frame->processes.count; i++)
        count += frame->processes.items[i].gpu != NULL;
    printf("\nRunning GPU Processes (%zu):\n", count);
    printf("%-8s %-20s %-3s %-8s %-6s %-8s %-5s %-30s %s\n", "PID", "Process", "GPU", "GPU Mem",
           "CPU%", "TC Conf", "Score", "Command", "Uses tensor cores");
    print_rule('-', TABLE_WIDTH);
    for (size_t i = 0; i < frame->processes.count; i++)
        if (frame->processes.items[i].gpu)
            print_process(&frame->processes.items[i]);
}
