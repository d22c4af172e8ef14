jobmeter_layer(compat jm_cli)
