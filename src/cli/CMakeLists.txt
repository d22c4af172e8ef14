jobmeter_layer(cli
  jm_analysis
  jm_collect
  jm_formats
  PkgConfig::SMARTCOLS
)
jobmeter_program(jobmeter bin jm_cli)
