format: 1
title: The four scores of the CHAOS challenge for its sample submission, a liver CT
source: README.md in github.com/emrekavur/CHAOS-evaluation
kind: example
terms: >-
  Labels by the organisers of CHAOS, whose data is under CC BY-NC-SA 4.0. The repository states no
  licence.
data:
  chaos_liver/Ground:
    digest: 84a91a909afcac0634221122a61a9bafdd7e1f2ccb91fab0e2192b85dbf7e6f9
    extension: .png
    url: https://github.com/emrekavur/CHAOS-evaluation/archive/1db94849e7561707e0edd283ef08cff18e5f9540.zip
    inside: CHAOS-evaluation-1db94849e7561707e0edd283ef08cff18e5f9540/Data_3D/Ground
  chaos_liver/Segmentation:
    digest: eb1efe6eac42e0604d833c4a34baac179f8d78215661146e78e68327fb57261d
    extension: .png
    url: https://github.com/emrekavur/CHAOS-evaluation/archive/1db94849e7561707e0edd283ef08cff18e5f9540.zip
    inside: CHAOS-evaluation-1db94849e7561707e0edd283ef08cff18e5f9540/Data_3D/Segmentation
evaluate:
  binary: true
  surface: true
  # From the positions of the DICOM slices. Their SliceThickness tag says 3.2.
  spacing: [2.0, 0.7265625, 0.7265625]
  truth: {path: chaos_liver/Ground, layout: slices}
  models:
    sample: {path: chaos_liver/Segmentation, layout: slices}
figures:
  sample: {dice-per-case: 0.978, chaos-ravd: 0.665, chaos-assd: 0.734, chaos-mssd: 14}
