"""Surfaces and their distances against SciPy on dense masks, and what users set around them."""

import math

import nibabel
import numpy as np
import pytest
import SimpleITK
import xarray
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, spatial

import ioulab
from ioulab.api.explain import open_results
from ioulab.config.project import Dataset
from ioulab.config.source import Source
from ioulab.config.validation import validate
from ioulab.counting.encode import encode
from ioulab.counting.surfaces import outlines
from ioulab.counting.surfaces.areas import element_areas
from ioulab.counting.surfaces.distances import Distances
from ioulab.counting.surfaces.nearest import Tree
from ioulab.errors import InputError
from ioulab.readers.formats import nifti
from ioulab.readers.masks import find_masks, open_raster
from tests.counting.label_maps import blocky
from tests.support import run_ioulab, write_masks

QUICK = {"uncertainty": {"resamples": 0}}
SHAPES = st.lists(st.integers(1, 9), min_size=1, max_size=3).map(tuple)
SEEDS = st.integers(0, 2**16)


def model_of(truth, prediction, **settings):
    settings = {"binary": "classes" not in settings, "surface": True, **QUICK, **settings}
    document = ioulab.evaluate(truth, {"model": prediction}, **settings).document
    return document["models"]["model"] | {"document": document}


def cube(shape=(40, 20, 20), at=(2, 5, 5), side=6):
    mask = np.zeros(shape, np.uint8)
    mask[tuple(slice(start, start + side) for start in at)] = 1
    return mask


def save_nifti(folder, mask, spacing, name="a", placed=True):
    folder.mkdir(exist_ok=True)
    image = nibabel.Nifti1Image(mask, np.diag([*spacing, 1]) if placed else None)
    image.header.set_zooms(np.abs(spacing))
    nibabel.save(image, folder / f"{name}.nii.gz")
    return folder


@given(SHAPES, SEEDS, st.sampled_from(["faces", "edges", "corners"]), st.booleans())
def test_surface_voxels_are_those_that_an_erosion_removes(shape, seed, surface, is_open):
    mask = blocky(np.random.default_rng(seed), shape, [0, 1, 1]) > 0
    reach = ["faces", "edges", "corners"].index(surface) + 1
    core = ndimage.binary_erosion(
        mask, ndimage.generate_binary_structure(mask.ndim, reach), border_value=is_open
    )
    border = "foreground" if is_open else "background"
    found = outlines.Outlines(encode(mask)).surface(surface, border, ())
    assert found.points.T.tolist() == np.argwhere(mask & ~core).tolist()


@given(st.integers(1, 3), SEEDS, st.integers(1, 700), st.integers(1, 700))
def test_the_nearest_points_are_scipys(axes, seed, queries, targets):
    random = np.random.default_rng(seed)
    spacing = random.uniform(0.01, 5, axes)
    first, second = (
        np.unique(random.geometric(0.05, (axes, count)), axis=1) for count in (queries, targets)
    )
    tree = Tree.of(first, spacing)
    expected, _ = spatial.KDTree(second.T * spacing).query(first.T * spacing)
    np.testing.assert_allclose(tree.distances_to(Tree.of(second, spacing)), expected[tree.order])


@given(SEEDS, st.floats(0.1, 99.9))
def test_a_percentile_by_area_is_numpys(seed, percent):
    random = np.random.default_rng(seed)
    values, areas = random.geometric(0.3, 200) * random.choice([1, 1e4], 200), random.random(200)
    expected = np.percentile(values, percent, weights=areas, method="inverted_cdf")
    assert Distances(values.astype(float), areas).percentile(percent) == expected


def test_the_elements_of_a_large_box_add_up_to_its_area():
    spacing, sides = (2.0, 0.5, 1.25), (60, 200, 90)
    surface = outlines.Outlines(encode(np.ones(sides, bool))).surface(
        "elements", "background", spacing
    )
    a, b, c = np.multiply(sides, spacing)
    # Marching cubes bevels the edges.
    assert 0.98 < surface.areas.sum() / (2 * (a * b + b * c + a * c)) < 1
    assert element_areas(spacing)[0b1111] == spacing[1] * spacing[2]


