jobmeter_layer(host jm_model jm_sched)
