ACLOCAL_AMFLAGS = -I build-aux/m4
AM_CPPFLAGS = -I$(top_srcdir) -include config.h -DOP_EVENTS_DIR='"$(pkgdatadir)/events"' \
	$(BASE_CFLAGS) $(CMOCKA_CFLAGS)
# The typed containers see one pointer as both void * and T *.
AM_CFLAGS = -std=gnu11 -pthread -fno-strict-aliasing -Wall -Wextra -Wshadow -Wformat=2 \
	-Wmissing-prototypes -Wvla $(WERROR)
ARFLAGS = cr

bin_PROGRAMS = opcontrol operf opreport oprofiled
noinst_LIBRARIES = libutil.a libop.a libdaemon.a libpp.a

collector_libraries = libdaemon.a libop.a libutil.a $(COLLECTOR_LIBS)
report_libraries = libpp.a libop.a libutil.a $(BASE_LIBS) -liberty

opcontrol_SOURCES = daemon/cmd/opcontrol.c
opcontrol_LDADD = $(collector_libraries)
operf_SOURCES = daemon/cmd/operf.c
operf_LDADD = $(collector_libraries)
oprofiled_SOURCES = daemon/cmd/oprofiled.c
oprofiled_LDADD = $(collector_libraries)
opreport_SOURCES = pp/cmd/opreport.c
opreport_LDADD = $(report_libraries)

opcontrol_LDFLAGS = $(COLLECTOR_LDFLAGS)
operf_LDFLAGS = $(COLLECTOR_LDFLAGS)
oprofiled_LDFLAGS = $(COLLECTOR_LDFLAGS)

lib_LTLIBRARIES = libopagent.la
libopagent_la_SOURCES = libop/agent/opagent.c libop/agent/jitdump_format.h
libopagent_la_LDFLAGS = -version-info 1:0:0 -Wl,--version-script=$(srcdir)/libop/agent/opagent.map
include_HEADERS = libop/agent/opagent.h

pkgconfigdir = $(libdir)/pkgconfig

libutil_a_SOURCES = \
	libutil/buffer.c libutil/buffer.h \
	libutil/command_line.c libutil/command_line.h \
	libutil/cursor.h \
	libutil/error.c libutil/error.h \
	libutil/file.c libutil/file.h \
	libutil/hash.c libutil/hash.h \
	libutil/log.c libutil/log.h \
	libutil/memory.c libutil/memory.h \
	libutil/private_file.c libutil/private_file.h \
	libutil/string_pool.c libutil/string_pool.h \
	libutil/table.c libutil/table.h \
	libutil/text.c libutil/text.h \
	libutil/units.c libutil/units.h \
	libutil/vector.h \
	libutil/worker.c libutil/worker.h

libop_a_SOURCES = \
	libop/event/catalogue.c libop/event/catalogue.h \
	libop/event/cpu.c libop/event/cpu.h \
	libop/event/event.c libop/event/event.h \
	libop/event/spec.c libop/event/spec.h \
	libop/image/debug_file.c libop/image/debug_file.h \
	libop/image/debug_info.c libop/image/debug_info.h \
	libop/image/demangle.c libop/image/demangle.h \
	libop/image/eh_frame.c libop/image/eh_frame.h \
	libop/image/elf_file.c libop/image/elf_file.h \
	libop/image/elf_symbols.c libop/image/elf_symbols.h \
	libop/image/image.c libop/image/image.h \
	libop/image/jit_code.c libop/image/jit_code.h \
	libop/image/jitdump.c \
	libop/image/kallsyms.c libop/image/kallsyms.h \
	libop/image/module.c libop/image/module.h \
	libop/image/plt.c libop/image/plt.h \
	libop/image/symtab.c libop/image/symtab.h \
	libop/image/unpack.c libop/image/unpack.h \
	libop/image/vmlinux.c libop/image/vmlinux.h \
	libop/session/block.c libop/session/block.h \
	libop/session/diagnosis.c libop/session/diagnosis.h \
	libop/session/directory.c libop/session/directory.h \
	libop/session/entries.c libop/session/entries.h \
	libop/session/image_store.c libop/session/image_store.h \
	libop/session/image_sweep.c libop/session/image_sweep.h \
	libop/session/jit_store.c libop/session/jit_store.h \
	libop/session/manifest.c libop/session/manifest.h \
	libop/session/run.c libop/session/run.h \
	libop/session/segment.c libop/session/segment.h \
	libop/session/segment_files.h \
	libop/session/segment_writer.c libop/session/segment_writer.h \
	libop/session/window.c libop/session/window.h \
	libop/session/writer.c libop/session/writer.h \
	libop/unwind/cfi.c libop/unwind/cfi.h \
	libop/unwind/expression.c \
	libop/unwind/state.h \
	libop/unwind/step.c libop/unwind/step.h \
	libop/unwind/table.c libop/unwind/table.h

