"""Zarr layouts, their format versions, and atomic writes.

A store is a small manifest over immutable shards, each a Zarr group named by its content.
"""
