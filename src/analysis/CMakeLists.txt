jobmeter_layer(analysis jm_gpu jm_sched)
