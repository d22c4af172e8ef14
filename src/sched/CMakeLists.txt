jobmeter_layer(sched jm_host jm_monitor)
