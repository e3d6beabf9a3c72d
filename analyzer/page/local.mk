# The page's markup, style and script become three C strings. The scripts share one scope; main.js
# starts the page, so it comes last.
page_styles = analyzer/page/style/theme.css analyzer/page/style/layout.css \
	analyzer/page/style/timeline.css analyzer/page/style/grid.css analyzer/page/style/report.css \
	analyzer/page/style/narrow.css
page_scripts = analyzer/page/script/dom.js analyzer/page/script/format.js \
	analyzer/page/script/memo.js analyzer/page/script/data.js analyzer/page/script/calls.js \
	analyzer/page/script/costs.js analyzer/page/script/owners.js analyzer/page/script/heap.js \
	analyzer/page/script/comparison.js analyzer/page/script/state.js \
	analyzer/page/script/address.js analyzer/page/script/exploration.js \
	analyzer/page/script/grid.js analyzer/page/script/columns.js analyzer/page/script/painter.js \
	analyzer/page/script/axis.js analyzer/page/script/lanes.js \
	analyzer/page/script/owner_lanes.js analyzer/page/script/kernel_lanes.js \
	analyzer/page/script/lane_list.js analyzer/page/script/timeline.js \
	analyzer/page/script/search.js analyzer/page/script/function_bar.js \
	analyzer/page/script/tree_shapes.js analyzer/page/script/tree_view.js \
	analyzer/page/script/function_view.js analyzer/page/script/flame_view.js \
	analyzer/page/script/chart_view.js analyzer/page/script/code_view.js \
	analyzer/page/script/process_view.js analyzer/page/script/row_detail.js \
	analyzer/page/script/report_view.js analyzer/page/script/advice_view.js \
	analyzer/page/script/main.js
page_assets = analyzer/page/body.html $(page_styles) $(page_scripts)

EXTRA_DIST += testsuite/page $(page_assets) package.json package-lock.json eslint.config.mjs tsconfig.json
analyzer_built_sources += analyzer/page/assets.c

analyzer/page/assets.c: $(page_assets)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && { \
		$(EMBED) page_body $(srcdir)/analyzer/page/body.html && \
		$(EMBED) page_style $(page_styles:%=$(srcdir)/%) && \
		$(EMBED) page_script $(page_scripts:%=$(srcdir)/%); } > $@.part && mv $@.part $@
