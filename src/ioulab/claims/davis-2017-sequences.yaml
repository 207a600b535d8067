format: 1
title: J and F of OSVOS on 13 sequences of DAVIS 2017 val
source: >-
  the official leaderboard's table by sequence, json_data/raw_eval/2017/osvos_davis.json in
  github.com/davisvideochallenge/davisvideochallenge.github.io. These sequences have one object, so
  the truth of DAVIS 2016 serves for them.
kind: leaderboard
terms: >-
  Annotations by the DAVIS team, from a third party's copy. The DAVIS site gives CC BY-NC 4.0 for
  the 2017 edition. The predictions come with its evaluation code, under BSD-3-Clause.
data:
  davis2016/gt:
    digest: 6e4076bbf183eacc97575bf1942f332cf7fb32aba7a9c94923318d3d59106c09
    extension: .png
    url: https://github.com/MathLee/EOR-VOS/archive/1bde4d5f936304c5ad69e301956e9d65082dfbc8.zip
    inside: EOR-VOS-1bde4d5f936304c5ad69e301956e9d65082dfbc8/DAVIS/Annotations/480p
  davis2017_subset/pred/osvos:
    digest: b769867b8b59c99178d19b74ce54806a1ca0d4cc9676b779cae5a9ad1728fe5d
    extension: .png
    folders:
      [blackswan, breakdance, camel, car-roundabout, car-shadow, cows, dance-twirl, dog,
      drift-chicane, drift-straight, goat, libby, parkour]
    url: https://github.com/davisvideochallenge/davis2017-evaluation/archive/ac7c43fca936f9722837b7fbd337d284ba37004b.zip
    inside: davis2017-evaluation-ac7c43fca936f9722837b7fbd337d284ba37004b/results/semi-supervised/osvos
evaluate:
  binary: true
  surface: true
  missing: skip
  truth: davis2016/gt
  models:
    osvos: davis2017_subset/pred/osvos
figures:
  osvos:
    davis@blackswan: 0.9430
    davis-f@blackswan: 0.9741
    davis@breakdance: 0.7272
    davis-f@breakdance: 0.7560
    davis@camel: 0.8595
    davis-f@camel: 0.8905
    davis@car-roundabout: 0.8895
    davis-f@car-roundabout: 0.8269
    davis@car-shadow: 0.9284
    davis-f@car-shadow: 0.9174
    davis@cows: 0.9522
    davis-f@cows: 0.9567
    davis@dance-twirl: 0.6409
    davis-f@dance-twirl: 0.7164
    davis@dog: 0.7108
    davis-f@dog: 0.6911
    davis@drift-chicane: 0.7742
    davis-f@drift-chicane: 0.8289
    davis@drift-straight: 0.6655
    davis-f@drift-straight: 0.7068
    davis@goat: 0.8694
    davis-f@goat: 0.8759
    davis@libby: 0.6230
    davis-f@libby: 0.7512
    davis@parkour: 0.7731
    davis-f@parkour: 0.7409
