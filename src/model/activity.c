#include "model/activity.h"

#include <string.h>

#include "base/array.h"

const struct jm_activity_name jm_activity_names[JM_ACTIVITY_COUNT] = {
    [JM_ACTIVITY_OTHER] = {"other", "other code"},
    [JM_ACTIVITY_DATA] = {"data", "data loading"},
    [JM_ACTIVITY_CHECKPOINT] = {"checkpoint", "checkpoints"},
    [JM_ACTIVITY_LOAD] = {"load", "loading"},
    [JM_ACTIVITY_IMPORT] = {"import", "imports"},
    [JM_ACTIVITY_DOWNLOAD] = {"download", "downloads"},
    [JM_ACTIVITY_COMPILE] = {"compile", "compiling"},
    [JM_ACTIVITY_COLLECTIVE] = {"collective", "other ranks"},
    [JM_ACTIVITY_LOGGING] = {"logging", "logging"},
    [JM_ACTIVITY_SERVING] = {"serving", "no requests"},
    [JM_ACTIVITY_DEBUGGER] = {"debugger", "debugger"},
};

struct marker {
    const char *file;      /* the end of its path; empty for any package */
    const char *functions; /* with a space between two */
    enum jm_activity activity;
    unsigned traits;
};

static const struct marker markers[] = {
    /* Input */
    {"torch/utils/data/dataloader.py", "__next__ _next_data __iter__", JM_ACTIVITY_DATA, 0},
    {"torch/utils/data/dataloader.py", "_get_data _try_get_data", JM_ACTIVITY_DATA,
     JM_WAITS_FOR_WORKERS},
    {"torch/utils/data/dataloader.py", "_get_iterator _shutdown_workers", JM_ACTIVITY_DATA,
     JM_RESTARTS_WORKERS},
    {"torch/utils/data/_utils/fetch.py", "fetch", JM_ACTIVITY_DATA, JM_FETCHES_DATA},
    {"torch/utils/data/_utils/worker.py", "_worker_loop", JM_ACTIVITY_DATA,
     JM_IS_LOADER_WORKER | JM_STARTS_AFRESH},
    {"tensorflow/python/data/ops/iterator_ops.py", "__next__ _next_internal", JM_ACTIVITY_DATA, 0},
    {"datasets/iterable_dataset.py", "__iter__", JM_ACTIVITY_DATA, 0},
    /* Saving and loading */
    {"torch/serialization.py", "save", JM_ACTIVITY_CHECKPOINT, 0},
    {"checkpoint/state_dict_saver.py", "save async_save save_state_dict", JM_ACTIVITY_CHECKPOINT,
     0},
    {"safetensors/torch.py", "save_file save_model", JM_ACTIVITY_CHECKPOINT, 0},
    {"transformers/trainer.py", "_save_checkpoint save_model", JM_ACTIVITY_CHECKPOINT, 0},
    {"transformers/modeling_utils.py", "save_pretrained", JM_ACTIVITY_CHECKPOINT, 0},
    {"trainer/trainer.py", "save_checkpoint", JM_ACTIVITY_CHECKPOINT, 0},
    {"accelerate/accelerator.py", "save_state save_model", JM_ACTIVITY_CHECKPOINT, 0},
    {"deepspeed/runtime/engine.py", "save_checkpoint", JM_ACTIVITY_CHECKPOINT, 0},
    {"checkpoint/checkpoint_manager.py", "save wait_until_finished", JM_ACTIVITY_CHECKPOINT, 0},
    {"torch/serialization.py", "load", JM_ACTIVITY_LOAD, 0},
    {"checkpoint/state_dict_loader.py", "load load_state_dict", JM_ACTIVITY_LOAD, 0},
    {"safetensors/torch.py", "load_file load_model", JM_ACTIVITY_LOAD, 0},
    {"", "from_pretrained _load_from_checkpoint resume_start load_checkpoint", JM_ACTIVITY_LOAD, 0},
    {"checkpoint/checkpoint_manager.py", "restore", JM_ACTIVITY_LOAD, 0},
    /* Start-up */
    {"<frozen importlib._bootstrap>", "_find_and_load", JM_ACTIVITY_IMPORT, 0},
    {"huggingface_hub/file_download.py", "http_get xet_get hf_hub_download", JM_ACTIVITY_DOWNLOAD,
     0},
    {"huggingface_hub/_snapshot_download.py", "snapshot_download", JM_ACTIVITY_DOWNLOAD, 0},
    {"torch/hub.py", "download_url_to_file", JM_ACTIVITY_DOWNLOAD, 0},
    {"torchvision/datasets/utils.py", "download_url", JM_ACTIVITY_DOWNLOAD, 0},
    {"urllib/request.py", "urlretrieve", JM_ACTIVITY_DOWNLOAD, 0},
    {"torch/_dynamo/convert_frame.py", "_compile", JM_ACTIVITY_COMPILE, 0},
    {"torch/_inductor/compile_fx.py", "compile_fx compile_fx_inner", JM_ACTIVITY_COMPILE, 0},
    {"torch/_inductor/async_compile.py", "wait", JM_ACTIVITY_COMPILE, 0},
    {"triton_heuristics.py", "autotune_to_one_config", JM_ACTIVITY_COMPILE, 0},
    {"torch/utils/cpp_extension.py", "_jit_compile", JM_ACTIVITY_COMPILE, 0},
    {"jax/_src/compiler.py", "compile_or_get_cached", JM_ACTIVITY_COMPILE, 0},
    {"triton/compiler/compiler.py", "compile", JM_ACTIVITY_COMPILE, 0},
    /* Waiting for other ranks */
    {"torch/distributed/distributed_c10d.py",
     "all_reduce reduce broadcast barrier monitored_barrier", JM_ACTIVITY_COLLECTIVE,
     JM_IN_COLLECTIVE},
    {"torch/distributed/distributed_c10d.py", "all_gather all_gather_into_tensor all_gather_object",
     JM_ACTIVITY_COLLECTIVE, JM_IN_COLLECTIVE},
    {"torch/distributed/distributed_c10d.py", "reduce_scatter reduce_scatter_tensor all_to_all",
     JM_ACTIVITY_COLLECTIVE, JM_IN_COLLECTIVE},
    {"torch/distributed/distributed_c10d.py", "all_to_all_single gather scatter send recv",
     JM_ACTIVITY_COLLECTIVE, JM_IN_COLLECTIVE},
    {"torch/distributed/distributed_c10d.py",
     "gather_object broadcast_object_list scatter_object_list", JM_ACTIVITY_COLLECTIVE,
     JM_IN_COLLECTIVE},
    {"torch/distributed/distributed_c10d.py", "init_process_group new_group destroy_process_group",
     JM_ACTIVITY_COLLECTIVE, JM_IN_COLLECTIVE},
    {"torch/distributed/utils.py", "_sync_params_and_buffers _verify_param_shape_across_processes",
     JM_ACTIVITY_COLLECTIVE, JM_IN_COLLECTIVE},
    {"torch/nn/parallel/distributed.py", "_distributed_broadcast_coalesced", JM_ACTIVITY_COLLECTIVE,
     JM_IN_COLLECTIVE},
    {"torch/autograd/graph.py", "_engine_run_backward", JM_ACTIVITY_OTHER, JM_IN_BACKWARD},
    {"torch/autograd/__init__.py", "backward", JM_ACTIVITY_OTHER, JM_IN_BACKWARD},
    /* Logging */
    {"tensorboard/writer.py", "add_scalar add_scalars add_histogram add_image flush",
     JM_ACTIVITY_LOGGING, 0},
    {"wandb/sdk/wandb_run.py", "log finish", JM_ACTIVITY_LOGGING, 0},
    {"wandb/sdk/wandb_init.py", "init", JM_ACTIVITY_LOGGING, 0},
    {"mlflow/tracking/fluent.py", "log_metric log_metrics log_artifact", JM_ACTIVITY_LOGGING, 0},
    /* Servers, and people */
    {"asyncio/runners.py", "run", JM_ACTIVITY_SERVING, 0},
    {"asyncio/base_events.py", "run_forever", JM_ACTIVITY_SERVING, 0},
    {"socketserver.py", "serve_forever", JM_ACTIVITY_SERVING, 0},
    {"grpc/_server.py", "wait_for_termination", JM_ACTIVITY_SERVING, 0},
    {"asyncio/events.py", "_run", JM_ACTIVITY_OTHER, JM_HANDLES_REQUEST},
    {"socketserver.py", "process_request", JM_ACTIVITY_OTHER, JM_HANDLES_REQUEST},
    {"pdb.py", "interaction", JM_ACTIVITY_DEBUGGER, 0},
    {"pydevd.py", "do_wait_suspend", JM_ACTIVITY_DEBUGGER, 0},
    /* Other processes and threads */
    {"multiprocessing/process.py", "_bootstrap", JM_ACTIVITY_OTHER, JM_STARTS_AFRESH},
    {"torch/distributed/run.py", "main run", JM_ACTIVITY_OTHER, JM_IS_LAUNCHER},
    {"torch/distributed/launcher/api.py", "launch_agent", JM_ACTIVITY_OTHER, JM_IS_LAUNCHER},
    {"torch/multiprocessing/spawn.py", "join", JM_ACTIVITY_OTHER, JM_IS_LAUNCHER},
    {"accelerate/commands/launch.py", "launch_command", JM_ACTIVITY_OTHER, JM_IS_LAUNCHER},
    {"multiprocessing/resource_tracker.py", "main", JM_ACTIVITY_OTHER, JM_IS_LAUNCHER},
    {"multiprocessing/forkserver.py", "main", JM_ACTIVITY_OTHER, JM_IS_LAUNCHER},
    {"multiprocessing/pool.py", "wait get next", JM_ACTIVITY_OTHER, JM_WAITS_FOR_POOL},
    {"threading.py", "join _shutdown", JM_ACTIVITY_OTHER, JM_WAITS_FOR_THREAD},
    {"concurrent/futures/_base.py", "result wait as_completed", JM_ACTIVITY_OTHER,
     JM_WAITS_FOR_THREAD},
};

