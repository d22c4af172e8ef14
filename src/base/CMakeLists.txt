jobmeter_layer(base m Threads::Threads)
