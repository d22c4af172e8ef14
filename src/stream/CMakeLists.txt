jobmeter_layer(stream jm_model PkgConfig::JANSSON PkgConfig::ZLIB Threads::Threads)
