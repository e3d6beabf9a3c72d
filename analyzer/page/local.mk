# Generated sources are added with: analyzer_built_sources += FILE
