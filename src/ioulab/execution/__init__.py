"""Where steps run. No other package knows Dask."""
