jobmeter_layer(export jm_model)
