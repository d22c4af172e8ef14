jobmeter_layer(profile jm_analysis jm_monitor)
