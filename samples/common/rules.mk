# The rules that the samples share. A sample's Makefile sets these, includes this file, and adds a `run` target:
#
#   NAME           the prefix of the generated code
#   MODEL          the model (default: NAME.gdl)
#   MAIN           the program (default: main.c)
#   SOURCES        the C files that go with it and common/sample.c
#   PROGRAMS       one build of the model each (default: NAME)
#   PROGRAM_FLAGS  gradc's options for the program PROGRAM
#
# GRADC, GRADCFLAGS, CC, CFLAGS, LDFLAGS and OUT are the user's to set.

GRADC ?= ../../build/gradc
CFLAGS ?= -O2
OUT = build
FASHION_MNIST ?= /usr/share/datasets/fashion-mnist
HUB = $(or $(HF_ENDPOINT),https://huggingface.co)
DOWNLOADS ?= ../common/build
RESNET18 ?= $(DOWNLOADS)/timm/resnet18.a1_in1k/model.safetensors

MODEL ?= $(NAME).gdl
MAIN ?= main.c
PROGRAMS ?= $(NAME)

HOST_SOURCES = $(MAIN) ../common/sample.c $(SOURCES)
COMPILE = $(CC) -std=c11 -Wall -Wextra -Wpedantic $(CFLAGS)
GENERATE = $(GRADC) $(MODEL) $($*_FLAGS) $(GRADCFLAGS)

.PHONY: all run clean always
.SECONDARY:

all: $(PROGRAMS:%=$(OUT)/%)

$(PROGRAMS:%=$(OUT)/%): $(OUT)/%: $(OUT)/%.gen/$(NAME).o $(HOST_SOURCES) $(wildcard *.h ../common/*.h)
	$(COMPILE) -I$(<D) -I../common $(LDFLAGS) -o $@ $(HOST_SOURCES) $< $(LDLIBS) -lm -pthread

$(OUT)/%.gen/$(NAME).o: $(OUT)/%.gen/$(NAME).c
	$(COMPILE) -c -o $@ $<

# The header goes beside the source, and so does a depfile that lists the model's imports.
$(OUT)/%.gen/$(NAME).c: $(MODEL) $(OUT)/%.gen/commands $(wildcard $(GRADC))
	$(GENERATE) -o $@ -MD -MP

# Rewritten only when an option changes, which then rebuilds the model.
$(OUT)/%.gen/commands: always
	@mkdir -p $(@D)
	@printf '%s\n' $(GENERATE) $(COMPILE) $(LDFLAGS) >$@.new
	@if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi

# DOWNLOADS/OWNER/REPOSITORY/FILE is that published file. An interrupted download never takes its name.
$(DOWNLOADS)/%:
	curl --fail --location --progress-bar --create-dirs -o $@.part $(HUB)/$(*D)/resolve/main/$(*F)
	mv $@.part $@

clean:
	rm -rf $(OUT)

-include $(wildcard $(OUT)/*.gen/$(NAME).d)
