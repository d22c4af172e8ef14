jobmeter_layer(formats jm_stream jm_analysis)
