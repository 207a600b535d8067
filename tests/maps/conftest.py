import pytest


@pytest.fixture
def small_windows(monkeypatch):
    """Cut a scene of a hundred pixels a side as one of many thousands is cut."""
    for name, size in {
        "counting.tiles.TILE_PIXELS": 1200,
        "readers.maps.mosaic._FEWEST_ROWS": 4,
        "readers.maps.mosaic._MOST_PIXELS_READ": 2000,
        "readers.maps.layers._FEATURES_PER_READ": 20,
        "readers.maps.layers._FEATURES_PER_BATCH": 6,
        "readers.maps.polygons._POLYGONS_AT_ONCE": 5,
        "tasks.label_maps.layers._VERTICES_PER_PART": 500,
        "tasks.label_maps.layers._VERTICES_SORTED_AT_ONCE": 1200,
    }.items():
        monkeypatch.setattr(f"ioulab.{name}", size)
