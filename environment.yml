# From the top of a checkout: micromamba create -f environment.yml
name: ioulab
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - dask
  - distributed
  - numba
  - numpy
  - pip
  - xarray
  - zarr>=3.1.6
  # Snakemake is not on conda-forge. pip brings it, with ioulab and its lighter dependencies.
  - pip:
      - snakemake>=9.17,<10
      - .[all]
