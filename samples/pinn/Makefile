NAME = pinn
include ../common/rules.mk

run: all
	$(OUT)/pinn