def test_a_stray_blob_shows_in_the_hausdorff_distance_in_the_files_unit(tmp_path):
    truth = save_nifti(tmp_path / "truth", cube(), (1.5, 1, 1))
    stray = save_nifti(tmp_path / "stray", cube() | cube(at=(25, 7, 7), side=1), (1.5, 1, 1))
    model = model_of(truth, stray)
    assert (model["metrics"]["hausdorff"], model["metrics"]["hd95"]) == (27, 0)
    described = model["document"]["descriptions"]
    assert {key: described["hd95"][key] for key in ("unit", "bounds", "higher_is_better")} == {
        "unit": "mm",
        "bounds": [0, None],
        "higher_is_better": False,
    }
    assert model["metrics"]["volume-difference"] == 1.5
    assert described["volume-difference"]["unit"] == "mm³"


def _itk(extension):
    def save(folder, mask, spacing):
        folder.mkdir()
        image = SimpleITK.GetImageFromArray(mask.T)
        image.SetSpacing(spacing)
        SimpleITK.WriteImage(image, folder / f"a.{extension}")

    return save


def _zarr(folder, mask, spacing):
    steps = zip("xyz", mask.shape, spacing, strict=True)
    coordinates = {axis: (axis, np.arange(n) * step, {"units": "mm"}) for axis, n, step in steps}
    xarray.Dataset({"mask": (list("xyz"), mask)}, coordinates).to_zarr(
        folder / "a.zarr", consolidated=False
    )


@pytest.mark.parametrize(
    ("save", "options"),
    [
        (lambda folder, mask, _: save_nifti(folder, mask, (-2.5, 1, 0.5)), {}),
        (lambda *given: save_nifti(*given, placed=False), {}),
        (save_nifti, {"geometry": "ignore"}),
        (save_nifti, {"transpose": [1, 2, 0]}),
        (_itk("nrrd"), {}),
        (_itk("mha"), {"geometry": "ignore"}),
        (_zarr, {}),
    ],
    ids=["flipped", "unplaced", "geometry ignored", "transposed", "nrrd", "mha", "zarr"],
)
def test_each_kind_of_file_gives_its_spacing(tmp_path, save, options):
    save(tmp_path / "truth", cube(), (2.5, 1, 0.5))
    save(tmp_path / "moved", cube(at=(4, 5, 5)), (2.5, 1, 0.5))
    model = model_of(*({"path": tmp_path / side, **options} for side in ("truth", "moved")))
    assert model["metrics"]["hausdorff"] == pytest.approx(5)
    assert model["details"]["surface"]["unit"] == "mm"


def test_a_changed_spacing_is_measured_again(tmp_path):
    for spacing, setting, expected in [(2, None, 4), (3, None, 6), (3, 5, 10), (3, "pixels", 2)]:
        sides = [
            save_nifti(tmp_path / str(at), cube(at=(at, 5, 5)), (spacing, 1, 1)) for at in (2, 4)
        ]
        model = model_of(*sides, spacing=setting, out=tmp_path / "out")
        assert model["metrics"]["hausdorff"] == expected


def test_voxels_without_a_spacing_are_warned_of():
    document = model_of({"a": cube()}, {"a": cube()})["document"]
    assert document["descriptions"]["assd"]["unit"] == "pixels"
    assert any("distances are in voxels" in warning for warning in document["warnings"])


def test_samples_in_different_units_are_not_averaged(tmp_path):
    folder = write_masks(save_nifti(tmp_path / "masks", cube(), (2, 1, 1)), {"b": cube()[4]})
    with pytest.raises(InputError, match=r"several units: .*a.nii.gz in mm.*b.png in pixels"):
        model_of(folder, folder)
    assert model_of(folder, folder, surface=False)["scores"]["dataset"] == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"spacing": [1, 2]}, "has the shape 40 × 20 × 20, but 'spacing' has 2 lengths"),
        ({"spacing": {"b": 1}}, "has no entry 'a'"),
        ({"spacing": "2,5,0,7"}, "decimal commas"),
        ({"spacing": [1, 0, 1]}, "above 0"),
        ({"spacing": "nan"}, "above 0"),
        ({"surface": {"tolerance": {"liver": 1}}}, "names 'liver'"),
        ({"surface": {"tolerance": {"1": 1}}, "classes": 3}, "has none for '2'"),
        ({"surface": {"conventions": {"mine": {"base": "dice"}}}}, "'dice' is no distance"),
        ({"surface": {"labels": "regions"}}, "finds no regions"),
        ({"surface": False, "headline": "hd95"}, "(?s)'hd95' was not computed.*add --surface"),
        ({"headline": "hd59"}, "try hd95"),
        ({"headline": "davis-f"}, "does not apply here: .*2-D masks"),
        ({"boundary": "3mm"}, "the truth's lengths are in pixels"),
        ({"surface": {"tolerance": "2mm"}}, "is 2mm, but the truth's lengths are in pixels"),
        ({"task": "instances", "binary": False}, "surface applies only to the task 'semantic'"),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(InputError, match=message):
        model_of({"a": cube()}, {"a": cube()}, **settings)


