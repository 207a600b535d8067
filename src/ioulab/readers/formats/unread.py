"""Formats that masks come in but ioulab does not read, each with the way to convert it."""

import re
from typing import NamedTuple

from ioulab.errors import InputError, input_error
from ioulab.readers.source_file import SourceFile


class Unread(NamedTuple):
    name: str
    extensions: tuple[str, ...]
    remedy: str
    signature: bytes | None = None  # a pattern for the start of the file

    def error(self, subject: object, verb: str = "is") -> InputError:
        return input_error(subject, f"{verb} {self.name}, which ioulab does not read", self.remedy)


UNREAD = (
    Unread(
        "DICOM (a DICOM-SEG, an RTSTRUCT or an image)",
        (".dcm", ".dicom"),
        "convert a DICOM-SEG to NIfTI or NRRD with dcmqi's segimage2itkimage, and an RTSTRUCT "
        "with plastimatch convert.",
        rb".{128}DICM",
    ),
    Unread(
        "a PyTorch pickle",
        (".pt", ".pth"),
        "loading a pickle can run any code, so convert files that you trust yourself: "
        "np.save('mask.npy', torch.load(path).cpu().numpy()).",
        rb"PK\x03\x04.{26}[^/]*/data\.pkl",
    ),
    Unread(
        "a Python pickle",
        (".pkl", ".pickle", ".joblib"),
        "loading a pickle can run any code, so convert files that you trust yourself: "
        "np.save('mask.npy', pickle.load(open(path, 'rb'))).",
        rb"\x80[\x02-\x05]",
    ),
    Unread(
        "an Analyze, MGH or MINC volume",
        (".hdr", ".img", ".img.gz", ".mgz", ".mgh", ".mnc"),
        "convert it with nibabel: nibabel.save(nibabel.load(path), 'mask.nii.gz').",
    ),
    Unread(
        "NetCDF",
        (".nc", ".nc4"),
        "convert it with xarray: xarray.open_dataset(path).to_zarr('mask.zarr').",
        rb"CDF[\x01\x02\x05]",
    ),
    Unread(
        "a WebP, JPEG 2000, Netpbm or TGA picture",
        (".webp", ".jp2", ".pbm", ".pgm", ".ppm", ".tga"),
        "convert it with Pillow: Image.open(path).save('mask.png').",
        rb"RIFF....WEBP|....jP  |P[1-6]\s",
    ),
    Unread(
        "a vector layer in the place of a raster",
        (".shp", ".gpkg", ".geojson"),
        "give polygons as the truth, apart from any rasters; score them as objects with --task "
        "polygons; or make a GeoTIFF of them with gdal_rasterize.",
    ),
)
UNREAD_EXTENSIONS = tuple(extension for unread in UNREAD for extension in unread.extensions)


def unread_by_name(name: str) -> Unread | None:
    return next((unread for unread in UNREAD if name.lower().endswith(unread.extensions)), None)


def refuse_unread(file: SourceFile, head: bytes) -> None:
    for unread in UNREAD:
        if unread.signature and re.match(unread.signature, head, re.DOTALL):
            raise unread.error(file)
    if named := unread_by_name(file.name):
        raise named.error(file)
