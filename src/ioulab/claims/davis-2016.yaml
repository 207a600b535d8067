format: 1
title: Mean, recall and decay of J and F for five methods on DAVIS 2016 val
source: >-
  the official leaderboard, json_data/global_eval_val_2016.js in
  github.com/davisvideochallenge/davisvideochallenge.github.io
kind: leaderboard
terms: >-
  Annotations by the DAVIS team (Perazzi et al., CVPR 2016), from a third party's copy; predictions
  by each method's authors. No licence is stated for either. The DAVIS site gives CC BY-NC 4.0 for
  the 2017 edition.
data:
  davis2016/gt:
    digest: 6e4076bbf183eacc97575bf1942f332cf7fb32aba7a9c94923318d3d59106c09
    extension: .png
    url: https://github.com/MathLee/EOR-VOS/archive/1bde4d5f936304c5ad69e301956e9d65082dfbc8.zip
    inside: EOR-VOS-1bde4d5f936304c5ad69e301956e9d65082dfbc8/DAVIS/Annotations/480p
  davis2016/pred/osvos:
    digest: 28fb0ef88930604971fc0add80936cd858f35fe66309dfae08b6015f15fd2e9e
    extension: .png
    url: https://raw.githubusercontent.com/davisvideochallenge/davisvideochallenge.github.io/30be16ff9d289f6711328c950a19c6288306ade3/results/2016/osvos.zip
  davis2016/pred/onavos:
    digest: 599a10c4ca44f798754d9dbd94b3dcb47cddafe85374970b9ee93544d78dd476
    extension: .png
    url: https://raw.githubusercontent.com/davisvideochallenge/davisvideochallenge.github.io/30be16ff9d289f6711328c950a19c6288306ade3/results/2016/onavos.zip
  davis2016/pred/siammask:
    digest: fc158aae9cc87434bf5fa006c39ecd59f17ce9cc57bed4d4f5dbb13bc43efb0f
    extension: .png
    url: https://raw.githubusercontent.com/davisvideochallenge/davisvideochallenge.github.io/30be16ff9d289f6711328c950a19c6288306ade3/results/2016/siammask.zip
  davis2016/pred/stm:
    digest: c5bcea61fbfc2ca92e4884d48c17cadc2903a6b792d189a84b26a112f79130b3
    extension: .png
    url: https://raw.githubusercontent.com/davisvideochallenge/davisvideochallenge.github.io/30be16ff9d289f6711328c950a19c6288306ade3/results/2016/stm.zip
  davis2016/pred/pdb:
    digest: a2630655f956a647d9f57685d16dfb2e7808e679ef0becc8ece33f75be8147b2
    extension: .png
    url: https://raw.githubusercontent.com/davisvideochallenge/davisvideochallenge.github.io/30be16ff9d289f6711328c950a19c6288306ade3/results/2016/pdb.zip
evaluate:
  binary: true
  surface: true
  truth: davis2016/gt
  models:
    osvos: davis2016/pred/osvos
    onavos: davis2016/pred/onavos
    siammask: davis2016/pred/siammask
    stm: davis2016/pred/stm
    pdb: davis2016/pred/pdb
figures:
  osvos:
    davis: 0.798
    davis-recall: 0.936
    davis-decay: 0.149
    davis-f: 0.806
    davis-f-recall: 0.926
    davis-f-decay: 0.150
  onavos:
    davis: 0.861
    davis-recall: 0.961
    davis-decay: 0.052
    davis-f: 0.849
    davis-f-recall: 0.897
    davis-f-decay: 0.058
  siammask:
    davis: 0.717
    davis-recall: 0.868
    davis-decay: 0.030
    davis-f: 0.678
    davis-f-recall: 0.798
    davis-f-decay: 0.021
  stm:
    davis: 0.887
    davis-recall: 0.974
    davis-decay: 0.050
    davis-f: 0.901
    davis-f-recall: 0.952
    davis-f-decay: 0.042
  pdb:
    davis: 0.772
    davis-recall: 0.901
    davis-decay: 0.009
    davis-f: 0.745
    davis-f-recall: 0.844
    davis-f-decay: -0.002
