jobmeter_layer(stacks jm_host)
jobmeter_program(stack-worker ${JOBMETER_HELPER_DIR} jm_stacks jm_stream)
