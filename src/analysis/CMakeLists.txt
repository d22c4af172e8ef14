jobmeter_layer(analysis jm_sched)
