ACLOCAL_AMFLAGS = -I m4
AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/include -I$(srcdir)
AM_CFLAGS = -std=gnu11 -pthread -fvisibility=hidden -Wall -Wextra -Wshadow -Wdouble-promotion \
	-Wno-missing-field-initializers -Wno-psabi -Wno-bitwise-instead-of-logical

bin_PROGRAMS =
pkglib_LTLIBRARIES =
CLEANFILES =
EXTRA_DIST = CONTRIBUTING.md dev docs examples/plugin ops tools/release-check tools/emulate-arm tools/fit_polynomials.py \
	$(call find_sources,bench/*.py bench/*/*.py bench/*/*.c examples/*.py examples/onnx_host.c)

# Files below the source folder that match some patterns. Ops are found this way, so that no list
# names them. `make ONLY="normal bits"` is a quick build with just those ops. A later version of an
# op has a folder of its own, such as normal.v2.
find_sources = $(sort $(patsubst $(srcdir)/%,%,$(wildcard $(addprefix $(srcdir)/,$(1)))))
ONLY = *
op_files = $(call find_sources,$(patsubst %,ops/*/%/$(1),$(ONLY) $(ONLY:=.v*)))

# Objects that automake has no rule for go below objects/, each with its own list of headers.
object_flags = -MMD -MP -c $< -o $@
compile_object = $(AM_V_CC)$(MKDIR_P) $(@D) && $(COMPILE) $(object_flags) -fPIC
-include $(shell find objects -name '*.d' 2>/dev/null)

# Libtool's shell takes as long as compiling a small file, so these objects pass it by, in a list
# that the linker reads. A library is linked anew when its list changes, as it does with ONLY.
objects/%.list: FORCE
	@$(MKDIR_P) $(@D) && echo $($*_objects) $(filter -l% -L%,$($*_la_LIBADD)) >$@.new && \
		if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi
FORCE:

clean-local:
	rm -rf objects

lib_LTLIBRARIES = libsamebits.la
libsamebits_la_SOURCES =
core_sources = $(call find_sources,registry/*.c shape/*.c) $(call op_files,descriptor.c)
libsamebits_objects = $(core_sources:%.c=objects/core/%.o)
EXTRA_DIST += $(call find_sources,registry/*.* shape/*.[ch])
libsamebits_la_LIBADD = $(LTDL_LIBS) -ldl -lm
EXTRA_libsamebits_la_DEPENDENCIES = $(libsamebits_objects) objects/libsamebits.list
libsamebits_la_LDFLAGS = -version-info 1:0:1 -no-undefined -Wl,@objects/libsamebits.list \
	-Wl,--version-script=$(srcdir)/registry/exports.map

objects/core/%.o: %.c
	$(compile_object)
# It holds the version.
objects/core/registry/api.o: configure.ac

# The API, and beside it the lanes and drivers that an op outside the tree is built from.
pkginclude_HEADERS = $(addprefix $(srcdir)/,$(call find_sources,include/samebits/*.h))
kitdir = $(pkgincludedir)
nobase_kit_HEADERS = $(call find_sources,lanes/*.h kernel/*.h kernel/*/*.h cuda/*.cuh cuda/*/*.cuh \
	plugins/*.h plugins/cpu/*.h plugins/cpu/*/*.h) plugins/targets.mk
kit_DATA = plugins/plugin.mk

dist_doc_DATA = CHANGELOG.md LICENSE README.md

# Its paths start from the file itself, so that an install can move.
pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = samebits.pc
EXTRA_DIST += samebits.pc.in
CLEANFILES += samebits.pc
samebits.pc: samebits.pc.in Makefile
	$(AM_V_GEN)sed -e 's|@version[@]|$(VERSION)|' $(foreach folder,prefix bindir libdir includedir, \
		-e "s|@$(folder)[@]|`realpath -ms --relative-to="$(pkgconfigdir)" "$($(folder))/"`|") $< >$@

install-exec-hook:
	rm -f "$(DESTDIR)$(libdir)/libsamebits.la" "$(DESTDIR)$(pkglibdir)"/*.la

uninstall-hook:
	rm -f "$(DESTDIR)$(libdir)"/libsamebits.so* \
		$(patsubst %.la,"$(DESTDIR)$(pkglibdir)/%.so",$(pkglib_LTLIBRARIES))

include plugins/plugins.am
include command/command.am
include adapters/adapters.am
include python/python.am
include tests/tests.am
