jobmeter_layer(monitor jm_gpu jm_sched jm_stream)