static bool path_ends_with(const char *path, const char *end)
{
    size_t length = strlen(path), end_length = strlen(end);
    if (length < end_length || strcmp(path + length - end_length, end) != 0)
        return false;
    return length == end_length || path[length - end_length - 1] == '/';
}

static bool has_word(const char *words, const char *word)
{
    size_t length = strlen(word);
    for (const char *at = words; *at; at += *at == ' ') {
        size_t span = strcspn(at, " ");
        if (span == length && memcmp(at, word, length) == 0)
            return true;
        at += span;
    }
    return false;
}

static bool is_installed_script(const char *file)
{
    const char *folder = strstr(file, "/bin/");
    return folder && !strpbrk(folder + strlen("/bin/"), "./");
}

static enum jm_code_origin origin_of(const char *file)
{
    if (strcmp(file, "<string>") == 0 || strcmp(file, "<stdin>") == 0)
        return JM_CODE_COMMAND_LINE;
    if (strstr(file, "/site-packages/") || strstr(file, "/dist-packages/"))
        return JM_CODE_PACKAGE;
    bool is_generated = file[0] == '<' || strstr(file, "/torchinductor_");
    if (is_generated || strstr(file, "/lib/python3") || strstr(file, "/lib64/python3") ||
        is_installed_script(file))
        return JM_CODE_STANDARD;
    return JM_CODE_USER;
}

struct jm_code_meaning jm_code_meaning(const struct jm_code *code)
{
    struct jm_code_meaning meaning = {.origin = origin_of(code->file)};
    for (size_t i = 0; i < JM_COUNT_OF(markers); i++) {
        const struct marker *marker = &markers[i];
        bool file_matches = *marker->file ? path_ends_with(code->file, marker->file)
                                          : meaning.origin == JM_CODE_PACKAGE;
        /* A user's own trainer/trainer.py is still the place to look, and so keeps its origin. */
        if (file_matches && has_word(marker->functions, code->function)) {
            meaning.activity = marker->activity;
            meaning.traits = marker->traits;
            break;
        }
    }
    return meaning;
}
