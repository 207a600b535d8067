"""The largest input that is read. Each limit lies well above what real datasets hold."""

# Values decoded in one piece: a PNG, BMP, JPEG, NIfTI or .npz mask, or one strip, tile, chunk or
# slice of a mask that is read in windows. 32,768 x 32,768 pixels fit.
MAX_PIXELS = 2**30
# Pixels of a mask that is read in windows (TIFF, Zarr, .npy, lazy arrays): a million squared.
MAX_WINDOWED_PIXELS = 2**40
# Bytes of a file or archive member that is read in one piece.
MAX_FILE_BYTES = 8 * 2**30

# An archive's compression ratio has no limit, since real uncompressed masks shrink a thousandfold.
MAX_ARCHIVE_BYTES = 128 * 2**30
MAX_ARCHIVE_MEMBERS = 5_000_000
MAX_FOLDER_DEPTH = 32

# Points on the surface of one class in one mask. A liver at 0.8 mm has under half a million.
MAX_SURFACE_POINTS = 2**25

MAX_CLASSES = 2**16
# Overlapping channels are the bits of one raw label, below the range that holds colours.
MAX_OVERLAPPING_CHANNELS = 30
# A class table, manifest, fold file or table of class counts.
MAX_TABLE_BYTES = 2**30
MAX_CONFIG_BYTES = 2**22
# Values in a config. YAML's aliases can make a short file expand hugely, or contain itself.
MAX_CONFIG_VALUES = 200_000
MAX_PROPOSALS = 20  # the greatest id in a video of DAVIS's unsupervised task
