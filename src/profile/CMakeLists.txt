jobmeter_layer(profile jm_monitor)
