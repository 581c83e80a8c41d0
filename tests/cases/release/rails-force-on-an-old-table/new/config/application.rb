config.load_defaults 8.0
