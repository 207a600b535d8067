"""Each kernel against the usual way to do its job, on one core.

The street scenes are enlarged to 2048×1024, which repeats rows and so suits the PNG decoder. It is
also timed on files as their authors saved them.
"""

import io

import numpy as np
from PIL import Image

from benchmarks.support import DATA, best_cpu_seconds, street_scenes
from ioulab.counting.encode import encode
from ioulab.counting.pairs import count_pairs
from ioulab.readers.png import read_plain_png

PAIRS = 58
LABELS = 12
AS_PUBLISHED = {
    "CamVid's truth": "camvid/*annot/*.png",
    "A U-Net on CamVid": "camvid_unet_predictions/derived_11class/pred/*.png",
    "DAVIS 2016's truth": "davis2016/gt/*/*.png",
    "STM on DAVIS 2016": "davis2016/pred/stm/*/*.png",
}


def as_png(mask):
    file = io.BytesIO()
    Image.fromarray(mask).save(file, "PNG")
    return file.getvalue()


def bincount(truth, prediction):
    joint = truth.astype(np.int64) * LABELS + prediction
    return np.bincount(joint.ravel(), minlength=LABELS**2)


def compare(job, peer_name, peer, ours):
    peer_ms, our_ms = (1e3 * best_cpu_seconds(side) / PAIRS for side in (peer, ours))
    ratio = peer_ms / our_ms
    print(f"{job}: {our_ms:.3f} ms a pair, {peer_name} {peer_ms:.2f} ms: {ratio:.1f}×")


def decode_as_published(title, pattern):
    paths = sorted(DATA.glob(pattern))
    every = [path.read_bytes() for path in paths[:: -(-len(paths) // 200)]]
    if not (files := [file for file in every if read_plain_png(file) is not None]):
        print(f"{title}: no file takes the fast path")
        return
    first = np.asarray(Image.open(io.BytesIO(files[0])))
    assert np.array_equal(read_plain_png(files[0]).dense(), first)
    pillow = best_cpu_seconds(
        lambda: [Image.open(io.BytesIO(file)).load() is None for file in files]
    )
    ours = best_cpu_seconds(lambda: [read_plain_png(file) is None for file in files])
    print(
        f"{title}, {first.shape[1]}×{first.shape[0]}, {len(files)} of {len(every)} files: "
        f"{1e3 * ours / len(files):.3f} ms a file, Pillow {1e3 * pillow / len(files):.3f} ms: "
        f"{pillow / ours:.1f}×"
    )


def main():
    arrays = list(street_scenes(232))[:: 232 // PAIRS]
    files = [as_png(mask) for pair in arrays for mask in pair]
    runs = [(encode(truth), encode(prediction)) for truth, prediction in arrays]
    for pair, run_pair in zip(arrays, runs, strict=True):
        counts = bincount(*pair)
        assert np.array_equal(count_pairs(*run_pair)["count"], counts[counts > 0])
    assert np.array_equal(read_plain_png(files[0]).dense(), arrays[0][0])

    compare(
        "Counting from runs",
        "np.bincount",
        lambda: [bincount(*pair) for pair in arrays],
        lambda: [count_pairs(*pair) for pair in runs],
    )
    compare(
        "PNG to runs",
        "Pillow's decode",
        lambda: [Image.open(io.BytesIO(file)).load() is None for file in files],
        lambda: [read_plain_png(file) is None for file in files],
    )
    for title, pattern in AS_PUBLISHED.items():
        decode_as_published(title, pattern)


if __name__ == "__main__":
    main()
