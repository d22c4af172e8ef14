jobmeter_layer(collect jm_host jm_stream)
