jobmeter_layer(cli
  jm_analysis
  jm_collect
  jm_formats
  jm_report
  jm_serve
  jm_top
  PkgConfig::SMARTCOLS
)
jobmeter_program(jobmeter bin jm_cli)
