jobmeter_layer(sched jm_host)
