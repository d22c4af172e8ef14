jobmeter_layer(input jm_analysis jm_stream)
