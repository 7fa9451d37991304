# Builds the jar from the library in $(BUILD). `make java` at the top runs this.

BUILD := $(abspath ../../build)
VERSION := $(shell grep -Po '^project.runnel VERSION \K[0-9.]+' ../../CMakeLists.txt)
JAR := $(BUILD)/dist/runnel-$(VERSION).jar
TOOLS := $(BUILD)/java-tools
SOURCES = $(shell find src tests ../../bench -name '*.java')
MAVEN := mvn --batch-mode --quiet

$(JAR): pom.xml $(shell find src) $(wildcard ../../include/runnel/*.h) $(BUILD)/include/runnel/ops.h \
        $(BUILD)/lib/librunnel.so
	rm -rf $(BUILD)/java
	$(MAVEN) package
	@test -f $@ || { echo "The version in pom.xml is not $(VERSION)." >&2; exit 1; }

# What tests/test_java.py runs the tests with.
JUNIT := $(TOOLS)/junit-platform-console-standalone.jar
$(JUNIT): ARTIFACT := org.junit.platform:junit-platform-console-standalone:1.14.4
FORMATTER := $(TOOLS)/google-java-format-all-deps.jar
$(FORMATTER): ARTIFACT := com.google.googlejavaformat:google-java-format:1.28.0:jar:all-deps
$(JUNIT) $(FORMATTER):
	$(MAVEN) org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy \
	  -Dartifact=$(ARTIFACT) -DoutputDirectory=$(TOOLS) -Dmdep.stripVersion

.PHONY: junit lint format
junit: $(JUNIT)
lint: $(FORMATTER)
	@java -jar $< --dry-run --set-exit-if-changed $(SOURCES)
format: $(FORMATTER)
	@java -jar $< --replace $(SOURCES)
