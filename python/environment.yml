# What python/check-all, bench/python.py and bench/sql.py need beyond Debian's packages.
name: unspool
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - dask-core
  - distributed
  - meson-python
  - pandas
  - pip
  - polars
  - pyarrow
  - python-duckdb
