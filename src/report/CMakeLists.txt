jobmeter_layer(report jm_analysis jm_host PkgConfig::JANSSON PkgConfig::SMARTCOLS)