@pytest.mark.filterwarnings("error")
def test_the_settings_can_be_written_out_and_read_back():
    surface = {
        "percentiles": "90,99",
        "conventions": {"mine": {"base": "nsd", "border": "foreground"}},
    }
    settings = {"surface": surface, "lesions": True, "boundary": "2mm", "spacing": {"a": 2}}
    dataset = Dataset(truth="masks", ranking="hd95", **settings)
    assert Dataset(**dataset.model_dump(mode="json")) == dataset


def test_lengths_may_have_decimal_commas():
    settings = {"boundary": "0,02", "surface": {"tolerance": "2,5"}, "spacing": "2,5 x 0,7"}
    dataset = validate(Dataset, {"truth": "masks", **settings}, str)
    assert (dataset.boundary.width, dataset.spacing) == (0.02, (2.5, 0.7))
    assert dataset.surface.tolerance == {"default": 2.5}


def test_a_surface_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(outlines, "MAX_SURFACE_POINTS", 100)
    with pytest.raises(InputError, match=r"model\[a\] or its truth: has a surface of 218 points"):
        model_of({"a": cube()}, {"a": cube()})


def test_each_class_has_its_tolerance_which_single_precision_does_not_spoil():
    truth, moved = (cube(at=(at, 1, 1)) + 2 * cube(at=(at + 20, 9, 9)) for at in (2, 7))
    surface = {"tolerance": {"liver": "0.1 cm", "default": 0.9}}
    settings = {"classes": ["background", "liver", "spleen"], "spacing": np.float32(0.2).item()}
    per_class = model_of({"a": truth}, {"a": moved}, surface=surface, **settings)["per_class"]
    assert per_class["nsd"][:2] == [None, 1]
    assert per_class["nsd"][2] < 0.95


def test_a_missed_structure_is_never_dropped_in_silence():
    truths = {"found": cube(), "missed": cube(), "none": 0 * cube()}
    predictions = {"found": cube(at=(3, 5, 5)), "missed": 0 * cube(), "none": 0 * cube()}
    custom = {"lenient": {"one_empty": "skip"}, "all": {"both_empty": "best"}}
    model = model_of(
        truths, predictions, surface={"conventions": custom, "percentiles": 99}, spacing=1
    )
    diagonal, figures = math.hypot(40, 20, 20), model["metrics"]
    assert figures["hausdorff"] == figures["hd99"] == pytest.approx((1 + diagonal) / 2)
    assert (figures["lenient"], figures["all"]) == (1, pytest.approx((1 + diagonal) / 3))
    assert (figures["nsd"], figures["medpy-hd95"], figures["monai-hd95"]) == (0.5, None, None)
    assert model["worst_by"] == "per-image"
    warning = " ".join(model["document"]["warnings"])
    assert "not predicted: foreground (1)" in warning
    assert "lenient leave such cases out" in warning


def test_void_is_in_neither_mask():
    truth, prediction = cube(), cube() | cube(at=(30, 5, 5))
    truth[28:] = 255
    model = model_of({"a": truth}, {"a": prediction}, classes=2, ignore=255)
    assert model["metrics"]["hausdorff"] == 0


def test_overlapping_channels_are_each_a_structure():
    truth, moved = (np.stack([cube(side=9), cube(at=(at, 5, 5))]) for at in (2, 5))
    sides = {
        f"{side}_options": {"channels": "overlapping", "channel_axis": 0}
        for side in ("truth", "prediction")
    }
    model = model_of({"a": truth}, {"a": moved}, classes=2, lesions=True, **sides)
    assert model["per_class"]["hausdorff"] == [0, 3]
    assert model["per_class"]["lesion-dice"] == [1, 0.5]


