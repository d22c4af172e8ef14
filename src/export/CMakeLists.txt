jobmeter_layer(export jm_input)
