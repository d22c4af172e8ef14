jobmeter_layer(launch jm_monitor)
