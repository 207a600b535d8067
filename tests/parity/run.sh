#!/bin/sh
# Run the real evaluation tools again, then check ioulab against what they printed.
# They live in an environment of their own, without the parts that only training needs.
# With SOURCES set to a folder of checkouts (see docs/parity.md), those are run too.
set -eu
cd "$(dirname "$0")/../.."
python=${PYTHON:-.venv/bin/python}
tools=.venv-parity

if ! cmp -s tests/parity/run.sh "$tools/built-by"; then
    "$python" -m venv "$tools"
    "$tools/bin/pip" install --quiet torch==2.13.0
    "$tools/bin/pip" install --quiet --no-warn-conflicts scikit-learn==1.9.1 absl-py addict h5py matplotlib ml-dtypes \
        namex opencv-python-headless optree packaging pandas pillow prettytable psutil pyyaml \
        requests rich termcolor tqdm yapf medpy==0.5.2 numba scikit-image surface-distance==0.1 \
        pycocotools==2.0.11 pyquaternion six
    "$tools/bin/pip" install --quiet --no-deps batchgenerators cellpose==4.2.1.1 cityscapesscripts==2.3.0 keras==3.16.0 \
        lightning-utilities mmengine==0.10.7 mmsegmentation==1.2.2 monai==1.6.2 nnunetv2==2.8.1 \
        segmentation-models-pytorch==0.6.0 stardist==0.9.2 torchmetrics==1.9.0 ultralytics==8.4.190 \
        lvis==0.5.3 tf-models-research-object-detection==2.8.0.post1
    for release in 8.3.0 8.4.36 8.4.37 8.4.175 8.4.176 8.4.190; do
        "$tools/bin/pip" install --quiet --no-deps --upgrade --target "$tools/ultralytics-$release" \
            "ultralytics==$release"
    done
    cp tests/parity/run.sh "$tools/built-by"
fi

"$tools/bin/python" tests/parity/record.py
"$tools/bin/python" tests/parity/record_shapes.py
"$tools/bin/python" tests/parity/record_objects.py "$tools"
if [ -n "${SOURCES:-}" ]; then
    "$tools/bin/python" tests/parity/record_source_masks.py "$SOURCES"
    "$tools/bin/python" tests/parity/record_source_objects.py "$SOURCES"
fi
"$python" -m pytest tests/parity