def test_a_boundary_width_in_millimetres_follows_each_axis():
    random = np.random.default_rng(0)
    truth, prediction = (
        np.kron(random.random((4, 3, 2)) < 0.7, np.ones((4, 9, 15), int)) for _ in "tp"
    )
    bands = [
        m.astype(bool) & ~ndimage.binary_erosion(m, np.ones((3, 7, 13)))
        for m in (truth, prediction)
    ]
    settings = {"spacing": [5, 1, 0.5], "boundary": "0,3 cm", "surface": False}
    model = model_of({"a": truth}, {"a": prediction}, **settings)
    expected = np.logical_and(*bands).sum() / np.logical_or(*bands).sum()
    assert model["per_class"]["boundary"][1] == pytest.approx(expected)
    assert model["document"]["provenance"]["config"]["boundary"]["width"] == "0.3cm"


def test_shards_and_workers_change_no_bit():
    random = np.random.default_rng(0)
    truths, predictions = (
        {
            f"v{i // 6}/{i}": blocky(random, (20, 24), [0, 0, 1, 2, 3][: 2 + i % 4])
            for i in range(30)
        }
        for _ in "tp"
    )
    settings = {
        "classes": 4,
        "lesions": "met",
        "spacing": [0.3, 1.1],
        "uncertainty": {"resamples": 40},
    }
    whole, cut = (
        model_of(truths, predictions, cluster=cluster, **settings)["document"]["models"]
        for cluster in ({"workers": 1}, {"workers": 3, "chunk_size": 12})
    )
    assert whole == cut
    assert whole["model"]["intervals"]["hd95"][1] > 1


def test_the_command_orders_by_a_distance_and_explain_finds_its_definition(tmp_path):
    random = np.random.default_rng(0)
    truths = {str(i): np.kron(random.random((4, 4)) < 0.5, np.ones((8, 8), int)) for i in range(8)}
    folders = [
        write_masks(tmp_path / name, {i: np.roll(mask, shift, 1) for i, mask in truths.items()})
        for name, shift in (("truth", 0), ("far", 5), ("near", 2))
    ]
    flags = ["--binary", "--surface", "--tolerance", 3, "--spacing", "70x70", "--headline", "hd95"]
    flags += ["--rank-by", "hd95,dice-per-case", "--set", "surface.percentiles=90"]
    shown = run_ioulab("evaluate", *folders, *flags, "--out", tmp_path / "out").stdout
    shown = " ".join(shown.split())
    assert "near leads far" in shown
    assert "near comes first" in shown

    explainer = open_results(tmp_path / "out", ["far"])
    scores = explainer.scores["far"]
    assert scores["hd90"] <= scores["hd95"] > 100
    assert "medpy-assd" in explainer.search(f"{scores['medpy-assd']:.3f} mm")["far"].named
    steps = explainer.walk("medpy-assd", "assd")["far"]
    assert [[*step.changes] for step in steps] == [["surface"], ["one_empty"]]
    assert scores["medpy-assd"] + steps[0].difference == pytest.approx(scores["assd"])
    [space] = [own for own in explainer.spaces["far"].others if own.base == "assd"]
    unnamed = space.score({**space.named["assd"], "directions": "worse"})
    said = run_ioulab("explain", tmp_path / "out", f"{unnamed:.5f}", "--model", "far").stdout
    assert "{base: assd, directions: worse}  (in mm; lower is better)" in said


@pytest.mark.parametrize("dtype", ["u1", ">i2", "f4"])
@pytest.mark.parametrize("shape", [(7, 5), (7, 5, 9), (7, 5, 9, 2), (7, 5, 3, 1, 4)])
@pytest.mark.parametrize("last", [3, 300.5])
def test_a_nifti_read_in_slabs_holds_what_nibabel_reads(tmp_path, monkeypatch, dtype, shape, last):
    monkeypatch.setattr(nifti, "_SLAB_BYTES", 200)
    values = np.random.default_rng(0).integers(0, 200, shape).astype(dtype)
    values.flat[-1] = np.array(last).astype(dtype)  # it need not fit in a byte
    header = nibabel.Nifti1Header(endianness=">" if ">" in dtype else "<")
    nibabel.save(nibabel.Nifti1Image(values, np.eye(4), header, dtype=dtype), tmp_path / "a.nii.gz")
    source = Source(path=tmp_path)
    raster, _ = open_raster(find_masks(source)["a"], source)
    expected = np.asarray(nibabel.load(tmp_path / "a.nii.gz").dataobj)
    assert np.array_equal(raster.window(0, 0, 7).squeeze(), expected.squeeze())