libdaemon_a_SOURCES = \
	daemon/aggregator.c daemon/aggregator.h \
	daemon/collector.c daemon/collector.h \
	daemon/contexts.c daemon/contexts.h \
	daemon/images/image_table.c daemon/images/image_table.h \
	daemon/images/jit_files.c daemon/images/jit_files.h \
	daemon/images/keep_file.c daemon/images/keep_file.h \
	daemon/images/keeper.c daemon/images/keeper.h \
	daemon/images/live_image.c daemon/images/live_image.h \
	daemon/images/locate.c daemon/images/locate.h \
	daemon/images/runtimes.c daemon/images/runtimes.h \
	daemon/kernel/bpf.c daemon/kernel/bpf.h \
	daemon/kernel/kernel_code.c daemon/kernel/kernel_code.h \
	daemon/kernel/modules.c daemon/kernel/modules.h \
	daemon/kernel/text.c daemon/kernel/text.h \
	daemon/kernel/uevents.c daemon/kernel/uevents.h \
	daemon/notices.c daemon/notices.h \
	daemon/opcontrol/actions.c daemon/opcontrol/actions.h \
	daemon/opcontrol/daemonrc.c daemon/opcontrol/daemonrc.h \
	daemon/opcontrol/setup.c daemon/opcontrol/setup.h \
	daemon/operf/child.c daemon/operf/child.h \
	daemon/operf/coverage.c daemon/operf/coverage.h \
	daemon/operf/recording.c daemon/operf/recording.h \
	daemon/operf/status_line.c daemon/operf/status_line.h \
	daemon/perf/merge.c daemon/perf/merge.h \
	daemon/perf/plan.c daemon/perf/plan.h \
	daemon/perf/record.c daemon/perf/record.h \
	daemon/perf/refusal.c daemon/perf/refusal.h \
	daemon/perf/ring.c daemon/perf/ring.h \
	daemon/perf/ring_set.c daemon/perf/ring_set.h \
	daemon/perf/sampler.c daemon/perf/sampler.h \
	daemon/recorder.c daemon/recorder.h \
	daemon/service/control.c daemon/service/control.h \
	daemon/service/service.c daemon/service/service.h \
	daemon/settings.c daemon/settings.h \
	daemon/signals.c daemon/signals.h \
	daemon/stacks/tables.c daemon/stacks/tables.h \
	daemon/stacks/walker.c daemon/stacks/walker.h \
	daemon/tasks/address_space.c daemon/tasks/address_space.h \
	daemon/tasks/cgroups.c daemon/tasks/cgroups.h \
	daemon/tasks/proc.c daemon/tasks/proc.h \
	daemon/tasks/scan.c daemon/tasks/scan.h \
	daemon/tasks/tasks.c daemon/tasks/tasks.h

