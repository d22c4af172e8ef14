jobmeter_layer(gpu jm_stream ${CMAKE_DL_LIBS})
jobmeter_program(gpu-worker ${JOBMETER_HELPER_DIR} jm_gpu)
