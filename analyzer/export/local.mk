EXTRA_DIST += analyzer/export/profile.proto analyzer/export/perfetto/trace.proto
analyzer_built_sources += analyzer/export/profile.pb-c.c analyzer/export/profile.pb-c.h \
	analyzer/export/perfetto/trace.pb-c.c analyzer/export/perfetto/trace.pb-c.h
