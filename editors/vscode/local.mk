vscode_files = editors/vscode/package.json editors/vscode/README.md editors/vscode/extension.js \
	editors/vscode/cost_view.js editors/vscode/pickers.js

EXTRA_DIST += $(vscode_files) editors/vscode/tsconfig.json testsuite/editors
CLEANFILES += cdbx.vsix

vsix: cdbx.vsix

cdbx.vsix: $(vscode_files)
	@test -d $(srcdir)/node_modules || { cd $(srcdir) && npm ci --loglevel=error --ignore-scripts; }
	$(AM_V_GEN)cd $(srcdir)/editors/vscode && ../../node_modules/.bin/vsce package --no-dependencies \
		--allow-missing-repository --skip-license --out "$(abs_builddir)/$@" >/dev/null

.PHONY: vsix
