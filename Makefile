PYTHON ?= python3
BIN := .venv/bin
RUN := runs/demo-$(shell date +%Y%m%d-%H%M%S)

.PHONY: install demo test bench

install: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt -e ".[rllib,dev]"
	touch $@

.venv-peers/.installed: benchmarks/peers/requirements.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet -r $<
	touch $@

demo: install
	$(BIN)/soccer-zoo train littman_minimax_q --out $(RUN)
	$(BIN)/soccer-zoo tournament littman_soccer $(RUN) random
	$(BIN)/soccer-zoo watch littman_soccer $(RUN) random --episodes 3

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -n 2 --dist loadfile

# ROWS=word times only the rows whose title has that word.
bench: install .venv-peers/.installed
	$(BIN)/python benchmarks/run.py .venv-peers/bin/python $(ROWS)
