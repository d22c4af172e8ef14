jobmeter_layer(analysis jm_model)
