"""Every format of label maps, and telling which of them a file is."""

from ioulab.errors import input_error
from ioulab.readers.formats import (
    hdf5,
    itk_images,
    matlab,
    nifti,
    numpy_files,
    pictures,
    semantic_kitti,
    tiff,
    vrt,
    zarr_stores,
)
from ioulab.readers.formats.format import RasterFormat
from ioulab.readers.formats.unread import refuse_unread
from ioulab.readers.source_file import SourceFile, reading

FORMATS: tuple[RasterFormat, ...] = (
    pictures.PNG,
    pictures.BMP,
    pictures.JPEG,
    pictures.GIF,
    tiff.TIFF,
    nifti.NIFTI,
    itk_images.NRRD,
    itk_images.META_IMAGE,
    numpy_files.NPY,
    numpy_files.NPZ,
    zarr_stores.ZARR,
    matlab.MATLAB,
    hdf5.HDF5,
    semantic_kitti.SEMANTIC_KITTI,
    vrt.VRT,
)
MASK_EXTENSIONS = tuple(extension for known in FORMATS for extension in known.extensions)
_HEAD_BYTES = 256


def head_of(file: SourceFile) -> bytes:
    with file.open() as stream, reading(file):
        return stream.read(_HEAD_BYTES)


def format_of(file: SourceFile) -> RasterFormat:
    """A file's format by its content, whatever its name says, where the content can tell."""
    if file.is_store:
        return zarr_stores.ZARR
    head, name = head_of(file), file.name.lower()
    if not head:
        raise input_error(file, "is empty", "write or copy it again.")
    if head.startswith(b"version https://git-lfs"):
        raise input_error(file, "is a Git LFS pointer, not the mask", "run git lfs pull.")
    for known in FORMATS:
        if not known.signatures and name.endswith(known.extensions):
            return known
    refuse_unread(file, head)
    for known in FORMATS:
        if head.startswith(known.signatures):
            return known
    raise input_error(
        file,
        "is not a PNG, a TIFF or any other kind of mask that is read, judging by its content",
        f"save the mask as one of {', '.join(MASK_EXTENSIONS)}, or remove the file.",
    )
