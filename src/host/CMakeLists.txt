jobmeter_layer(host jm_model)
