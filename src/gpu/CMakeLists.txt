# Other programs refer only to vendor.h, so the linker takes none of the worker's code for them.
jobmeter_layer(gpu jm_model)
jobmeter_program(gpu-worker ${JOBMETER_HELPER_DIR} jm_gpu jm_stream ${CMAKE_DL_LIBS})
