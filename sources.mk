# The files of each layer, in alphabetical order.

common_sources = \
	common/array.h \
	common/buffer.c \
	common/buffer.h \
	common/clock.c \
	common/clock.h \
	common/cursor.h \
	common/error.c \
	common/error.h \
	common/file.c \
	common/file.h \
	common/format/coding.h \
	common/format/columns.h \
	common/format/columns_source.c \
	common/format/columns_writer.c \
	common/format/control.h \
	common/format/events.c \
	common/format/events.h \
	common/format/events_source.c \
	common/format/experiment.c \
	common/format/experiment.h \
	common/format/mpi.h \
	common/format/reader.c \
	common/format/reader.h \
	common/format/records.c \
	common/format/records.def \
	common/format/records.h \
	common/format/records/kernel.def \
	common/format/records/mpi.def \
	common/format/records/spans.def \
	common/format/records/structure.def \
	common/format/records/threads.def \
	common/format/records/tracing.def \
	common/format/source.h \
	common/format/stack_table.c \
	common/format/stack_table.h \
	common/format/stream.c \
	common/format/stream.h \
	common/format/system.h \
	common/log.c \
	common/log.h \
	common/macros.h \
	common/memory.c \
	common/memory.h \
	common/registry.h \
	common/suggestion.c \
	common/suggestion.h \
	common/symbols/addresses.c \
	common/symbols/addresses.h \
	common/symbols/cache.c \
	common/symbols/cache.h \
	common/symbols/completion.c \
	common/symbols/debug_files.c \
	common/symbols/demangle.c \
	common/symbols/demangle.h \
	common/symbols/dies.c \
	common/symbols/disassemble.h \
	common/symbols/disassemble_x86_64.c \
	common/symbols/eh_frame.c \
	common/symbols/elf_file.c \
	common/symbols/entries.c \
	common/symbols/function_places.c \
	common/symbols/internal.h \
	common/symbols/intervals.c \
	common/symbols/intervals.h \
	common/symbols/line_places.c \
	common/symbols/lines.c \
	common/symbols/matching.c \
	common/symbols/name_index.c \
	common/symbols/names.h \
	common/symbols/pool.c \
	common/symbols/prologue.c \
	common/symbols/scopes.c \
	common/symbols/source.c \
	common/symbols/source.h \
	common/symbols/stubs_x86_64.c \
	common/symbols/symbol_table.c \
	common/symbols/symbols.c \
	common/symbols/symbols.h \
	common/symbols/units.c \
	common/table.c \
	common/table.h \
	common/text.c \
	common/text.h \
	common/units.c \
	common/units.h \
	common/unwind/expression.c \
	common/unwind/frame.c \
	common/unwind/frame.h \
	common/unwind/object.c \
	common/unwind/reader.c \
	common/unwind/reader.h \
	common/unwind/registers_x86_64.c \
	common/unwind/registers_x86_64.h \
	common/unwind/row.c \
	common/unwind/row.h \
	common/unwind/rules.c \
	common/unwind/rules.h \
	common/unwind/tables.c \
	common/unwind/tables.h \
	common/unwind/unwind.c \
	common/unwind/unwind.h

unwind_sources = \
	common/unwind/expression.c \
	common/unwind/frame.c \
	common/unwind/frame.h \
	common/unwind/object.c \
	common/unwind/reader.c \
	common/unwind/reader.h \
	common/unwind/registers_x86_64.c \
	common/unwind/registers_x86_64.h \
	common/unwind/row.c \
	common/unwind/row.h \
	common/unwind/rules.c \
	common/unwind/rules.h \
	common/unwind/tables.c \
	common/unwind/tables.h \
	common/unwind/unwind.c \
	common/unwind/unwind.h

