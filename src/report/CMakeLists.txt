jobmeter_layer(report jm_analysis PkgConfig::JANSSON PkgConfig::SMARTCOLS)
