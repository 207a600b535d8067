# Each job of the workflow as a Slurm job:  ioulab run CONFIG -- --profile slurm
# Needs the 'cluster' extra. Copy this folder to change it, and pass the copy's path.
executor: slurm
jobs: 32
keep-going: true
rerun-incomplete: true

# A job uses as many threads as its work warrants, up to this. It must fit on one node.
max-threads: 4

# ioulab's rules ask for memory and time by the size of the dataset; `set-resources` overrides
# that. These defaults are for predict_fold, which runs your own command.
default-resources:
  mem_mb: 4000
  runtime: 120 # minutes
  # slurm_partition: compute
  # slurm_account: my-project

# Unlike sacct, squeue also answers where Slurm keeps no accounts.
slurm-status-command: squeue
slurm-init-seconds-before-status-checks: 5
seconds-between-status-checks: 5
# A file that a node has written may take a while to appear on a network file system.
latency-wait: 60