libpp_a_SOURCES = \
	pp/call_tree.c pp/call_tree.h \
	pp/columns.c pp/columns.h \
	pp/idle.c pp/idle.h \
	pp/names/debuginfod.c pp/names/debuginfod.h \
	pp/names/file.c \
	pp/names/finder.c pp/names/finder.h \
	pp/names/kernel.c \
	pp/names/module.c \
	pp/names/source.c pp/names/source.h \
	pp/nothing.c pp/nothing.h \
	pp/profile.c pp/profile.h \
	pp/query.c pp/query.h \
	pp/report.c pp/report.h \
	pp/resolve.c pp/resolve.h \
	pp/rows.c pp/rows.h \
	pp/select.c pp/select.h \
	pp/sessions.c pp/sessions.h \
	pp/spec.c pp/spec.h \
	pp/symbol_filter.c pp/symbol_filter.h \
	pp/view/call_graph.c \
	pp/view/folded.c \
	pp/view/inclusive.c \
	pp/view/layout.c pp/view/layout.h \
	pp/view/stats.c \
	pp/view/summary.c \
	pp/view/symbol_table.c pp/view/symbol_table.h \
	pp/view/symbols.c \
	pp/view/view.h

# The whole tree is installed, so that adding a CPU touches only events/.
install-data-local:
	cd $(srcdir) && find events -type f | while read -r file; do \
		$(MKDIR_P) "$(DESTDIR)$(pkgdatadir)/$${file%/*}" && \
		$(INSTALL_DATA) "$$file" "$(DESTDIR)$(pkgdatadir)/$$file" || exit; \
	done
	$(MKDIR_P) "$(DESTDIR)$(pkgconfigdir)"
	sed -e 's|[@]libdir@|$(libdir)|' -e 's|[@]includedir@|$(includedir)|' \
		$(srcdir)/libop/agent/opagent.pc.in >"$(DESTDIR)$(pkgconfigdir)/opagent.pc"

uninstall-local:
	rm -f "$(DESTDIR)$(pkgconfigdir)/opagent.pc"
	rm -rf "$(DESTDIR)$(pkgdatadir)/events"

distclean-local:
	test ! -L events || rm events

dist_doc_DATA = \
	README \
	doc/architecture.md \
	doc/call-stacks.md \
	doc/contributing.md \
	doc/events.md \
	doc/from-oprofile.md \
	doc/names.md \
	doc/performance.md \
	doc/recording.md \
	doc/reports.md \
	doc/session-format.md

EXTRA_DIST = dev tests/bench tests/cli tests/workloads .clang-format .clang-tidy .flake8 \
	tests/guest tests/sessions libop/agent/opagent.map libop/agent/opagent.pc.in libop/agent/COPYING

check_PROGRAMS = tests/tools/list-symbols tests/tools/symbolize
if HAVE_CMOCKA
check_PROGRAMS += tests/unit/unit-tests
endif

tests_tools_list_symbols_SOURCES = tests/tools/list_symbols.c
tests_tools_list_symbols_LDADD = $(report_libraries)
tests_tools_symbolize_SOURCES = tests/tools/symbolize.c
tests_tools_symbolize_LDADD = $(report_libraries)

tests_unit_unit_tests_CPPFLAGS = $(AM_CPPFLAGS) -DOP_SOURCE_DIR='"$(abs_top_srcdir)"'
tests_unit_unit_tests_LDADD = libdaemon.a $(report_libraries) $(CMOCKA_LIBS)
tests_unit_unit_tests_SOURCES = \
	tests/unit/aggregator_test.c \
	tests/unit/event_test.c \
	tests/unit/jit_test.c \
	tests/unit/main.c \
	tests/unit/module_test.c \
	tests/unit/pipeline.c tests/unit/pipeline.h \
	tests/unit/report_test.c \
	tests/unit/ring_test.c \
	tests/unit/session_test.c \
	tests/unit/symtab_test.c \
	tests/unit/unit.h \
	tests/unit/unwind_test.c \
	tests/unit/util_test.c

check-local: $(check_PROGRAMS)
if HAVE_CMOCKA
	tests/unit/unit-tests
else
	@echo "SKIPPED: the unit tests, because configure found no cmocka"
endif
	OPSCOPE_BUILD=$(abs_builddir) PYTHONDONTWRITEBYTECODE=1 \
		$(PYTEST) -q -rs -p no:cacheprovider $(srcdir)/tests/cli $(PYTEST_ARGS)

# Not in EXTRA_DIST, which would find the build tree's symlink first.
dist-hook:
	cp -R $(srcdir)/events $(distdir)/events
