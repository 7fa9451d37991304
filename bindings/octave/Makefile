# Builds the package from the library in $(BUILD). `make octave` at the top runs this.

BUILD := ../../build
WORK := $(BUILD)/octave
VERSION := $(shell grep -Po '^project.runnel VERSION \K[0-9.]+' ../../CMakeLists.txt)
OCTAVE_MAJOR := $(firstword $(subst ., ,$(shell octave-config -p VERSION)))
LIBRARY := $(BUILD)/lib/librunnel.so
OBJECTS := $(patsubst src/%.cc,$(WORK)/%.o,$(wildcard src/*.cc))

# An oct-file works only with the major version of Octave that it was built for.
$(BUILD)/dist/runnel-octave-$(VERSION).tar.gz: $(WORK)/__runnel__.oct $(LIBRARY) $(wildcard inst/*) \
                                               DESCRIPTION.in INDEX
	rm -rf $(WORK)/runnel
	mkdir -p $(WORK)/runnel $(@D)
	cp -r inst INDEX $(WORK)/runnel
	cp ../../LICENSE $(WORK)/runnel/COPYING
	strip $< -o $(WORK)/runnel/inst/$(<F)
	cmake --install $(BUILD) --component bundle --strip --prefix $(WORK)/runnel/inst
	sed -e 's/@VERSION@/$(VERSION)/' -e "s/@DATE@/$$(date -u +%F)/" -e 's/@OCTAVE@/$(OCTAVE_MAJOR)/' \
	    -e "s/@NEXT_OCTAVE@/$$(($(OCTAVE_MAJOR) + 1))/" DESCRIPTION.in > $(WORK)/runnel/DESCRIPTION
	tar -czf $@ -C $(WORK) --owner=0 --group=0 runnel

# It finds the library beside itself. nodelete: at exit, Octave may free values after it unloads this.
$(WORK)/__runnel__.oct: $(OBJECTS) | $(LIBRARY)
	mkoctfile -o $@ $^ -L$(BUILD)/lib -lrunnel '-Wl,-rpath,\$$ORIGIN,-z,nodelete,--disable-new-dtags'

# Octave 7's headers are not valid C++20.
$(WORK)/%.o: src/%.cc $(wildcard src/*.h)
	@mkdir -p $(@D)
	CXXFLAGS='-std=c++17 -O2 -Wall -Wextra' mkoctfile -c -I../../include -o $@ $<
