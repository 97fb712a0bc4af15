ACLOCAL_AMFLAGS = -I build-aux/m4
AM_CPPFLAGS = -I$(top_srcdir) -include config.h -DOP_EVENTS_DIR='"$(pkgdatadir)/events"' \
	-DOP_PAGE_DIR='"$(top_srcdir)/pp/view/page/assets"' $(BASE_CFLAGS) $(CMOCKA_CFLAGS) \
	$(BPF_CFLAGS)
# The typed containers see one pointer as both void * and T *.
AM_CFLAGS = -std=gnu11 -pthread -fno-strict-aliasing -Wall -Wextra -Wshadow -Wformat=2 \
	-Wmissing-prototypes -Wvla $(WERROR)
ARFLAGS = cr

bin_PROGRAMS =
noinst_LIBRARIES = libutil.a libop.a libdaemon.a libpp.a

collector_libraries = libdaemon.a libop.a libutil.a $(COLLECTOR_LIBS) -liberty
report_libraries = libpp.a libop.a libutil.a $(OPCODES_LIBS) $(BASE_LIBS) -liberty -lm

include libutil/build.am
include libop/build.am
include daemon/build.am
include pp/build.am
include doc/man/build.am
include packaging/build.am
include tests/build.am
include tests/fuzz/build.am

pkgconfigdir = $(libdir)/pkgconfig

# The whole tree is installed, so that adding a CPU touches only events/.
install-data-local: install-packaging
	cd $(srcdir) && find events -type f | while read -r file; do \
		$(MKDIR_P) "$(DESTDIR)$(pkgdatadir)/$${file%/*}" && \
		$(INSTALL_DATA) "$$file" "$(DESTDIR)$(pkgdatadir)/$$file" || exit; \
	done
	$(MKDIR_P) "$(DESTDIR)$(pkgconfigdir)"
	sed -e 's|[@]libdir@|$(libdir)|' -e 's|[@]includedir@|$(includedir)|' \
		$(srcdir)/libop/agent/opagent.pc.in >"$(DESTDIR)$(pkgconfigdir)/opagent.pc"

uninstall-local: uninstall-packaging
	rm -f "$(DESTDIR)$(pkgconfigdir)/opagent.pc"
	rm -rf "$(DESTDIR)$(pkgdatadir)/events"

distclean-local:
	test ! -L events || rm events

dist_doc_DATA = \
	README \
	doc/always-on.md \
	doc/architecture.md \
	doc/call-stacks.md \
	doc/comparing.md \
	doc/concepts.md \
	doc/contributing.md \
	doc/events.md \
	doc/fleet.md \
	doc/formats.md \
	doc/installing.md \
	doc/languages.md \
	doc/migrating.md \
	doc/names.md \
	doc/page.png \
	doc/performance.md \
	doc/recording.md \
	doc/reports.md \
	doc/security.md \
	doc/session-format.md \
	doc/sharing.md \
	doc/troubleshooting.md \
	doc/tutorial.md \
	doc/wall-time.md

EXTRA_DIST = $(page_files) $(bpf_sources) $(bpf_headers) .eslintrc.json dev tests/bench tests/cli tests/lint tests/workloads \
	.clang-format .clang-tidy .flake8 doc/layers.txt doc/man packaging tests/fuzz/run tests/fuzz/seeds.py \
	tests/demo tests/tools/script_layout.py \
	tests/guest tests/sessions tests/stacks libop/agent/opagent.map libop/agent/opagent.pc.in libop/agent/COPYING

# Not in EXTRA_DIST, which would find the build tree's symlink first.
dist-hook:
	cp -R $(srcdir)/events $(distdir)/events
