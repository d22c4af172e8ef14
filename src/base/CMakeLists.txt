jobmeter_layer(base m)