target_sources = \
	libcollector/api.c \
	libcollector/api.h \
	libcollector/binding.c \
	libcollector/binding.h \
	libcollector/bounds.c \
	libcollector/bounds.h \
	libcollector/deadlock.h \
	libcollector/environment.c \
	libcollector/environment.h \
	libcollector/extension.c \
	libcollector/extension.h \
	libcollector/guard.c \
	libcollector/guard.h \
	libcollector/heap.c \
	libcollector/image.c \
	libcollector/image.h \
	libcollector/library.c \
	libcollector/library.h \
	libcollector/locks.c \
	libcollector/machine_x86_64.h \
	libcollector/mappings.c \
	libcollector/marks.c \
	libcollector/marks.h \
	libcollector/objects.c \
	libcollector/objects.h \
	libcollector/proc.c \
	libcollector/proc.h \
	libcollector/programs.c \
	libcollector/region.c \
	libcollector/region.h \
	libcollector/sampler.c \
	libcollector/sampler.h \
	libcollector/session.c \
	libcollector/session.h \
	libcollector/signals.c \
	libcollector/signals.h \
	libcollector/slots.c \
	libcollector/slots.h \
	libcollector/stack.c \
	libcollector/stack.h \
	libcollector/thread.c \
	libcollector/thread.h \
	libcollector/timer.c \
	libcollector/timer.h \
	libcollector/trie.c \
	libcollector/trie.h \
	libcollector/triggers.c \
	libcollector/triggers.h \
	libcollector/wait.c \
	libcollector/wait.h \
	libcollector/wrapped.h

debugger_sources = \
	debugger/call.h \
	debugger/debugger.h \
	debugger/events/breakpoint.h \
	debugger/events/handler.h \
	debugger/events/return_watch.h \
	debugger/loop.h \
	debugger/observer.h \
	debugger/process/launch.h \
	debugger/process/mappings.h \
	debugger/process/module.h \
	debugger/process/process.h \
	debugger/process/registers_x86_64.h \
	debugger/process/thread.h \
	debugger/values/expression.h \
	debugger/values/format.h \
	debugger/values/frame.h \
	debugger/values/scope.h \
	debugger/values/value.h

collector_sources = \
	collector/kernel/cpus.c \
	collector/kernel/cpus.h \
	collector/kernel/event.c \
	collector/kernel/event.h \
	collector/kernel/record.c \
	collector/kernel/record.h \
	collector/kernel/registers_x86_64.h \
	collector/kernel/ring.c \
	collector/kernel/ring.h \
	collector/kernel/rings.c \
	collector/kernel/rings.h \
	collector/kernel/tracefs.c \
	collector/kernel/tracefs.h \
	collector/kernel/values.c \
	collector/kernel/values.h \
	collector/notifier.c \
	collector/notifier.h \
	collector/recorder.h \
	collector/recording.h \
	collector/settings.c \
	collector/settings.h \
	collector/settings_events.c \
	collector/settings_flags.c \
	collector/settings_parser.h

analyzer_sources = \
	analyzer/export/export.h \
	analyzer/export/perfetto/ftrace.c \
	analyzer/export/perfetto/ftrace.h \
	analyzer/export/perfetto/writer.c \
	analyzer/export/perfetto/writer.h \
	analyzer/model/analysis.h \
	analyzer/model/catalog.h \
	analyzer/model/event.h \
	analyzer/model/metric.h \
	analyzer/model/profile.h \
	analyzer/model/selection.h \
	analyzer/model/spans.h \
	analyzer/model/stacks.h \
	analyzer/reports/report.h \
	analyzer/reports/sheet.h \
	analyzer/reports/view.h

shell_sources = \
	commands/shell/builtins.c \
	commands/shell/command.h \
	commands/shell/completion.c \
	commands/shell/editor.c \
	commands/shell/editor.h \
	commands/shell/help.c \
	commands/shell/input.c \
	commands/shell/input.h \
	commands/shell/options.c \
	commands/shell/options.h \
	commands/shell/script.c \
	commands/shell/shell.c \
	commands/shell/shell.h \
	commands/shell/state.h \
	commands/shell/syntax.c \
	commands/shell/syntax.h \
	commands/shell/terminal.c \
	commands/shell/terminal.h \
	commands/shell/words.c \
	commands/shell/words.h

dbx_sources = \
	commands/dbx/session.h \
	commands/dbx/show.h \
	commands/dbx/visit.h

print_sources = \
	commands/print/print.h

trace_sources =

unit_sources = \
	testsuite/unit/main.c \
	testsuite/unit/test_common.c \
	testsuite/unit/test_format.c \
	testsuite/unit/test_symbols.c \
	testsuite/unit/test_unwind.c \
	testsuite/unit/unit.h

manual_pages =
