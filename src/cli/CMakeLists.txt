jobmeter_layer(cli jm_export jm_run jm_serve jm_top PkgConfig::SMARTCOLS)
jobmeter_program(jobmeter bin jm_compat)
