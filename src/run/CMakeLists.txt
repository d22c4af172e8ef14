jobmeter_layer(run jm_input jm_launch jm_profile jm_report)
