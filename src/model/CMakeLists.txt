jobmeter_layer(model jm_base)
