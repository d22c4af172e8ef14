jobmeter_layer(monitor jm_sched jm_stream)
