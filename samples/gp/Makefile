NAME = gp
include ../common/rules.mk

run: all
	$(OUT)/gp
