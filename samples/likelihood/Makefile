GRADC ?= ../../build/gradc
PYTHON ?= python3
OUT = build

.PHONY: all run clean

all: $(OUT)/likelihood.py

# The wrapper builds liblikelihood.so when it is first used.
$(OUT)/likelihood.py: ../../workloads/likelihood.gdl $(wildcard $(GRADC))
	mkdir -p $(OUT)
	$(GRADC) $< -o $(OUT)/likelihood.c --python --entries hvp $(GRADCFLAGS)

run: all
	PYTHONPATH=$(OUT) $(PYTHON) fit.py

clean:
	rm -rf $(OUT)
