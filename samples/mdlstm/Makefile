NAME = mdlstm
SOURCES = ../common/fashion_mnist.c
LDLIBS = -lz
include ../common/rules.mk

run: all
	$(OUT)/$(NAME) $(FASHION_MNIST)

.PHONY: run-ctc
run-ctc:
	$(MAKE) run NAME=lines MAIN=lines.c
